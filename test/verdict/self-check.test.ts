import { describe, expect } from 'vitest';
import { readActions } from '../../gauntlet/actions.ts';
import { Simulation } from '../../gauntlet/simulation.ts';
import { encode } from '../../wire/write.ts';
import { it, toy } from '../support/fixtures.ts';
import { batch } from '../support/player.ts';
import { GAUNTLET_COMMAND } from '../support/sandbox.ts';
import { payloadsOf, writeTape } from '../support/tapes.ts';

/** A Gauntlet tape whose inputs took effect on step `real`, were recorded on `noted`, and may be doubted. */
function writeMisplacedTape(box, inputs, server) {
  const simulation = new Simulation();
  const payloads = inputs.map(({ noted, action = 'MoveWest' }) => batch(noted, action));
  const snapshots = Array.from({ length: 40 }, (_, step) => {
    simulation.update(inputs.flatMap(({ real }, index) => (real === step ? readActions(payloads[index]) : [])));
    return encode(simulation.snapshot());
  });
  const notes = inputs.flatMap(({ noted, latest }, input) =>
    latest ? [[noted, { type: 'doubt', input, latestStep: latest, reason: 'after a stall' }]] : [],
  );
  return writeTape(box.dir, {
    snapshots,
    notes,
    server,
    inputs: inputs.map(({ noted }, index) => [noted, payloads[index]]),
  });
}

describe('an input that was recorded a step early', () => {
  const inputs = [
    { noted: 3, real: 3, latest: 4 },
    { noted: 7, real: 8, latest: 8 },
    { noted: 20, real: 22, latest: 22 },
  ];
  const moves = [
    { input: 1, from: 7, to: 8 },
    { input: 2, from: 20, to: 22 },
  ];

  it('is moved if it was uncertain, and the move is stored only for the recorded build', async ({ box }) => {
    box.write('idle.jsonl', '');
    const { server } = await box.json('show', (await box.json('replay', 'idle.jsonl', '--against', 'gauntlet')).run);
    const other = await writeMisplacedTape(box, inputs.slice(0, 2));
    const same = await writeMisplacedTape(box, inputs, server);
    for (const [id, moved] of [
      [other, [moves[0]]],
      [same, moves],
    ])
      expect(await box.json('replay', id, '--against', 'gauntlet')).toMatchObject({
        verdict: 'identical',
        moves: moved,
      });
    expect(await box.json('show', other)).toMatchObject({ moves: [], settledSteps: 0 });
    expect(await box.json('show', same)).toMatchObject({
      moves: [
        { input: 1, step: 8 },
        { input: 2, step: 22 },
      ],
      settledSteps: 40,
    });
    expect(await box.json('replay', same, '--against', 'gauntlet')).toMatchObject({ verdict: 'identical', runs: 1 });
    expect((await box.run('inputs', same)).stdout.split('\n')[7]).toContain('MoveWest');
  });

  it('does not hide a real divergence after it', async ({ box }) => {
    const id = await writeMisplacedTape(box, inputs.slice(0, 2));
    const result = await box.json('replay', id, '--against', 'gauntlet:mover-order');
    expect(result).toMatchObject({ verdict: 'diverged', steps: 40, firstDivergence: { step: 15 }, moves: [moves[0]] });
  });

  it('stays where it is if it was certain', async ({ box }) => {
    const id = await writeMisplacedTape(box, [{ noted: 7, real: 8 }]);
    expect(await box.json('replay', id, '--against', 'gauntlet')).toMatchObject({
      verdict: 'diverged',
      firstDivergence: { step: 7 },
      moves: [],
    });
  });

  it('makes the verdict inconclusive where it cannot be tried', async ({ box }) => {
    const id = await writeMisplacedTape(box, inputs);
    const server = box.start('gauntlet', '--test-mode', '--port', '0');
    expect(await box.json('replay', id, '--against', `127.0.0.1:${await server.port()}`)).toMatchObject({
      verdict: 'inconclusive',
      exit: 2,
    });
  });
});

const WALK = Array.from({ length: 24 }, (_, tick) =>
  tick % 4 === 2 ? `{"tick":${tick},"action":"MoveEast"}\n` : '\n',
).join('');

it('calls a build that applies inputs a step late diverged, and hints at it', async ({ box }) => {
  box.write('walk.jsonl', WALK.split('\n', 8).join('\n'));
  // A long period leaves a busy machine the time to send each input.
  const [good, late] = [toy('--period 200'), toy('--period 200 --variant late-input')];
  expect(await box.json('replay', 'walk.jsonl', '--against', late, '--good', good)).toMatchObject({
    verdict: 'diverged',
    firstDivergence: { step: 3 },
    hints: [{ cause: 'dropped-input' }],
    inputsBefore: [{ step: 3, inputs: [{ tick: 2, action: 'MoveEast' }] }],
  });
});

