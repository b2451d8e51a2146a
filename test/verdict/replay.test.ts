import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect } from 'vitest';
import { it, toy } from '../support/fixtures.ts';
import { batch, framed, play } from '../support/player.ts';
import { isAlive } from '../support/processes.ts';
import { Sandbox } from '../support/sandbox.ts';
import { payloadsOf, writeTape } from '../support/tapes.ts';

const QUICK = '--period 5';
const shared = new Sandbox();
const TAPE = shared.path('idle.srtape');

beforeAll(async () => {
  await shared.record(['--server', toy(QUICK), '--out', TAPE], (port) => play(port, { steps: 30 }));
});
afterAll(() => shared[Symbol.asyncDispose]());

const replay = (box, variant, ...flags) =>
  box.json('replay', TAPE, '--against', toy(`${QUICK} --pids pids --variant ${variant}`), ...flags);

async function expectNothingLeft(box) {
  const pids = box.read('pids').trim().split('\n').map(Number);
  await expect.poll(() => pids.filter(isAlive), { timeout: 20_000 }).toEqual([]);
}

it('finds a sound build identical, and keeps the run only if it is named', async ({ box }) => {
  expect(await replay(box, 'none')).toMatchObject({
    verdict: 'identical',
    exit: 0,
    firstDivergence: null,
    divergentSteps: 0,
    run: null,
  });
  expect(await box.json('list')).toEqual([]);
  const { run } = await replay(box, 'none', '--name', 'kept');
  expect(await box.json('list')).toMatchObject([{ id: run, name: 'kept', role: 'run', complete: true }]);
  expect(await box.json('diff', TAPE, 'kept')).toMatchObject({ verdict: 'identical' });
  expect(readdirSync(join(box.root, 'tmp'))).toEqual([]);
  await expectNothingLeft(box);
});

it.for([
  ['heals', 7, 7, { path: 'entities[entity_id=102].x', kind: 'changed', expected: 8.5, actual: 9.5 }],
  ['last-bit', 9, 9, { path: 'state_hash', kind: 'changed' }],
  ['tile', 11, 11, { path: 'visible_tiles[x=1,y=0,z=0].tile_kind', expected: 'Floor', actual: 'Wall' }],
  ['order', 13, 13, { path: 'entities', kind: 'reordered' }],
  ['unknown-field', 15, 15, { path: 'weather.wind', expected: 3, actual: 4 }],
  ['after-pause', 22, 18, { path: 'player_facing', actual: 'South' }],
])('finds "%s" at step %d, tick %d', async ([variant, step, tick, change], { box }) => {
  const result = await replay(box, variant);
  expect(result).toMatchObject({
    verdict: 'diverged',
    exit: 1,
    confirmed: true,
    firstDivergence: { step, tick, changes: [change] },
  });
  expect(result.divergentSteps).toBe(variant === 'heals' ? 1 : result.steps - step);
  expect((await box.json('diff', TAPE, result.run)).firstDivergence).toEqual(result.firstDivergence);
});

it('prints every digit of a u64', async ({ box }) => {
  const { stdout } = await box.run('replay', TAPE, '--against', toy(`${QUICK} --variant last-bit`), '--json');
  expect(stdout).toContain('"expected":18446744073709551615,"actual":18446744073709551614');
});

it('stops at the first divergence with --first, and before it with --until', async ({ box }) => {
  expect(await replay(box, 'tile', '--first')).toMatchObject({ verdict: 'diverged', steps: 12, divergentSteps: 1 });
  expect(await replay(box, 'tile', '--until', '10')).toMatchObject({ verdict: 'identical', steps: 11 });
  expect(await replay(box, 'tile', '--until', '11')).toMatchObject({ verdict: 'diverged', steps: 12 });
});

it('hints at a protocol change, and says what the rule for it hid', async ({ box }) => {
  expect(await replay(box, 'new-field')).toMatchObject({
    verdict: 'diverged',
    hints: [{ cause: 'protocol-change' }, { migration: 'migrations:\n  - to: 8\n    added: [stamina]\n' }],
  });
  const { verdict, hidden, steps } = await replay(box, 'new-field', '--ignore-added');
  expect({ verdict, hidden }).toMatchObject({
    verdict: 'identical',
    hidden: [{ rule: '--ignore-added', steps, paths: ['stamina'] }],
  });
});

