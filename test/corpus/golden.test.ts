import { cpSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect } from 'vitest';
import { PACKAGE_ROOT } from '../../base/package.ts';
import { readGolden } from '../../corpus/golden/file.ts';
import { GAUNTLET_ROOMS } from '../../wire/game-types.ts';
import { buildProfile } from '../../wire/profile.ts';
import { formatSnapshotText } from '../../wire/snapshot-text.ts';
import { it, toy } from '../support/fixtures.ts';
import { meddlingBuild } from '../support/meddler.ts';
import { repositoryIn } from '../support/repository.ts';

const OURS = ['--config', join(PACKAGE_ROOT, 'sr-tape.yaml')];

it('has golden files for every room, which the Gauntlet matches', async ({ box }) => {
  const { scenarios, exit } = await box.json('golden', 'diff', ...OURS);
  const profile = buildProfile();
  const roomIn = async ({ files }) =>
    /Room: (.*)/.exec(formatSnapshotText((await readGolden(box.path(files[0].file), profile)).snapshot, profile))[1];
  expect([exit, await Promise.all(scenarios.map(roomIn))]).toEqual([
    0,
    Object.values(GAUNTLET_ROOMS).map(({ name }) => name),
  ]);
});

it.for([
  ['entity-order', 'hub', 0, /entities: .* <- ORDER/],
  ['mover-order', 'hub', 100, /<- POSITION/],
  ['patrol-rest', 'hub', 100, /<- POSITION/],
  ['lost-monologue', 'dialogue_room', 10, /current_monologue/],
  ['moves-while-paused', 'pause_chamber', 13, /<- POSITION[\s\S]*<- VISIBILITY[\s\S]*(ADDED|REMOVED): visible_tiles/],
])('catches %s in %s at tick %d', async ([fault, scenario, tick, label], { box }) => {
  const { code, stdout } = await box.run(
    'golden',
    'diff',
    scenario,
    '--against',
    `gauntlet:${fault}`,
    '--all',
    ...OURS,
  );
  expect([code, /Mismatch: (\w+)/.exec(stdout)[1], stdout]).toEqual([
    1,
    `${scenario}_tick_${tick}`,
    expect.stringMatching(label),
  ]);
});

it('says when the tolerance for positions hid something, and can do without it', async ({ box }) => {
  const flags = ['golden', 'diff', 'crowd_plaza', '--against', 'gauntlet:float-drift', ...OURS];
  expect(await box.run(...flags)).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/entities\[\*\].x=0.01 hid \d+ changes/),
  });
  expect((await box.run(...flags, '--tolerance', 'entities=0')).code).toBe(1);
});

it('writes only on update, shows what that changed, and refuses in CI or from an unsound build', async ({ box }) => {
  const golden = (mode, build) => box.run('golden', mode, '--against', build);
  expect(await golden('diff', 'gauntlet')).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('not found: golden/gauntlet_tick_0.json'),
  });
  expect((await golden('update', 'gauntlet:tile-order')).code).toBe(1);
  expect(readdirSync(box.dir)).toEqual([]);
  await golden('update', 'gauntlet');
  expect(readdirSync(box.path('golden')).sort()).toEqual(
    [0, 10, 100].map((tick) => `gauntlet_tick_${tick}.json`).sort(),
  );
  const before = box.read('golden/gauntlet_tick_100.json');
  expect(before).toMatch(/^{\n {2}"current_monologue": null,\n {2}"entities": \[/);
  box.env.CI = 'true';
  expect([
    (await golden('diff', 'gauntlet:patrol-rest')).code,
    (await golden('update', 'gauntlet:patrol-rest')).code,
  ]).toEqual([1, 2]);
  expect(box.read('golden/gauntlet_tick_100.json')).toBe(before);
  box.env.CI = undefined;
  expect((await golden('update', 'gauntlet:patrol-rest')).stdout).toMatch(
    /^Rewrote golden\/gauntlet_tick_100.json\n.*POSITION[\s\S]*1 of 3 golden files written/,
  );
});

it('names the files of a renamed scenario, and of a tick that is not wanted', async ({ box }) => {
  box.write('sr-tape.yaml', 'golden:\n  against: gauntlet\n  scenarios:\n    hall: { ticks: 1 }\n');
  for (const name of ['hub_tick_1', 'hall_tick_2', 'notes']) box.write(`golden/${name}.json`, '{}');
  expect((await box.run('golden', 'update')).stdout.match(/(?<=No scenario makes )\S+json/g)).toEqual([
    'golden/hall_tick_2.json',
    'golden/hub_tick_1.json',
  ]);
});

