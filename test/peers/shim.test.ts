// The shim itself, against a server in C.
import { execFileSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect } from 'vitest';
import { PACKAGE_ROOT } from '../../base/package.ts';
import { it } from '../support/fixtures.ts';
import { atRandomMoments, batch, play, seeded } from '../support/player.ts';
import { Sandbox } from '../support/sandbox.ts';

const FOLDER = join(PACKAGE_ROOT, 'runtime', 'shim');
const SHIM = readdirSync(FOLDER).flatMap((name) => (name.endsWith('.c') ? [join(FOLDER, name)] : []));
const SOURCE = join(PACKAGE_ROOT, 'test', 'peers', 'c', 'server.c');
const built = new Sandbox();
const SERVER = built.path('server');

const compile = (compiler, out, ...words) =>
  execFileSync(compiler, ['-o', built.path(out), ...words, '-lpthread', '-ldl']);
const recordPlay = (box, build, steps = 30) =>
  box.record(['--server', build], (port) => play(port, { steps, onStep: atRandomMoments(seeded(4), 50) }));

beforeAll(() => void compile('cc', 'server', SOURCE));
afterAll(() => built[Symbol.asyncDispose]());

it.for(['absolute', 'condvar', 'semaphore', 'poll', 'select', 'spin', 'sleep-then-spin'])(
  'gives back both clocks to a server that waits by "%s"',
  async (way, { box }) => {
    const tape = await recordPlay(box, `${SERVER} ${way}`);
    expect(tape).toMatchObject({ stderr: '', uncertainInputs: 0, clockSteps: tape.steps });
    expect(await box.json('replay', tape.id, '--against', `${SERVER} ${way}`, '--runs', '2')).toMatchObject({
      verdict: 'identical',
      pace: 'step',
      notes: [],
    });
  },
);

it('steps a server that waits for its input, also where that is larger than a socket holds', async ({ box }) => {
  const onStep = (step, send) => send(batch(step, { UsePerceptionMode: 'x'.repeat(step === 5 ? 900_000 : 1) }));
  await box.record(['--server', `${SERVER} lockstep`], (port) => play(port, { steps: 20, onStep }));
  expect(await box.json('replay', 'latest', '--against', `${SERVER} lockstep`)).toMatchObject({
    verdict: 'identical',
    pace: 'step',
    steps: 20,
  });
});

it.for([
  ['timerfd', 'waits in a way that the shim cannot see'],
  ['raw-sleep', 'waits in a way that the shim cannot see'],
  ['raw-read', 'reads its socket in a way that the shim cannot see'],
  ['closes-all', 'the shim'],
])('lets play go on, and says why it cannot step, with "%s"', async ([way, reason], { box }) => {
  const build = `${SERVER} ${way}`;
  const tape = await recordPlay(box, build, 40);
  expect(tape).toMatchObject({ exit: 0, complete: true, stderr: expect.stringMatching(`has no clock: .*${reason}`) });
  expect(tape.steps).toBeGreaterThanOrEqual(40);
  expect(tape.clockSteps ?? 0).toBeLessThan(30);
  expect(await box.run('replay', tape.id, '--against', build, '--pace', 'step')).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(`Cannot step .*${reason}.*step channel`),
  });
});

it('does not let a thread that never blocks hold up play or a replay', async ({ box }) => {
  const tape = await recordPlay(box, `${SERVER} busy-thread`);
  expect(tape).toMatchObject({ outranThreadAt: 1 });
  expect(await box.json('replay', tape.id, '--against', `${SERVER} busy-thread`)).toMatchObject({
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

it('repeats a recording that drew on randomness, given its entropy', async ({ box }) => {
  const { entropy } = await recordPlay(box, `${SERVER} dice`, 3);
  const replay = (...flags) => box.json('replay', 'latest', '--against', `${SERVER} dice`, ...flags);
  expect(await replay()).toMatchObject({ verdict: 'nondeterministic' });
  expect(await replay('--entropy', entropy)).toMatchObject({ verdict: 'identical', entropy });
});

it.for(['absolute', 'condvar'])('has no data race under ThreadSanitizer, with "%s"', async (way, { box }) => {
  // The sanitizer must be in the program itself, so the shim is linked in and not preloaded.
  compile('gcc', 'sanitized', '-fsanitize=thread', '-g', '-rdynamic', SOURCE, ...SHIM);
  const build = `env -u LD_PRELOAD setarch -R ${built.path('sanitized')} ${way}`;
  const tape = await recordPlay(box, build);
  const result = await box.json('replay', tape.id, '--against', build, '--name', 'run');
  expect([tape.clockSteps, result]).toMatchObject([tape.steps, { verdict: 'identical', pace: 'step' }]);
  for (const name of [tape.id, 'run'])
    expect((await box.run('show', name, '--log')).stdout).not.toContain('ThreadSanitizer');
});

it.for(['gcc', 'clang', 'musl-gcc', 'aarch64-linux-gnu-gcc'])('compiles with %s, without a warning', (compiler) => {
  expect(() =>
    compile(compiler, 'shim.so', '-shared', '-fPIC', '-O1', '-Wall', '-Wextra', '-Werror', ...SHIM),
  ).not.toThrow();
});