it('calls a build nondeterministic when its own runs disagree under the rules', async ({ box }) => {
  const result = await replay(box, 'random');
  expect(result).toMatchObject({ verdict: 'nondeterministic', exit: 1, selfDivergence: { step: 5 } });
  expect(await box.json('diff', result.run, result.otherRun)).toMatchObject({ verdict: 'diverged' });
  expect(await replay(box, 'random', '--ignore', 'dice', '--runs', '3')).toMatchObject({
    verdict: 'identical',
    runs: 3,
  });
});

it('says why it cannot step, and refuses to go on under --pace step', async ({ box }) => {
  expect((await box.run('replay', TAPE, '--against', toy(QUICK))).stderr).toMatch(
    /^Cannot step .* Replaying in real time, about [\d.]+ s a run/,
  );
  expect(await replay(box, 'none', '--pace', 'step')).toMatchObject({ exit: 2, error: { code: 'cannot-step' } });
  await expectNothingLeft(box);
});

it('calls a divergence on a running server unconfirmed', async ({ box }) => {
  const server = box.spawn('sh', '-c', `exec ${toy(`${QUICK} --test-mode --variant tile`)}`);
  const { stdout, code } = await box.run('replay', TAPE, '--against', `127.0.0.1:${await server.port()}`);
  expect([code, stdout]).toEqual([1, expect.stringMatching(/^diverged: .*tick 11.*\n.*unconfirmed/)]);
});

describe('a build that fails', () => {
  it.for([
    [
      'crashes',
      {
        verdict: 'crashed',
        failure: { step: 8, exitCode: 101, stderr: ['loading content', expect.stringContaining('panicked')] },
      },
    ],
    ['quits', { verdict: 'crashed', failure: { step: 8, exitCode: 0 } }],
    ['hangs', { verdict: 'stalled', failure: { step: 8, stderr: ['loading content', 'waiting for a lock'] } }],
  ])('because it %s gets its verdict, and leaves no process', async ([variant, expected], { box }) => {
    expect(await replay(box, variant, '--stall-timeout', '2')).toMatchObject({ ...expected, exit: 1, steps: 8 });
    await expectNothingLeft(box);
  });

  it.for([
    ['mute', /did not print LISTENING:\{port\} within 3 s[\s\S]*\| loading content/],
    ['dies-at-start', /exited with code 3 before it printed LISTENING[\s\S]*\| loading content/],
  ])('as "%s" gets an error with the end of its stderr', async ([variant, message], { box }) => {
    expect(await replay(box, variant, '--start-timeout', '3')).toMatchObject({
      exit: 2,
      error: { message: expect.stringMatching(message) },
    });
    await expectNothingLeft(box);
  });

  it('because it does not exist, or cannot be run, gets an error without a stack', async ({ box }) => {
    box.write('server', 'not a program');
    for (const [build, message] of [
      ['./missing', /^There is no build "\.\/missing"\..*\n$/],
      ['./server', /^Cannot start \.\/server: it is not executable\.\n$/],
      ['no-such-program --flag', /exited with code 127 [\s\S]*not found/],
    ]) {
      expect(await box.run('replay', TAPE, '--against', build)).toEqual({
        code: 2,
        stdout: '',
        stderr: expect.stringMatching(message),
      });
    }
  });

  it('exits with 125 under --git-bisect only where it cannot tell', async ({ box }) => {
    const variants = ['none', 'tile', 'dies-at-start'];
    expect(
      await Promise.all(variants.map(async (variant) => (await replay(box, variant, '--git-bisect')).exit)),
    ).toEqual([0, 1, 125]);
  });

  it.for(['SIGINT', 'SIGKILL'])('is ended when the replay gets %s', async (signal, { box }) => {
    const replaying = box.start(
      'replay',
      TAPE,
      '--against',
      toy(`${QUICK} --pids pids --variant hangs`),
      '--stall-timeout',
      '600',
    );
    await replaying.waitFor(/Cannot step/);
    expect((await replaying.stop(signal)).code).toBe(signal === 'SIGINT' ? 130 : null);
    await expectNothingLeft(box);
  });
});