it('repeats a run during which it was itself frozen, and blames no build', async ({ box }) => {
  const batches = Array.from({ length: 30 }, (_, index) => [index + 3, batch(index, 'MoveEast')]);
  box.write('walk.jsonl', `\n\n${'{"tick":0,"action":"MoveEast"}\n'.repeat(30)}\n`);
  const { run } = await box.json('replay', 'walk.jsonl', '--against', toy('--lockstep'), '--stall-timeout', '2');
  const sound = await writeTape(box.dir, { snapshots: await payloadsOf(box.dir, run, 'snapshot'), inputs: batches });
  const replaying = box.start('replay', sound, '--against', toy(), '--json');
  // It says this as its first run gets under way.
  await replaying.waitFor(/Cannot step/);
  replaying.child.kill('SIGSTOP');
  setTimeout(() => replaying.child.kill('SIGCONT'), 400);
  const result = JSON.parse((await replaying.finished).stdout);
  expect(result).toMatchObject({ verdict: 'identical', moves: [] });
  expect(result.runs).toBeGreaterThan(1);
});

describe('JSONL', () => {
  it('runs for its lines and one more step, and gives the same inputs back', async ({ box }) => {
    box.write('my walk.jsonl', WALK);
    const { run, ...result } = await box.json('replay', 'my walk.jsonl', '--against', 'gauntlet');
    expect(result).toMatchObject({ verdict: 'recorded', steps: 25, exit: 0, pace: 'step' });
    expect((await box.run('inputs', run)).stdout).toBe(WALK.replace(/^(.*)\n/gm, '[$1]\n'));
  });

  it('gives the same bytes stepped and in real time', async ({ box }) => {
    box.write('walk.jsonl', WALK);
    for (const pace of ['step', 'realtime'])
      await box.json('replay', 'walk.jsonl', '--against', 'gauntlet', '--pace', pace, '--name', pace);
    expect(await box.json('diff', 'step', 'realtime', '--bytes')).toMatchObject({ verdict: 'identical', steps: 25 });
  });

  it('asks with --runs whether a build agrees with itself', async ({ box }) => {
    box.write('walk.jsonl', WALK);
    expect(await box.json('replay', 'walk.jsonl', '--against', 'gauntlet', '--runs', '4')).toMatchObject({
      verdict: 'identical',
      runs: 4,
    });
    expect(await box.json('replay', 'walk.jsonl', '--against', 'gauntlet:tile-order', '--runs', '2')).toMatchObject({
      verdict: 'nondeterministic',
      hints: [{ cause: 'hash-order' }],
    });
  });

  it('blames no build where the --good one is unsound', async ({ box }) => {
    box.write('walk.jsonl', WALK);
    expect(
      await box.json('replay', 'walk.jsonl', '--against', 'gauntlet', '--good', 'gauntlet:tile-order'),
    ).toMatchObject({
      verdict: 'inconclusive',
      reason: expect.stringContaining('does not agree with itself'),
    });
  });
});

it('steps a server that speaks the channel itself, although the shim is loaded too', async ({ box }) => {
  box.write('idle.jsonl', '\n');
  const { run } = await box.json('replay', 'idle.jsonl', '--against', 'gauntlet');
  const silent = await writeTape(box.dir, { snapshots: await payloadsOf(box.dir, run, 'snapshot') });
  const build = GAUNTLET_COMMAND;
  expect(await box.json('replay', silent, '--against', build)).toMatchObject({ verdict: 'identical', pace: 'step' });
});

/** A tape of the toy server in which each of these actions was recorded a step before it took effect. */
async function writeEarlyTape(box, actions) {
  box.write(
    'real.jsonl',
    Array.from({ length: 26 }, (_, line) =>
      actions[line + 1] ? `{"tick":0,"action":"${actions[line + 1]}"}\n` : '\n',
    ).join(''),
  );
  const { run } = await box.json('replay', 'real.jsonl', '--against', toy(), '--pace', 'realtime');
  const inputs = Object.entries(actions).map(([step, action]) => [step - 1, batch(0, action)]);
  const notes = inputs.map(([step], input) => [
    step,
    { type: 'doubt', input, latestStep: step + 1, reason: 'after a stall' },
  ]);
  return writeTape(box.dir, { snapshots: await payloadsOf(box.dir, run, 'snapshot'), inputs, notes });
}

it('moves two inputs together whose effects first show on the same step', async ({ box }) => {
  const id = await writeEarlyTape(box, { 7: 'Pause', 15: 'Pause' });
  expect(await box.json('replay', id, '--against', toy())).toMatchObject({ verdict: 'identical', moves: [{}, {}] });
});

it('moves an input also where the build is nondeterministic later, or in a field that it adds', async ({ box }) => {
  const id = await writeEarlyTape(box, { 7: 'MoveEast' });
  expect(await box.json('replay', id, '--against', toy('--variant random-later'))).toMatchObject({
    verdict: 'nondeterministic',
    firstDivergence: { step: 20 },
  });
  expect(await box.json('replay', id, '--against', toy('--variant timed'), '--ignore-added')).toMatchObject({
    verdict: 'identical',
  });
});

it('stores no move from a wrapper script, behind which the binary may have changed', async ({ box }) => {
  box.write('start', `#!/bin/sh\nexec ${GAUNTLET_COMMAND} "$@"\n`, 0o755);
  box.write('idle.jsonl', '');
  const { server } = await box.json('show', (await box.json('replay', 'idle.jsonl', '--against', './start')).run);
  const id = await writeMisplacedTape(box, [{ noted: 7, real: 8, latest: 8 }], server);
  expect(await box.json('replay', id, '--against', './start')).toMatchObject({
    verdict: 'identical',
    moves: [{ to: 8 }],
  });
  expect(await box.json('show', id)).toMatchObject({ moves: [] });
});
