import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { noteOf } from '../../store/note.ts';
import { it } from '../support/fixtures.ts';
import { appliedSteps, RUST_CRATE, RUST_PEER } from '../support/peers.ts';
import { atRandomMoments, play, seeded } from '../support/player.ts';
import { recordsOf } from '../support/tapes.ts';

const walk = (lines) =>
  Array.from({ length: lines }, (_, tick) => `{"tick":${tick},"action":"Move${tick % 3 ? 'East' : 'South'}"}\n`).join(
    '',
  );

it.for([
  ['directly', RUST_PEER],
  ['with Nagle on', `${RUST_PEER} --nagle`],
  ['at a fixed rate', `${RUST_PEER} --loop runner`],
  ['at a fixed rate, too slow ever to sleep', `${RUST_PEER} --loop runner --update-us 51000`],
  ['reading one frame an update', `${RUST_PEER} --one-frame`],
  ['through its own end of the channel', `env -u LD_PRELOAD ${RUST_PEER} --speaks-channel`],
  ['through its own end of the channel, with the shim loaded too', `${RUST_PEER} --speaks-channel`],
  [
    'through its own end of the channel, with a reader thread',
    `env -u LD_PRELOAD ${RUST_PEER} --speaks-channel --reader-thread`,
  ],
])('steps the Rust server %s, with every input on its step', async ([, build], { box }) => {
  box.write('walk.jsonl', walk(60));
  const { run, ...result } = await box.json('replay', 'walk.jsonl', '--against', build, '--pace', 'step');
  expect(result).toMatchObject({ verdict: 'recorded', pace: 'step', steps: 61 });
  const log = (await box.run('show', run, '--log')).stdout;
  expect(appliedSteps(log)).toEqual(Array.from({ length: 60 }, (_, line) => line + 1));
  expect(log).toContain('nodelay is true');
});

it('gives the same bytes stepped and in real time', async ({ box }) => {
  box.write('walk.jsonl', walk(60));
  for (const pace of ['step', 'realtime'])
    await box.json('replay', 'walk.jsonl', '--against', RUST_PEER, '--pace', pace, '--name', pace);
  expect(await box.json('diff', 'step', 'realtime', '--bytes')).toMatchObject({ verdict: 'identical', steps: 61 });
});

it('runs in real time, and says why, without a C compiler or with a static binary', async ({ box }) => {
  box.write('walk.jsonl', walk(5));
  const replay = async (build) => {
    const { stdout, stderr } = await box.run('replay', 'walk.jsonl', '--against', build, '--json');
    return [JSON.parse(stdout).pace, stderr];
  };
  rmSync(box.shimCache);
  box.env.CC = 'no-such-compiler';
  expect(await replay(RUST_PEER)).toEqual(['realtime', expect.stringContaining('no C compiler')]);
  box.env.CC = undefined;
  // Without the variable, the shim is as far from the server as from a static one.
  expect(await replay(`env -u LD_PRELOAD ${RUST_PEER}`)).toEqual([
    'realtime',
    expect.stringContaining('static binary'),
  ]);
  expect(await replay(RUST_PEER)).toEqual(['step', '']);
});

it('tells a late input from a hash order', async ({ box }) => {
  await box.record(['--server', RUST_PEER], (port) =>
    play(port, { steps: 40, onStep: atRandomMoments(seeded(1), 50) }),
  );
  const replay = (fault) => box.json('replay', 'latest', '--against', `${RUST_PEER} --fault ${fault}`);
  expect(await replay('late-input')).toMatchObject({ verdict: 'diverged', hints: [{ cause: 'dropped-input' }] });
  expect(await replay('hash-set')).toMatchObject({ verdict: 'nondeterministic', hints: [{ cause: 'hash-order' }] });
});

it('goes back to real time for a game that reads a clock which the step channel leaves real', async ({ box }) => {
  const build = `env -u LD_PRELOAD ${RUST_PEER} --speaks-channel --movement days --update-us 0`;
  await box.record(['--server', build], (port) => play(port, { steps: 40 }));
  expect(await box.json('replay', 'latest', '--against', build)).toMatchObject({
    verdict: 'identical',
    pace: 'realtime',
  });
});

it.for(['window', 'hold', 'off'])(
  'under --gate %s, doubts every input that it put on the wrong step, and replays',
  async (gate, { box }) => {
    const build = `${RUST_PEER} --update-us 20000 --loop runner --nagle`;
    const { id, steps } = await box.record(['--server', build, '--no-shim', '--gate', gate], (port) =>
      play(port, { steps: 50, onStep: atRandomMoments(seeded(2), 50) }),
    );
    const records = await recordsOf(box.dir, id);
    const truth = appliedSteps((await box.run('show', id, '--log')).stdout);
    const doubted = new Set(records.map((record) => noteOf(record)?.input));
    const inputs = records.filter(({ kind, step }) => kind === 'input' && step < steps);
    expect(inputs.length).toBeGreaterThan(15);
    expect(inputs.filter(({ step }, index) => step !== truth[index] && !doubted.has(index))).toEqual([]);
    expect(await box.json('replay', id, '--against', `${RUST_PEER} --update-us 0`)).toMatchObject({
      verdict: 'identical',
    });
  },
);

it('compares positional snapshots, and names their fields from a profile', async ({ box }) => {
  const fields =
    'version, tick, game_time, player_facing, player_stance, player_inventory, entities, visible_tiles, nearby_interactions, current_monologue, pending_recognitions';
  const replay = () =>
    box.json(
      'replay',
      'walk.jsonl',
      '--good',
      `${RUST_PEER} --positional`,
      '--against',
      `${RUST_PEER} --positional --fault guard-jumps`,
    );
  box.write('walk.jsonl', walk(40));
  expect((await replay()).firstDivergence).toMatchObject({ step: 37, tick: null, changes: [{ path: '[6][1][1]' }] });
  box.write(
    'sr-tape.yaml',
    `profile:\n  types:\n    ObserverSnapshot: { fields: [${fields}] }\n    VisibleEntity: { fields: [entity_id, x, y, z, kind, visibility, relationship, observation] }\n`,
  );
  expect((await replay()).firstDivergence).toMatchObject({
    tick: 37,
    changes: [{ path: 'entities[entity_id=102].x' }],
  });
});

it('shows in the docs the Rust that the peer steps with', () => {
  const source = readFileSync(join(RUST_CRATE, 'src', 'bridge', 'stepper.rs'), 'utf8');
  expect(readFileSync(join(RUST_CRATE, '..', '..', '..', 'docs', 'stepping.md'), 'utf8')).toContain(source);
});
