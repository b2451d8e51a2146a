// Recording and replaying the Bevy peer under the shim.
import { join } from 'node:path';
import { expect } from 'vitest';
import { PACKAGE_ROOT } from '../../base/package.ts';
import { it } from '../support/fixtures.ts';
import { appliedSteps, loopsOf, RUST_CRATE, RUST_PEER, THREADED_PEER } from '../support/peers.ts';
import { atRandomMoments, batch, play, seeded } from '../support/player.ts';
import { recordsOf } from '../support/tapes.ts';

const LOOPS = Object.entries({
  ...loopsOf(),
  'a writer thread and an autosave thread': `${RUST_PEER} --loop runner --writer-thread --autosave`,
  'park_timeout, after polling for the client': `${RUST_PEER} --loop park --polls-accept`,
  'multi_threaded, no wait, a reader thread': `${THREADED_PEER} --loop no-wait --fixed-io --reader-thread`,
});

const recordPlay = (box, build, steps, ...flags) => {
  const periodMs = /no-wait(?! --fixed-io)/.test(build) ? 2 : 50;
  const [onStep, turnsMin] = [atRandomMoments(seeded(5), periodMs), periodMs === 2 ? 4 : 0];
  return box.record(['--server', build, ...flags], (port) => play(port, { steps, turnsMin, onStep }));
};

it.for(LOOPS)('records %s exactly, and finds a fault planted in it', async ([, loop], { box }) => {
  const build = `${loop} --movement delta`;
  const tape = await recordPlay(box, build, 45);
  expect(tape).toMatchObject({ stderr: '', uncertainInputs: 0, clockSteps: tape.steps });
  const { log } = await box.json('show', tape.id, '--log');
  const applied = log.filter(({ text, step }) => text.includes('applied a batch') && step < tape.steps);
  const truth = appliedSteps(applied.map(({ text }) => text).join(''));
  const inputs = (await recordsOf(box.dir, tape.id, 'input')).filter(({ step }) => step < tape.steps);
  expect(truth.length).toBeGreaterThan(3);
  expect([inputs, applied].map((records) => records.map(({ step }) => step))).toEqual([truth, truth]);

  const replay = (flags) => box.json('replay', tape.id, '--against', `${build} ${flags}`);
  expect(await replay('')).toMatchObject({ verdict: 'identical', pace: 'step', runs: 1, notes: [] });
  expect(await replay('--fault guard-jumps')).toMatchObject({
    verdict: 'diverged',
    runs: 5,
    firstDivergence: { tick: 37, changes: [{ path: 'entities[entity_id=102].x' }] },
  });
});

it('replays the sample tape of format 2 by its clock', async ({ box }) => {
  const sample = join(PACKAGE_ROOT, 'fixtures', 'tapes', 'v2', 'sealed.srtape');
  const result = await box.json(
    'replay',
    sample,
    '--against',
    `${RUST_PEER} --loop runner --movement delta --stands-on-walls`,
  );
  expect(result).toMatchObject({ verdict: 'identical', pace: 'step', steps: 280 });
});

it('finds a 15 s timer that became 30 s, from a tape and with --good', async ({ box }) => {
  const timed = (ms) => `${RUST_PEER} --movement timer --timer-ms ${ms}`;
  const firstChange = async (id) =>
    (await box.json('show', id, '--log')).log.find(({ text }) => /changes post/.test(text)).step;
  const { id } = await recordPlay(box, timed(15_000), 310);
  const atStep = (step) => ({ verdict: 'diverged', pace: 'step', firstDivergence: { step } });
  expect(await box.json('replay', id, '--against', timed(15_000))).toMatchObject({ verdict: 'identical' });
  expect(await box.json('replay', id, '--against', timed(30_000))).toMatchObject(atStep(await firstChange(id)));
  box.write('idle.jsonl', '\n'.repeat(310));
  expect(await box.json('replay', 'idle.jsonl', '--against', timed(30_000), '--good', timed(15_000))).toMatchObject(
    atStep(300),
  );
});

it('reports a build that asks for another sleep', async ({ box }) => {
  await recordPlay(box, RUST_PEER, 20);
  expect(await box.json('replay', 'latest', '--against', `${RUST_PEER} --sleep-ms 100`)).toMatchObject({
    verdict: 'identical',
    notes: [expect.stringContaining('another length of sleep')],
  });
});

