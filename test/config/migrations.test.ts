import { decode, encode } from '@msgpack/msgpack';
import { expect } from 'vitest';
import { SILENT } from '../../base/reporter.ts';
import { openProject } from '../../config/project.ts';
import { toChange } from '../../differ/change.ts';
import { Rules } from '../../differ/rules.ts';
import { diffSnapshots } from '../../differ/snapshot.ts';
import { migrateBatch } from '../../wire/migrations/inputs.ts';
import { hex, it } from '../support/fixtures.ts';
import { batch } from '../support/player.ts';
import { writeTape } from '../support/tapes.ts';

const CHAIN = `migrations:
  - to: 9
    rename: { facing: heading }
    values: { "entities[*].type": { Npc: Person } }
    actions: { Interact.verb: how, Move: Go }
  - to: 8
    rename: { player_facing: facing, "entities[*].kind": type }
    added: [weather]
    removed: [game_time.day_phase]
    actions: { MoveNorth: { Move: North } }
`;

const OLD = {
  version: 7,
  tick: 4,
  player_facing: 'North',
  game_time: { day: 1, day_phase: 'Dawn' },
  entities: [{ entity_id: 5, kind: 'Npc' }],
};
const NEW = {
  version: 9,
  tick: 4,
  heading: 'North',
  game_time: { day: 1 },
  entities: [{ entity_id: 5, type: 'Person' }],
  weather: 3,
};

const profileOf = async (box, text) => (await openProject({ config: box.write('sr-tape.yaml', text) }, SILENT)).profile;

it('compares through a chain in either direction, and still sees a change in a renamed field', async ({ box }) => {
  const criteria = { profile: await profileOf(box, CHAIN), rules: new Rules({}) };
  const changes = (...sides) =>
    diffSnapshots(...sides.map((side) => Buffer.from(encode(side))), criteria).differences.map(toChange);
  expect([changes(OLD, NEW), changes(NEW, OLD)]).toEqual([[], []]);
  expect(changes(OLD, { ...NEW, heading: 'West' })).toEqual([
    { path: 'heading', kind: 'changed', expected: 'North', actual: 'West' },
  ]);
  // Within one version, an added field counts like any other.
  expect(changes(NEW, { ...NEW, weather: 4 })).toMatchObject([{ path: 'weather' }]);
  expect(changes(OLD, { ...NEW, version: 10 })).toMatchObject([{ path: 'version' }]);
});

it('migrates actions both ways, and keeps every byte that no rule touches', async ({ box }) => {
  const profile = await profileOf(box, CHAIN);
  const migrate = (payload, from, to) => migrateBatch(payload, { from, to }, profile);
  const old = batch(3, 'MoveNorth', { Interact: { verb: 'Talk' } }, 'Pause');
  expect(decode(migrate(old, 7, 9)).map(([, action]) => action)).toEqual([
    { Go: 'North' },
    { Interact: { how: 'Talk' } },
    'Pause',
  ]);
  expect(migrate(migrate(old, 7, 9), 9, 7)).toEqual(old);
  expect(migrate(old, 7, 7)).toBe(old);
  // Godot writes tick 256 as an int16.
  expect(migrate(hex('91 92 d10100 a9 4d6f76654e6f727468'), 7, 8)).toEqual(
    hex('91 92 d10100 81 a44d6f7665 a54e6f727468'),
  );
});

it.for([
  ['rename: { a: b.c }', 'must be the new name alone'],
  ['rename: { a: c, b: c }', 'second field to be renamed'],
  ['rename: { "entities[0].a": b }', 'every item'],
  ['added: ["a["]', 'is not a path'],
  ['actions: { MoveNorth: 3 }', 'must be an action'],
  ['renamed: { a: b }', 'Did you mean'],
])('refuses %s, with its line', async ([rule, message], { box }) => {
  await expect(profileOf(box, `migrations:\n  - to: 8\n    ${rule}\n`)).rejects.toThrow(
    new RegExp(`sr-tape.yaml:3.*${message}`, 's'),
  );
});

it('applies in diff and to golden files, and names a rule that matches nothing', async ({ box }) => {
  const [old, recent] = [
    await writeTape(box.dir, { snapshots: [OLD] }),
    await writeTape(box.dir, { snapshots: [NEW] }),
  ];
  box.write('old.json', JSON.stringify(OLD));
  box.write('sr-tape.yaml', CHAIN);
  const results = await Promise.all([box.json('diff', old, recent), box.json('diff', recent, 'old.json')]);
  expect(results).toMatchObject([{ exit: 0, notes: [] }, { exit: 0 }]);
  box.write('sr-tape.yaml', CHAIN.replace('[weather]', '[wether]'));
  expect(await box.json('diff', old, recent)).toMatchObject({
    exit: 1,
    notes: [expect.stringMatching(/sr-tape.yaml:8: added wether matched nothing/)],
  });
});

it('leaves a merged action as it is on the way back, and keeps a whole float a float', async ({ box }) => {
  const rules = 'migrations: { to: 8, actions: { Sneak: Walk, Walk: Walk }, values: { speed: { Fast: 2.0 } } }';
  const profile = await profileOf(box, rules);
  expect(migrateBatch(batch(1, 'Walk'), { from: 8, to: 7 }, profile)).toEqual(batch(1, 'Walk'));
  expect(migrateBatch(batch(1, 'Sneak'), { from: 7, to: 8 }, profile)).toEqual(batch(1, 'Walk'));
  expect(profile.migrations[0].values[0].to).toEqual({ value: 2, bits: 64 });
});

it('holds a checklist in old names to a snapshot in new ones', async ({ box }) => {
  box.write('sr-tape.yaml', CHAIN);
  box.write(
    'list.yaml',
    `items:
  - { check: met, when: { path: player_facing, equals: North } }
  - { check: unmet, when: { path: entities.kind, equals: Npc, absent: true } }
  - { check: unmet too, when: { path: entities.type, not: Npc } }
`,
  );
  const { items } = await box.json('checklist', 'list.yaml', await writeTape(box.dir, { snapshots: [NEW] }));
  expect(items.map(({ ticked }) => ticked !== null)).toEqual([true, false, false]);
});