it('takes a tape as a scenario, and makes a tick that never comes an error', async ({ box }) => {
  cpSync(join(PACKAGE_ROOT, 'fixtures', 'tapes', 'v1', 'sealed.srtape'), box.path('walk.srtape'));
  box.write('pause.jsonl', '\n{"tick":1,"action":"Pause"}\n');
  box.write(
    'sr-tape.yaml',
    'golden:\n  against: gauntlet\n  scenarios:\n    walk: { inputs: walk.srtape, ticks: 3 }\n    stuck: { inputs: pause.jsonl, ticks: [5] }\n',
  );
  expect(await box.run('golden', 'update')).toMatchObject({
    code: 2,
    stdout: expect.stringContaining('stuck has no snapshot with tick 5. Its ticks go from 0 to 1.'),
  });
  expect(JSON.parse(box.read('golden/walk_tick_3.json'))).toMatchObject({ tick: 3, player_facing: 'West' });
});

describe('smoke', () => {
  const failuresOf = async (box, ...args) => {
    const { checks, exit } = await box.json('smoke', ...args);
    return [exit, ...checks.flatMap(({ name, problem }) => (problem ? [name] : []))];
  };
  const NO_PLAYER = 'it has a player at a positive position';

  it.for([
    ['gauntlet', [0]],
    ['gauntlet:no-snapshot', [1, 'sends a snapshot']],
    [toy('--lockstep'), [1, NO_PLAYER, 'sends 10 more while the client is silent']],
    [toy('--variant brittle'), [1, NO_PLAYER, 'exits cleanly after the disconnect']],
    [toy('--variant mute'), [1, 'prints LISTENING:{port}']],
  ])('of %s fails just what it should', async ([build, expected], { box }) => {
    expect(await failuresOf(box, build)).toEqual(expected);
  });

  it('catches a stale protocol version', async ({ box }) => {
    box.write('sr-tape.yaml', 'profile:\n  version: 8\n');
    expect(await failuresOf(box, 'gauntlet')).toEqual([1, 'its version is 8']);
  });
});

it.for(['replaced', 'made'])('does not update a golden file that was %s while it ran', async (how, { box }) => {
  box.write('sr-tape.yaml', 'golden:\n  scenarios:\n    hall: { ticks: [1, 2] }\n');
  if (how === 'replaced') box.write('golden/hall_tick_2.json', '{"tick": 2}');
  box.write('golden/newer', '{"tick": 2, "mine": true}');
  const build = meddlingBuild(box, 'mover-order', 'golden/newer', 'golden/hall_tick_2.json');
  expect(await box.run('golden', 'update', '--against', build)).toMatchObject({
    code: 2,
    stdout: expect.stringContaining('hall_tick_2.json changed while'),
  });
  expect([readdirSync(box.path('golden')), box.read('golden/hall_tick_2.json')]).toEqual([
    ['hall_tick_2.json'],
    '{"tick": 2, "mine": true}',
  ]);
});

it('keeps the old content of a rewritten golden file that git does not hold', async ({ box }) => {
  repositoryIn(box).commit('golden', {
    'sr-tape.yaml': 'golden:\n  against: gauntlet\n  scenarios:\n    hall: { ticks: [1, 2, 3] }\n',
    'golden/hall_tick_1.json': '{}',
    'golden/hall_tick_2.json': '{}',
  });
  box.write('golden/hall_tick_2.json', '{"mine": 2}');
  const { files } = (await box.json('golden', 'update')).scenarios[0];
  expect(files.map(({ kept }) => kept && box.read(kept))).toEqual([null, '{"mine": 2}', null]);
  box.write('golden/hall_tick_3.json', 'conflict');
  box.write('blocked/replaced', 'a file');
  expect([(await box.run('golden', 'update', '--store', 'blocked')).code, box.read('golden/hall_tick_3.json')]).toEqual(
    [2, 'conflict'],
  );
  expect(box.read(/old one is kept as (\S+)/.exec((await box.run('golden', 'update')).stdout)[1])).toBe('conflict');
});
