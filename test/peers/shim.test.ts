// The shim itself, against a server in C.

import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect } from 'vitest';
import { PACKAGE_ROOT } from '../../base/package.ts';
import { CROWD } from '../support/crowd.ts';
import { it } from '../support/fixtures.ts';
import { walkOf } from '../support/planted.ts';
import { atRandomMoments, batch, play, seeded } from '../support/player.ts';
import { Sandbox } from '../support/sandbox.ts';

const FOLDER = join(PACKAGE_ROOT, 'native', 'shim');
const SOURCES = readdirSync(FOLDER, { recursive: true }).filter((name) => name.endsWith('.c'));
const SHIM = SOURCES.filter((name) => !name.startsWith('probe')).map((name) => join(FOLDER, name));
const SOURCE = join(PACKAGE_ROOT, 'test', 'peers', 'c', 'server.c');
const built = new Sandbox();
const SERVER = built.path('server');

const compile = (compiler, out, ...words) =>
  execFileSync(compiler, ['-o', built.path(out), ...words, '-lpthread', '-ldl']);
const recordPlay = (box, build, steps = 30) =>
  box.record(['--server', build], async (port) => {
    if (build.endsWith('early-thread'))
      await expect.poll(() => existsSync(box.path('loaded')), { timeout: 60_000 }).toBe(true);
    await play(port, { steps, onStep: atRandomMoments(seeded(4), 50) });
  });

