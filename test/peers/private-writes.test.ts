// Only live play writes the user's files.
import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, readdirSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { PACKAGE_ROOT } from '../../base/package.ts';
import { campaign, recordPlay, saveOf, setUpCampaign, stateOfFolder, walking } from '../support/campaign.ts';
import { AS_USER, IS_SOAK, it, toy } from '../support/fixtures.ts';
import { RUST_TARGET } from '../support/peers.ts';
import { batch } from '../support/player.ts';
import { isAlive } from '../support/processes.ts';
import { repositoryIn } from '../support/repository.ts';
import { CLI } from '../support/sandbox.ts';
import { warmCargo } from '../support/warm-cargo.ts';

const SUPERVISOR = join(PACKAGE_ROOT, 'native', 'supervisor');
/** It may read the checkout wherever that is, and has no other right of root's. */
const AS_NOBODY =
  'setpriv --reuid 65534 --regid 65534 --clear-groups --inh-caps +dac_read_search --ambient-caps +dac_read_search';
const USERS = process.getuid() === 0 ? ['root', 'nobody'] : ['this user'];

/** A checkout whose last commit crashes, a tape that shows it, and every kind of save already there. */
async function gameWithSaves(box) {
  const home = setUpCampaign(box);
  const out = join(box.root, 'out');
  const server = (flags) =>
    box.write('server.sh', `#!/bin/sh\nexec ${campaign(`--save-by all ${flags}`)} "$@"\n`, 0o755);
  const { commit } = repositoryIn(box);
  box.env.SR_TAPE_STORE = join(out, 'store');
  server('');
  const config = `server: server.sh\nbuilds: { sound: "${campaign('--save-by all')}" }\ngolden: { dir: ${out}/golden, scenarios: { idle: { ticks: [25] } } }\n`;
  const good = commit('Sound', { '.gitignore': 'saves\n', 'sr-tape.yaml': config });
  const onStep = (step, send) =>
    step === 22 ? send(batch(step, 'ToggleStanceUp', 'TeleportToHub')) : walking(step, send);
  for (const steps of [12, 26])
    await recordPlay(box, 'sound', steps, onStep, '--out', join(out, 'tapes', `${steps}.srtape`));
  server('--fault teleport-crash');
  commit('Faulty');
  box.write('saves/auto.sav', saveOf(9999));
  return { home, out, good };
}

it.for(USERS)('changes nothing in the working folder or the home folder, as %s', async (user, { box }) => {
  const { home, out, good } = await gameWithSaves(box);
  const prefix = user === 'nobody' ? AS_NOBODY.split(' ') : [];
  if (user === 'nobody') {
    rmSync(box.shimCache);
    execFileSync('chown', ['-R', '65534:65534', box.root]);
  } else warmCargo(box, RUST_TARGET);
  const start = (...args) => box.spawn(...prefix, process.execPath, CLI, ...args);
  const state = () => [box.dir, home].map(stateOfFolder);
  const before = state();
  expect(Object.keys({ ...before[0], ...before[1] })).toEqual(
    expect.arrayContaining(['saves/auto.sav.db', 'saves/auto.sav.temp', '.local/share/settled-reach/auto.sav']),
  );
  const faulty = ['latest', '--against', './server.sh'];
  for (const [code, ...command] of [
    [0, 'replay', 'latest', '--against', 'sound', '--runs', '2'],
    [0, 'replay', 'latest', '--against', 'sound', '--pace', 'realtime'],
    [0, 'suite', join(out, 'tapes'), '--against', 'sound'],
    [1, 'why', ...faulty],
    [0, 'bisect', 'latest', '--good', good, '--bad', 'HEAD'],
    [0, 'shrink', ...faulty, '--out', join(out, 'small.jsonl')],
    [0, 'hunt', '--against', 'sound', '--steps', '200', '--out', join(out, 'findings')],
    [0, 'golden', 'update', '--against', 'sound'],
    [0, 'golden', 'diff', '--against', 'sound'],
    [0, 'perf', 'run', 'latest', '--against', 'sound', '--runs', '1'],
    [0, 'smoke', 'sound'],
    [0, 'client', '--server', 'sound', '--ticks', '12', '--quiet'],
    [0, 'debug', 'latest', '--against', 'sound', '--step', '2', '--debugger', 'gdb', '--', '-batch', '-ex', 'continue'],
  ]) {
    const finished = await start(...command).finished;
    expect({ command, ...finished, state: state() }).toMatchObject({ command, code, state: before });
    expect([state(), finished.stderr]).toEqual([before, expect.not.stringMatching(/panicked|are private/)]);
  }
  const client = start('client', '--server', 'sound', '--json');
  await client.waitFor(/"tick":25\b/);
  const family = (pid) =>
    execFileSync('sh', ['-c', `pgrep -P ${pid} || true`], { encoding: 'utf8' })
      .match(/\d+/g)
      ?.flatMap((child) => [Number(child), ...family(child)]) ?? [];
  const pids = family(client.child.pid);
  await client.stop('SIGKILL');
  await expect.poll(() => pids.filter(isAlive), { timeout: 60_000 }).toEqual([]);
  expect([pids.length > 1, state()]).toEqual([true, before]);
});