it('still finds hash order, and ends with a command that repeats it 20 times of 20', async ({ box }) => {
  const { id } = await recordPlay(box, RUST_PEER, 5);
  const faulty = `${RUST_PEER} --fault hash-set`;
  const { stdout } = await box.run('replay', id, '--against', faulty);
  const [, run] = /^nondeterministic: .*\n.*kept as (\w+)/.exec(stdout);
  const { entropy } = await box.json('show', run);
  expect(stdout.trimEnd().split('\n').at(-1).trim()).toBe(
    `sr-tape replay ${id} --against '${faulty}' --entropy ${entropy}`,
  );
  const replay = (tape, ...flags) => box.json('replay', tape, '--against', faulty, '--entropy', entropy, ...flags);
  expect(await replay(id)).toMatchObject({ verdict: 'diverged', entropy });
  expect(await replay(run, '--runs', '20')).toMatchObject({ verdict: 'identical', runs: 20 });
});

it('still finds a race between two systems', async ({ box }) => {
  box.write('idle.jsonl', '\n'.repeat(400));
  const build = `${THREADED_PEER} --threads 8 --fault race`;
  expect(await box.json('replay', 'idle.jsonl', '--against', build, '--runs', '10')).toMatchObject({
    verdict: 'nondeterministic',
    pace: 'step',
  });
});

it("repeats the log's timestamps, and prints one step's lines", async ({ box }) => {
  const onStep = (step, send) => step === 3 && send(batch(step, 'MoveEast'));
  const { id } = await box.record(['--server', RUST_PEER], (port) => play(port, { steps: 12, onStep }));
  await box.run('replay', id, '--against', RUST_PEER, '--name', 'run');
  const [{ step }] = await recordsOf(box.dir, id, 'input');
  const linesOf = async (tape) => (await box.run('show', tape, '--log', '--step', String(step))).stdout;
  expect(await linesOf(id)).toMatch(new RegExp(`^ *${step} \\| 20.*applied a batch on step ${step}\n$`));
  expect(await linesOf('run')).toBe(await linesOf(id));
});

it.for([
  ['a shell script', './start.sh'],
  ['cargo run', `cargo run --release --locked --manifest-path ${join(RUST_CRATE, 'Cargo.toml')} -- --movement delta`],
])('records and replays through %s', async ([, build], { box }) => {
  box.write('start.sh', `#!/bin/sh\nsleep 0.1\n${RUST_PEER} --movement delta "$@" | tee copy.log\n`, 0o755);
  const tape = await recordPlay(box, build, 20);
  expect(tape).toMatchObject({ stderr: '', clockSteps: tape.steps });
  expect(await box.json('replay', tape.id, '--against', build)).toMatchObject({ verdict: 'identical', pace: 'step' });
  if (build === './start.sh') expect(box.read('copy.log')).not.toContain('\x1e');
});

it('on a tape with no clock, blames a build only where the clock does not matter', async ({ box }) => {
  const delta = `${RUST_PEER} --movement delta`;
  const [steady, timed] = [
    await recordPlay(box, RUST_PEER, 45, '--no-shim'),
    await recordPlay(box, delta, 10, '--no-shim'),
  ];
  expect(await box.json('show', steady.id)).toMatchObject({ timing: 'window', entropy: null, clockSteps: 0 });
  expect(await box.json('replay', steady.id, '--against', `${RUST_PEER} --fault guard-jumps`)).toMatchObject({
    verdict: 'diverged',
    pace: 'step',
  });
  expect(await box.json('replay', timed.id, '--against', delta)).toMatchObject({
    verdict: 'inconclusive',
    reasonCode: 'no-clock',
    reason: expect.stringContaining('Record with --server'),
  });
});

it('gives the step of a crash, although later inputs were on their way', async ({ box }) => {
  const lines = Array.from(
    { length: 300 },
    (_, tick) => ({ 0: 'ToggleStanceUp', 150: 'TeleportToHub' })[tick] ?? 'MoveEast',
  );
  box.write('walk.jsonl', lines.map((action) => `{"tick":0,"action":"${action}"}\n`).join(''));
  expect(
    await box.json('replay', 'walk.jsonl', '--against', `${RUST_PEER} --update-us 0 --fault teleport-crash`),
  ).toMatchObject({
    verdict: 'crashed',
    failedRuns: 5,
    failure: { step: 151, exitCode: 101 },
  });
});