/** The shim for arm64 goes into the emulated program, and the one that sr-tape gives is dropped. */
function buildForArm() {
  const flags = ['-shared', '-fPIC', '-fvisibility=hidden', '-O1'];
  compile(
    'aarch64-linux-gnu-gcc',
    'arm-shim.so',
    ...flags,
    ...SHIM.filter((path) => !/\/(world|coverage)\//.test(path)),
  );
  compile('aarch64-linux-gnu-gcc', 'arm-server', SOURCE);
  const emulator = `qemu-aarch64 -L /usr/aarch64-linux-gnu \${LD_PRELOAD:+-E LD_PRELOAD=${built.path('arm-shim.so')}}`;
  built.write('on-arm', `#!/bin/sh\nexec env -u LD_PRELOAD ${emulator} ${built.path('arm-server')} "$@"\n`, 0o755);
}

const SERVERS = { 'this machine': SERVER, arm64: built.path('on-arm') };
const onEach = (...cases) => Object.keys(SERVERS).flatMap((machine) => cases.map((one) => [machine, ...[one].flat()]));

beforeAll(() => {
  compile('cc', 'server', SOURCE);
  buildForArm();
});
afterAll(() => built[Symbol.asyncDispose]());

it.for(
  onEach(
    'absolute',
    'condvar',
    'semaphore',
    'poll',
    'select',
    'spin',
    'sleep-then-spin',
    'wall-spin',
    'ticker',
    'early-thread',
    'large',
    'winds-down',
    'seeks',
    'cancels',
  ),
)('on %s, gives back both clocks to a server that waits by "%s", and plays on', async ([machine, way], { box }) => {
  const build = `${SERVERS[machine]} ${way}`;
  // qemu drops the mark on the shim's own calls, so its note of a full socket would go to a private copy.
  if (machine === 'arm64' && way === 'large') box.env.SR_TAPE_REAL_WRITES = box.env.TMPDIR;
  const tape = await recordPlay(box, build, way === 'large' ? 8 : 30);
  expect(tape).toMatchObject({ stderr: '', uncertainInputs: 0, clockSteps: tape.steps });
  // Its whole tape is replayed to get there, and the resumed one holds that and more.
  const onStep = atRandomMoments(seeded(5), 50);
  const resumed = await box.record(['--server', build, '--resume', tape.id], (port) =>
    play(port, { steps: 6, onStep }),
  );
  expect(resumed).toMatchObject({ divergedAt: null, resumedAfter: tape.steps - 1, clockSteps: resumed.steps });
  expect(await box.json('replay', resumed.id, '--against', build, '--runs', '2')).toMatchObject({
    verdict: 'identical',
    pace: 'step',
    notes: [],
  });
});

it('lets a signal end a sleep in a recording', async ({ box }) => {
  expect((await recordPlay(box, `${SERVER} alarm`, 5)).steps).toBeGreaterThanOrEqual(5);
});

it('loses neither a breakpoint nor a check for a spin where the two come at once', async ({ box }) => {
  compile('cc', 'functions', join(SOURCE, '..', 'functions.c'));
  box.write('idle.jsonl', '\n'.repeat(30));
  expect(await box.json('replay', 'idle.jsonl', '--against', built.path('functions'), '--runs', '1')).toMatchObject({
    verdict: 'recorded',
    repeats: true,
  });
});

it('gives the same times to a build that reads the clock far more often', async ({ box }) => {
  const { id } = await recordPlay(box, `${SERVER} poll`, 10);
  for (const reads of [1500, 20_000]) {
    const profiled = `env READS=${reads} ${SERVER} poll`;
    expect(await box.json('replay', id, '--against', profiled)).toMatchObject({ verdict: 'identical' });
  }
});

it('lets time pass in a loop that works until a deadline', async ({ box }) => {
  const { id, outranThreadAt } = await recordPlay(box, `${SERVER} budget`, 10);
  // Its other thread does not wait for the first step, which is the longest.
  expect(outranThreadAt).toBe(0);
  const jobs = Array.from((await box.run('show', id, '--log')).stdout.matchAll(/jobs (\d+)/g), ([, count]) =>
    Number(count),
  );
  // 25 jobs fit, and the first step is what shows the shim that it must look at the time more often.
  expect(Math.max(...jobs.slice(1))).toBeLessThan(100);
  expect(await box.json('replay', id, '--against', `${SERVER} budget`)).toMatchObject({ verdict: 'identical' });
});

it('does not blame a server that reads just after it sends, on a tape with no clock', async ({ box }) => {
  const build = `${SERVER} sends-first`;
  const onStep = (step, send) => step % 3 === 0 && setTimeout(() => send(batch(step, 'MoveEast')), 10);
  let result = { verdict: 'inconclusive' };
  // If the machine pauses, real time cannot tell, or the inputs are so late that stepping agrees.
  const wasPaused = () =>
    result.verdict === 'inconclusive' || (result.verdict === 'identical' && result.pace === 'step');
  for (let tries = 0; tries < 10 && wasPaused(); tries++) {
    await box.record(['--server', build, '--no-shim'], (port) => play(port, { steps: 12, onStep }));
    result = await box.json('replay', 'latest', '--against', build);
  }
  expect(result).toMatchObject({ verdict: 'identical', pace: 'realtime' });
  // Under the shim it gets each input a step early, and only real time shows that the build is sound.
  expect(await box.json('replay', 'latest', '--against', build, '--pace', 'step')).toMatchObject({
    verdict: 'inconclusive',
    reasonCode: 'no-clock',
  });
});

it("holds a program that listens through Rust's shared library from its start", async ({ box }) => {
  box.write(
    'main.rs',
    `use std::{collections::HashSet, io::Write, net::TcpListener};
    fn main() {
      let order: Vec<u8> = (0..15).collect::<HashSet<u8>>().into_iter().collect();
      let listener = TcpListener::bind("127.0.0.1:0").unwrap();
      println!("LISTENING:{}", listener.local_addr().unwrap().port());
      let mut client = listener.accept().unwrap().0;
      while client.write_all(&[&[0, 0, 0, 16, 0x9f], &order[..]].concat()).is_ok() {
        std::thread::sleep(std::time::Duration::from_millis(50));
      }
    }`,
  );
  const libraries = execFileSync('rustc', ['--print', 'target-libdir'], { encoding: 'utf8' }).trim();
  execFileSync('rustc', ['-C', 'prefer-dynamic', 'main.rs'], { cwd: box.dir });
  box.write('idle.jsonl', '\n');
  const build = `env LD_LIBRARY_PATH=${libraries} ./main`;
  const replay = (...flags) => box.json('replay', 'idle.jsonl', '--against', build, '--runs', '3', ...flags);
  expect([await replay(), await replay('--entropy', 'abc')]).toMatchObject([
    { verdict: 'nondeterministic' },
    { verdict: 'identical' },
  ]);
});

it('steps a server that waits for its input, also where that is larger than a socket holds', async ({ box }) => {
  const onStep = (step, send) => send(batch(step, { UsePerceptionMode: 'x'.repeat(step === 5 ? 900_000 : 1) }));
  await box.record(['--server', `${SERVER} lockstep`], (port) => play(port, { steps: 20, onStep }));
  expect(await box.json('replay', 'latest', '--against', `${SERVER} lockstep`)).toMatchObject({
    verdict: 'identical',
    pace: 'step',
    steps: 20,
  });
});

it.for(
  onEach(
    ['timerfd', 'waits in a way that the shim cannot see'],
    ['raw-sleep', 'waits in a way that the shim cannot see'],
    ['raw-read', 'reads its socket in a way that the shim cannot see'],
    ['closes-all', 'the shim'],
    ['socket-spin', 'spins on its socket'],
    // qemu does not pass on the TCP_INFO that shows it.
  ).filter(([machine, way]) => machine !== 'arm64' || way !== 'raw-read'),
)('on %s, lets play go on, and says why it cannot step, with "%s"', async ([machine, way, reason], { box }) => {
  const build = `${SERVERS[machine]} ${way}`;
  const tape = await recordPlay(box, build, 40);
  expect(tape).toMatchObject({ exit: 0, complete: true, stderr: expect.stringMatching(`has no clock: .*${reason}`) });
  expect(tape.steps).toBeGreaterThanOrEqual(40);
  expect(tape.clockSteps ?? 0).toBeLessThan(30);
  expect(await box.run('replay', tape.id, '--against', build, '--pace', 'step')).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(`Cannot step .*${reason}.*step channel`),
  });
});