it('keeps the working folder and the data folders private with no C compiler, and gives a run its saves', async ({
  box,
}) => {
  const { home } = await gameWithSaves(box);
  rmSync(box.shimCache);
  box.env.CC = 'no-such-compiler';
  await recordPlay(box, 'sound', 12, () => undefined, '--name', 'bare');
  const before = [box.dir, home].map(stateOfFolder);
  for (const tape of ['bare', join(box.root, 'out', 'tapes', '26.srtape')]) {
    const { stdout, stderr } = await box.run('replay', tape, '--against', 'sound', '--runs', '2');
    expect([stdout, stderr]).toEqual([
      expect.stringMatching(/^identical/),
      expect.stringContaining('Only the working folder'),
    ]);
  }
  expect([box.dir, home].map(stateOfFolder)).toEqual(before);
});

/** Replays two idle steps against a shell script that ends by starting the toy server, and gives the run's log. */
async function logOfScript(box, script, prefix = []) {
  box.write('../idle.jsonl', '\n');
  box.write('../start.sh', `#!/bin/sh\nset -e\n${script}\nexec ${toy('--lockstep')} "$@"\n`, 0o755);
  const store = ['--store', join(box.root, 'store')];
  const command = [CLI, 'replay', '../idle.jsonl', '--against', '../start.sh', '--json', ...store];
  const { stdout } = await box.spawn(...prefix, process.execPath, ...command).finished;
  expect(JSON.parse(stdout)).toMatchObject({ verdict: 'recorded' });
  return (await box.run('show', JSON.parse(stdout).run, '--log', ...store)).stdout.replace(/^ *\d+ \| /gm, '');
}

it('answers seeded file calls as the kernel does', async ({ box }) => {
  const chores = join(PACKAGE_ROOT, 'test', 'support', 'file-chores.mjs');
  for (const name of ['a/a', 'a/b/c', 'b', 'c/c/a']) box.write(name, name);
  symlinkSync('../a/b', box.path('c/a'));
  const before = stateOfFolder(box.dir);
  for (let seed = 1; seed <= (IS_SOAK ? 200 : 8); seed++) {
    const copy = join(box.root, `copy-${seed}`);
    cpSync(box.dir, copy, { recursive: true, verbatimSymlinks: true });
    const real = await box.spawn('env', '-C', copy, process.execPath, chores, String(seed)).finished;
    const log = await logOfScript(box, `"${process.execPath}" "${chores}" ${seed}`);
    expect([seed, log.match(/^chore.*/gm)]).toEqual([seed, real.stderr.match(/^chore.*/gm)]);
  }
  expect(stateOfFolder(box.dir)).toEqual(before);
});

it('lets a run enter, start and talk through what it has made', async ({ box }) => {
  box.write('kept', 'old\n');
  const before = stateOfFolder(box.dir);
  const socket = `const net = require('net'); net.createServer((peer) => peer.end('socket\\n')).listen('s', () => net.connect('s').on('end', process.exit).pipe(process.stdout))`;
  const script = `(mkdir new && cd new && cat ../kept && echo inner > file && cat file)
    printf '#!/bin/sh\\necho script\\n' > made && chmod +x made && ./made
    mkfifo pipe; echo piped > pipe & cat pipe
    ln kept twin && echo added >> twin && tail -n 1 kept
    exec 4< kept; echo reopened > /proc/self/fd/4; cat kept
    "${process.execPath}" -e "${socket}"`;
  expect(await logOfScript(box, `{ ${script}\n} >&2`)).toContain(
    'old\ninner\nscript\npiped\nadded\nreopened\nsocket\n',
  );
  expect(stateOfFolder(box.dir)).toEqual(before);
});

it('refuses a write that the user could not make', async ({ box }) => {
  box.write('locked/file', '', 0o444);
  execFileSync('chmod', ['555', box.path('locked')]);
  const script = 'for name in file new; do (echo > locked/$name) 2>/dev/null || echo refused $name >&2; done';
  const log = await logOfScript(box, script, AS_USER);
  execFileSync('chmod', ['755', box.path('locked')]);
  expect(log).toContain('refused file\nrefused new\n');
});

it('writes for real only where SR_TAPE_REAL_WRITES says', async ({ box }) => {
  box.env.SR_TAPE_REAL_WRITES = 'profiles';
  await logOfScript(box, 'mkdir profiles other && echo 1 > profiles/run && echo 1 > other/run');
  expect([box.read('profiles/run'), existsSync(box.path('other'))]).toEqual(['1\n', false]);
});

it('ends a child that has left its session and its environment', async ({ box }) => {
  const log = await logOfScript(
    box,
    `(env -i setsid sh -c 'echo child $$; exec sleep 600 >/dev/null 2>&1' &) | cat >&2`,
  );
  expect(isAlive(Number(/child (\d+)/.exec(log)[1]))).toBe(false);
});

it.for(['gcc', 'clang', 'aarch64-linux-gnu-gcc'])(
  'compiles the supervisor with %s, without a warning',
  (compiler, { box }) => {
    const sources = readdirSync(SUPERVISOR).flatMap((name) => (name.endsWith('.c') ? [join(SUPERVISOR, name)] : []));
    const flags = ['-O1', '-Wall', '-Wextra', '-Werror', '-o', box.path('supervisor')];
    expect(() => execFileSync(compiler, [...flags, ...sources])).not.toThrow();
  },
);
