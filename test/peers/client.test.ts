import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { it } from '../support/fixtures.ts';
import { askSerde, RUST_PEER } from '../support/peers.ts';
import { CLI, TEST_CLIENT } from '../support/sandbox.ts';
import { terminalIn } from '../support/terminal.ts';

it.for([
  ['the Gauntlet', [process.execPath, CLI, 'gauntlet']],
  ['the Rust peer', [RUST_PEER]],
])('passes golden files that jq and serde_json wrote, against %s', async ([, server], { box }) => {
  /** Gives the exit codes of the client and of its server. */
  const client = async (words) => {
    const running = box.spawn(...server, '--test-mode', '--port', '0');
    const { code } = await box.spawn(
      'sh',
      '-c',
      `"${TEST_CLIENT}" --connect 127.0.0.1:${await running.port()} ${words}`,
    ).finished;
    return [code, (await running.finished).code];
  };
  await client('--ticks 8 --json | jq -S . > by-jq.json');
  box.write('idle.jsonl', '\n'.repeat(7));
  const { run } = await box.json('replay', 'idle.jsonl', '--against', server.length > 1 ? 'gauntlet' : RUST_PEER);
  box.write(
    'by-serde.json',
    askSerde('snapshot-to-json', [(await box.run('show', run, '--step', '7', '--hex')).stdout.trim()])[0],
  );
  expect(box.read('by-serde.json')).toMatch(/\.\d{12}/);
  for (const name of ['by-jq.json', 'by-serde.json'])
    expect(await client(`--ticks 8 --golden ${name} --quiet`)).toEqual([0, 0]);
  expect(await client('--ticks 7 --golden by-jq.json --quiet')).toEqual([1, 0]);
});

it('passes the Rust peer in the smoke test', async ({ box }) => {
  expect(await box.json('smoke', RUST_PEER)).toMatchObject({ ok: true, exit: 0 });
});

it('plays --live in a real terminal, and presses WRONG', async ({ box }) => {
  using terminal = terminalIn(box, `"${process.execPath}" "${CLI}" client --server gauntlet --live`);
  const { shows, type } = terminal;
  await shows(/Player \(32,21\)[\s\S]*@[\s\S]*q quit/);
  type('Left', 'a');
  await shows(/Player \(30,21\) facing West/);
  type('!', 'quite odd', 'Enter');
  await shows(/Marked tick/);
  type('q');
  await shows(/Recorded \w+[\s\S]*Hub[\s\S]*exit 0/);
  const folder = join('recordings', 'bugs', readdirSync(box.path('recordings', 'bugs'))[0]);
  const script = box.read(join(folder, 'reproduce.txt')).replace(/^sr-tape/gm, `"${process.execPath}" "${CLI}"`);
  const { stdout } = await box.spawn('sh', '-ec', `cd ${folder}\n${script}`).finished;
  expect([box.read(join(folder, 'note.txt')), stdout]).toEqual([
    'quite odd\n',
    expect.stringMatching(/^identical[\s\S]*Player \(30,21\)/),
  ]);
});