it('keeps stepping a server that reads without a pause once a run is cut short', async ({ box }) => {
  const build = `${SERVER} drains`;
  box.write('walk.jsonl', walkOf(100));
  await box.run('replay', 'walk.jsonl', '--against', build, '--name', 'tape');
  expect(await box.json('replay', 'tape', '--against', `${build} jumps`, '--pace', 'step', '--first')).toMatchObject({
    verdict: 'diverged',
    firstDivergence: { step: 3 },
  });
});

it('counts a crash whose reset loses a snapshot, although it does not come again', async ({ box }) => {
  box.write('walk.jsonl', walkOf(40));
  expect(await box.json('replay', 'walk.jsonl', '--against', `${SERVER} resets-once`)).toMatchObject({
    verdict: 'crashed',
    failedRuns: 1,
    failure: { step: 6, exitCode: 3 },
  });
});

it('asks for as many steps as a recorded server made before its reset', async ({ box }) => {
  expect(await recordPlay(box, `${SERVER} resets`)).toMatchObject({ steps: 5, lostSnapshots: 1 });
  expect(await box.json('replay', 'latest', '--against', `${SERVER} resets`)).toMatchObject({ verdict: 'crashed' });
});

it('does not let a thread that never blocks hold up play or a replay', async ({ box }) => {
  const [core] = /(?<=Cpus_allowed_list:\s+)\d+/.exec(readFileSync('/proc/self/status', 'utf8'));
  const build = `taskset -c ${core} ${SERVER} busy-thread`;
  const tape = await recordPlay(box, build);
  expect(tape).toMatchObject({ outranThreadAt: 0 });
  expect(await box.json('replay', tape.id, '--against', build, '--runs', '2')).toMatchObject({
    verdict: 'identical',
    pace: 'step',
  });
});

it("leaves the server's children on the real clock", async ({ box }) => {
  box.write('idle.jsonl', '\n');
  const before = Math.floor(Date.now() / 1000);
  const { run } = await box.json('replay', 'idle.jsonl', '--against', `${SERVER} child`);
  const seconds = Number(/\d{10}/.exec((await box.run('show', run, '--log')).stdout)[0]);
  expect([seconds >= before, seconds <= Date.now() / 1000]).toEqual([true, true]);
});

it.for(Object.keys(SERVERS))(
  'on %s, repeats a recording that drew on randomness, given its entropy',
  async (machine, { box }) => {
    const build = `${SERVERS[machine]} dice`;
    const { entropy } = await recordPlay(box, build, 3);
    const replay = (...flags) => box.json('replay', 'latest', '--against', build, ...flags);
    expect(await replay()).toMatchObject({ verdict: 'nondeterministic' });
    expect(await replay('--entropy', entropy)).toMatchObject({ verdict: 'identical', entropy });
  },
);