it('replays the input that crashed the recorded server, which came after its last snapshot', async ({ box }) => {
  const onStep = (step, send) => step === 5 && send(batch(step, 'TeleportToHub'));
  const tape = await box.record(['--server', toy('--variant fragile')], (port) => play(port, { steps: 1000, onStep }));
  expect(tape).toMatchObject({ closedBy: 'server', serverExit: { code: 101 } });
  expect(await box.json('replay', tape.id, '--against', toy('--variant fragile'))).toMatchObject({
    verdict: 'crashed',
  });
  expect(await box.json('replay', tape.id, '--against', toy())).toMatchObject({ verdict: 'identical' });
  expect((await box.run('inputs', tape.id)).stdout).toContain('TeleportToHub');
});

it('replays play outside test mode as it was started, and names the flag where another start is asked for', async ({
  box,
}) => {
  await box.record(['--server', 'gauntlet', '--server-args', '--port 0'], (port) => play(port, { steps: 10 }));
  expect(
    await box.json('replay', 'latest', '--against', 'gauntlet', '--server-args', '--test-mode --port 0'),
  ).toMatchObject({
    verdict: 'inconclusive',
    exit: 2,
    hints: [{ cause: 'different-start' }],
    reason: expect.stringContaining('--server-args "--port 0"'),
  });
  expect(await box.json('replay', 'latest', '--against', 'gauntlet')).toMatchObject({
    verdict: 'identical',
  });
});

it('keeps mere order at step 0 a divergence, although the start is unknown', async ({ box }) => {
  const server = box.start('gauntlet', '--test-mode', '--port', '0');
  await box.record(['--upstream', `127.0.0.1:${await server.port()}`], (port) => play(port, { steps: 5 }));
  expect(await box.json('replay', 'latest', '--against', 'gauntlet:entity-order')).toMatchObject({
    verdict: 'diverged',
    notes: [expect.stringContaining('was started is unknown')],
  });
});

it('never calls zero steps identical', async ({ box }) => {
  const id = await writeTape(box.dir, { snapshots: [] });
  expect(await box.json('replay', id, '--against', 'gauntlet')).toMatchObject({ verdict: 'inconclusive', exit: 2 });
  expect(await box.json('diff', id, id)).toMatchObject({ verdict: 'inconclusive', exit: 2 });
});

it('ends a recording whose server hangs, and replays the input that hung it', async ({ box }) => {
  const tape = await box.record(['--server', toy('--variant brittle')], async (port) => {
    const client = connect(port, '127.0.0.1').resume();
    await once(client, 'data');
    client.write(framed(batch(0, 'TeleportToHub')));
    // The player's patience is what is being recorded here. It counts from the last snapshot.
    client.setTimeout(2000, () => client.end());
    await once(client, 'close');
  });
  expect(tape).toMatchObject({ closedBy: 'client', complete: true });
  expect(
    await box.json('replay', tape.id, '--against', toy('--variant brittle'), '--stall-timeout', '2'),
  ).toMatchObject({ verdict: 'stalled' });
  expect(await box.json('replay', tape.id, '--against', toy())).toMatchObject({ verdict: 'identical' });
  expect((await box.run('inputs', tape.id)).stdout).toContain('TeleportToHub');
});

it('asks no last snapshot of a server that waits for input and closed first', async ({ box }) => {
  box.write('idle.jsonl', '\n\n');
  const { run } = await box.json('replay', 'idle.jsonl', '--against', toy('--lockstep'));
  const plan = {
    snapshots: await payloadsOf(box.dir, run, 'snapshot'),
    inputs: [
      [1, batch(0)],
      [2, batch(1)],
    ],
    closedBy: 'server',
  };
  expect(
    await box.json('replay', await writeTape(box.dir, plan), '--against', toy('--lockstep'), '--stall-timeout', '2'),
  ).toMatchObject({ verdict: 'identical' });
});
