import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { beforeAll, expect } from 'vitest';
import { it } from '../support/fixtures.ts';
import { buildDebugPeer, walkOf } from '../support/planted.ts';
import { CLI } from '../support/sandbox.ts';

let peer = '';
beforeAll(async () => {
  peer = await buildDebugPeer();
});

const BREAK = 'break settled_reach_server::guard::patrol';
const TICK = 'print (*clock.value).tick';
const gdb = (...commands) => commands.flatMap((command) => ['-ex', command]);

it('stops at the tick in a real terminal, outlasts a pause and Ctrl-C, and runs to the end', async ({ box }) => {
  box.write('walk.jsonl', walkOf(200));
  const tmux = (...args) =>
    execFileSync('tmux', ['-S', join(box.root, 'tmux'), ...args], { cwd: box.dir, env: box.env, encoding: 'utf8' });
  const shows = (pattern) =>
    expect.poll(() => tmux('capture-pane', '-p', '-S', '-'), { timeout: 60_000 }).toMatch(pattern);
  const command = `"${process.execPath}" "${CLI}" debug walk.jsonl --against ${peer} --tick 120 -- -q`;
  tmux('new-session', '-d', '-x', '200', '-y', '200', `trap true INT; ${command}; echo "exit $?"; read line`);
  using _session = { [Symbol.dispose]: () => tmux('kill-server') };
  await shows(/start of tick 120[\s\S]*\(gdb\)/);
  tmux('send-keys', BREAK, 'Enter', 'continue', 'Enter', TICK, 'Enter');
  await shows(/\$1 = 120/);
  tmux('send-keys', 'C-c');
  await shows(/Quit/);
  // Longer than a replay waits for a snapshot.
  tmux('send-keys', 'shell sleep 6', 'Enter', 'delete 1', 'Enter', 'continue', 'Enter');
  await shows(/applied a batch on step 199[\s\S]*exited normally/);
  tmux('send-keys', 'quit', 'Enter');
  await shows(/exit 0/);
});

it.for(['--loop runner --fixed-io', '--reader-thread', '--loop tokio-pool'])(
  'stops %s at the first divergence unless told a step',
  async (loop, { box }) => {
    box.write('walk.jsonl', walkOf(60));
    await box.run('replay', 'walk.jsonl', '--against', `${peer} ${loop}`, '--name', 'tape');
    const { stdout, code } = await box.run(
      'debug',
      'tape',
      '--against',
      `${peer} ${loop} --fault guard-jumps`,
      '--',
      '-batch',
      ...gdb(BREAK, 'continue', TICK),
    );
    expect([code, /\$1 = (\d+)/.exec(stdout)?.[1]]).toEqual([0, '37']);
  },
);

it('hands over to lldb', async ({ box }) => {
  box.write('walk.jsonl', walkOf(60));
  const commands = ['breakpoint set -r guard::patrol', 'continue', 'frame variable clock.value->tick'].flatMap(
    (line) => ['-o', line],
  );
  const { stdout } = await box.run(
    'debug',
    'walk.jsonl',
    '--against',
    peer,
    '--step',
    '21',
    '--debugger',
    'lldb',
    '--',
    '--batch',
    ...commands,
  );
  expect(stdout).toMatch(/tick = 21/);
});

it('waits for a debugger of your own', async ({ box }) => {
  box.write('walk.jsonl', walkOf(60));
  const waiting = box.start('debug', 'walk.jsonl', '--against', peer, '--step', '9', '--wait', '--json');
  const [, pid] = await waiting.waitFor(/"pid":(\d+)/);
  const { stdout } = await box.spawn('gdb', '-batch', '-p', pid, ...gdb(BREAK, 'continue', TICK)).finished;
  expect([/\$1 = (\d+)/.exec(stdout)?.[1], (await waiting.finished).code]).toEqual(['9', 0]);
});

it.for([
  [['--step', '60'], 'no-such-step'],
  [['--tick', '999'], 'no-such-tick'],
  [['--debugger', 'no-such-debugger'], 'no-debugger'],
  [['--against', 'gauntlet'], 'cannot-debug'],
  [['--against', '127.0.0.1:1'], 'cannot-restart'],
])('refuses %s', async ([flags, code], { box }) => {
  box.write('walk.jsonl', walkOf(60));
  expect(await box.json('debug', 'walk.jsonl', '--against', peer, ...flags)).toMatchObject({
    exit: 2,
    error: { code },
  });
});