it.for(['absolute', 'condvar'])('has no data race under ThreadSanitizer, with "%s"', async (way, { box }) => {
  // The sanitizer must be in the program itself, so the shim is linked in and not preloaded.
  compile('gcc', 'sanitized', '-fsanitize=thread', '-g', '-rdynamic', SOURCE, ...SHIM);
  const build = `env -u LD_PRELOAD setarch -R ${built.path('sanitized')} ${way}`;
  const tape = await recordPlay(box, build);
  const result = await box.json('replay', tape.id, '--against', build, '--name', 'run');
  expect([tape.clockSteps, result]).toMatchObject([tape.steps, { verdict: 'identical', pace: 'step' }]);
  const resumed = await box.record(['--server', build, '--resume', tape.id], (port) => play(port, { steps: 10 }));
  expect(resumed).toMatchObject({ divergedAt: null, clockSteps: resumed.steps });
  for (const name of [tape.id, 'run', resumed.id])
    expect((await box.run('show', name, '--log')).stdout).not.toContain('ThreadSanitizer');
});

it.for(['gcc', 'clang', 'musl-gcc', 'aarch64-linux-gnu-gcc'])('compiles with %s, without a warning', (compiler) => {
  expect(() =>
    compile(compiler, 'shim.so', '-shared', '-fPIC', '-O1', '-Wall', '-Wextra', '-Werror', ...SHIM),
  ).not.toThrow();
});

it('has files that call only those below them, and stands in front of each function once', () => {
  const listed = readFileSync(join(FOLDER, 'shim.h'), 'utf8').match(/(?<=^\/\* )(base|threads|held)\/[\w-]+\.c/gm);
  const layerOf = (name) =>
    ['base', 'threads', 'held', 'probe', 'coverage', 'world', 'calls', 'start.c'].indexOf(name.split('/')[0]);
  const [definedIn, uses] = [new Map(), new Map()];
  for (const name of SOURCES) {
    execFileSync('cc', ['-c', '-DWITH_PROBE', '-DWITH_WORLD', '-o', built.path('part.o'), join(FOLDER, name)]);
    const listing = execFileSync('nm', ['--extern-only', built.path('part.o')], { encoding: 'utf8' });
    uses.set(name, listing.match(/(?<= U )\w+/g) ?? []);
    for (const symbol of listing.match(/(?<= [TDB] )\w+/g) ?? []) {
      expect([symbol, definedIn.get(symbol)]).toEqual([symbol, undefined]);
      definedIn.set(symbol, name);
    }
  }
  const calledBy = (name) => uses.get(name).flatMap((symbol) => definedIn.get(symbol) ?? []);
  const reaches = (from, to, seen = []) =>
    calledBy(from).some((next) => next === to || (!seen.includes(next) && seen.push(next) && reaches(next, to, seen)));
  const isAbove = (one, other) =>
    listed.includes(one) && listed.includes(other)
      ? listed.indexOf(one) > listed.indexOf(other)
      : layerOf(one) > layerOf(other);
  const upwards = SOURCES.flatMap((name) =>
    calledBy(name).flatMap((to) => (isAbove(to, name) ? `${name} calls ${to}` : [])),
  );
  expect([upwards, SOURCES.filter((name) => reaches(name, name))]).toEqual([[], []]);
});

it('finds the length of each instruction as objdump does', () => {
  built.write(
    'lengths.c',
    `#include "${join(FOLDER, 'threads', 'instructions.c')}"
    int main(void) {
      for (unsigned char bytes[32]; fread(bytes, sizeof bytes, 1, stdin) == 1;) putchar(instruction_at(bytes).length);
    }`,
  );
  compile('cc', 'lengths', built.path('lengths.c'));
  const libc = execFileSync('cc', ['-print-file-name=libc.so.6'], { encoding: 'utf8' }).trim();
  for (const program of [libc, CROWD]) {
    const listing = execFileSync('objdump', ['-d', '--insn-width=16', '-j', '.text', program], {
      maxBuffer: 2 ** 30,
    }).toString();
    // objdump prints a wait and the instruction after it as one.
    const all = [...new Set(listing.match(/(?<=:\t)(?!9b)(\w\w )+/g))].map((hex) =>
      Buffer.from(hex.replaceAll(' ', ''), 'hex'),
    );
    const input = Buffer.concat(all.map((bytes) => Buffer.concat([bytes], 32)));
    const lengths = execFileSync(built.path('lengths'), { input, maxBuffer: 2 ** 26 });
    expect(all.length).toBeGreaterThan(10_000);
    expect(all.filter((bytes, index) => lengths[index] !== bytes.length).map((bytes) => bytes.toString('hex'))).toEqual(
      [],
    );
  }
});
