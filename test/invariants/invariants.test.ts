import { encode } from '@msgpack/msgpack';
import { expect } from 'vitest';
import { SILENT } from '../../base/reporter.ts';
import { invariantsOf } from '../../config/invariants.ts';
import { openProject } from '../../config/project.ts';
import { BUILT_IN } from '../../invariants/built-in.ts';
import { checkTape, InvariantChecker } from '../../invariants/checker.ts';
import { buildProfile } from '../../wire/profile.ts';
import { GameView } from '../../wire/view.ts';
import { it } from '../support/fixtures.ts';
import { batch, play } from '../support/player.ts';
import { storeIn, writeTape } from '../support/tapes.ts';

const PLAYER = { entity_id: 1, kind: 'Player', x: 2.5, y: -0.5, z: 0 };
const SOUND = {
  version: 7,
  tick: 5,
  game_time: { tick_rate: 'Paused' },
  player_inventory: [{ item_id: 4, slot: 0 }],
  entities: [PLAYER, { entity_id: 9, kind: 'Npc', x: 1.5, y: 1.5 }],
  visible_tiles: [
    { x: 2, y: 0, z: 0, tile_kind: 'Wall' },
    { x: 2, y: -1, z: 1, tile_kind: 'Wall' },
  ],
  nearby_interactions: [{ entity_id: 9 }],
  pending_recognitions: [{ entity_id: 9, remaining_ticks: 8, total_delay_ticks: 8 }],
};

async function brokenBy(box, config, changes, ...actions) {
  const project = await openProject({ config: box.write('sr-tape.yaml', config) }, SILENT);
  const checker = new InvariantChecker(invariantsOf(project), project.profile);
  checker.snapshot(0, new GameView(Buffer.from(encode(SOUND)), project.profile));
  checker.input(batch(5, ...actions));
  checker.snapshot(
    1,
    new GameView(Buffer.from(encode({ ...SOUND, ...changes }, { ignoreUndefined: true })), project.profile),
  );
  return checker.breaches.map(({ invariant, step }) => `${invariant} ${step}`);
}

const MOVED = { entities: [{ ...PLAYER, x: 3.5 }, SOUND.entities[1]] };

it.for(
  Object.entries({
    'unique-ids': { entities: [...SOUND.entities, { entity_id: 9 }] },
    'unique-slots': { player_inventory: [{ slot: 1 }, { slot: 1 }] },
    'unique-items': { player_inventory: [{ item_id: 1 }, { item_id: 1 }] },
    'nine-items': { player_inventory: Array.from({ length: 10 }, (_, slot) => ({ slot })) },
    'one-player': { entities: [...SOUND.entities, { kind: 'Player', entity_id: 2 }] },
    'no-nan': { weather: [{ wind: Number.NaN }] },
    'tick-goes-on': { tick: 4 },
    'off-walls': { visible_tiles: [{ x: 2, y: -1, z: 0, tile_kind: 'Wall' }] },
    'still-while-paused': MOVED,
    'targets-exist': { nearby_interactions: [{ entity_id: 10 }] },
    'recognition-counts-down': { pending_recognitions: [{ remaining_ticks: 9, total_delay_ticks: 8 }] },
  }),
)('breaks %s alone, unless it is switched off', async ([name, changes], { box }) => {
  expect(await brokenBy(box, '', changes, 'MoveEast')).toEqual([`${name} 1`]);
  expect(await brokenBy(box, `invariants:\n  ${name}: off\n`, changes, 'MoveEast')).toEqual([]);
});

it('does not apply one whose fields are absent, and follows renamed fields', async ({ box }) => {
  expect(await brokenBy(box, '', { entities: undefined, tick: undefined })).toEqual([]);
  expect(await brokenBy(box, '', MOVED, 'Unpause', 'MoveEast', 'Pause')).toEqual([]);
  const config =
    'migrations: { to: 8, rename: { visible_tiles: tiles }, values: { visible_tiles.tile_kind: { Wall: Rock } } }';
  const renamed = { version: 8, visible_tiles: undefined, tiles: [{ x: 2, y: -1, z: 0, tile_kind: 'Rock' }] };
  expect(await brokenBy(box, config, renamed)).toEqual(['off-walls 1']);
});

it("works out a user's own over both snapshots and the inputs", async ({ box }) => {
  const config = `invariants:
  still-while-paused: false
  needs-a-move: player.x == playerBefore.x || "MoveEast" in inputs
  other-game: now.fuel\u00a0> 0
`;
  expect([await brokenBy(box, config, MOVED, 'MoveEast'), await brokenBy(box, config, MOVED)]).toEqual([
    [],
    ['needs-a-move 1'],
  ]);
});

it.for([
  ['a: now.tick >', 'is wrong'],
  ['a: snapshot.tick > 1', 'Unknown variable: snapshot'],
  ['a: 1 + 1', 'must give true or false'],
  ['a: now.game_time > 1', 'cannot be worked out at tick 5'],
  ['of-walls: false', 'Did you mean'],
])('refuses "%s", with its line', async ([line, message], { box }) => {
  await expect(brokenBy(box, `\ninvariants:\n  ${line}\n`, {})).rejects.toThrow(
    new RegExp(`sr-tape.yaml:3: .*${message}`),
  );
});

it('warns while recording, and fails lint, replay and suite when they are asked', async ({ box }) => {
  const build = 'gauntlet:moves-while-paused';
  const actionAt = (step) => (step === 1 ? 'Pause' : ['MoveWest', 'MoveEast'][step % 2]);
  const recorder = box.start('record', '--listen', '0', '--once', '--server', build, '--out', 'a.srtape');
  // A busy recorder leaves snapshots unchecked, so play goes on until it warns.
  const onStep = (step, send) => step > 0 && send(batch(step, actionAt(step)));
  await Promise.race([play(await recorder.port(), { steps: 2400, onStep }), recorder.waitFor(/Broken invariant/)]);
  const { stderr } = await recorder.stop();
  expect(stderr).toMatch(/^Broken invariant still-while-paused at .*: the player moved from/m);
  box.write('sr-tape.yaml', 'invariants:\n  typo: now.tik > 0\n  deep: now.tick == 0 || now.game_time.dya > 0\n');
  const [lint, replay, suite, unasked] = await Promise.all([
    box.json('lint', 'a.srtape', '--invariants'),
    box.json('replay', 'a.srtape', '--against', build, '--invariants'),
    box.json('suite', 'a.srtape', '--against', build, '--invariants'),
    box.json('lint', 'a.srtape'),
  ]);
  const broken = { brokenInvariants: [{ invariant: 'still-while-paused' }] };
  expect([lint, replay, suite, unasked]).toMatchObject([
    { exit: 1, ...broken },
    {
      exit: 1,
      ...broken,
      notes: expect.arrayContaining([expect.stringMatching(/:2: the invariant typo never applied/)]),
    },
    {
      exit: 1,
      tapes: [{ result: broken }],
      notes: [expect.stringContaining('typo never'), expect.stringContaining('deep names dya')],
    },
    { exit: 0, brokenInvariants: null },
  ]);
});

it.for(['!has(now.guard)', '! has(now.guard)', '!!has(now.guard)', '!(now.a && now.b)', '!now.a.exists(b, b > 1)'])(
  'refuses the unquoted %s, which YAML takes for a tag',
  async (expression, { box }) => {
    await expect(brokenBy(box, `\ninvariants:\n  x: ${expression}\n`, {})).rejects.toThrow(
      /sr-tape.yaml:3: .* in quotes/,
    );
    expect(await brokenBy(box, 'invariants:\n  x: !!str "!has(now.guard)"\n', { guard: 1 })).toEqual(['x 1']);
  },
);

it("refuses a tag in the config and in a checklist, and not in the game's content", async ({ box }) => {
  box.write('tagged.yaml', 'invariants:\n  x: !has(now.guard)\n');
  box.write('list.yaml', 'items:\n  - check: x\n    when: { path: player_stance, equals: !Sprint }\n');
  box.write('content/thing.yaml', 'effect: !Heal { amount: 3 }\n');
  const [config, checklist, content] = await Promise.all([
    box.run('list', '--config', 'tagged.yaml'),
    box.run('checklist', 'list.yaml'),
    box.json('content', 'content'),
  ]);
  expect([config, checklist]).toMatchObject([
    { code: 2, stderr: expect.stringMatching(/tagged.yaml:2: .*!has\(now.guard\).* in quotes/) },
    { code: 2, stderr: expect.stringMatching(/list.yaml:3: .* in quotes/) },
  ]);
  expect(content.problems.filter(({ check }) => check === 'yaml')).toEqual([]);
});

it('takes a float32 for the number that reports print, in invariants, checklists and tolerances', async ({ box }) => {
  const tapeOf = (snapshot) =>
    writeTape(box.dir, { snapshots: [encode(snapshot, { forceFloat32: true, forceIntegerToFloat: true })] });
  const [id, other] = [
    await tapeOf({ risk: 0.1, luck: 0.7, far: 2 ** 30 }),
    await tapeOf({ risk: 0.2, luck: 0.8, far: 2 ** 30 }),
  ];
  box.write(
    'sr-tape.yaml',
    `invariants:
  at-most: now.risk <= 0.1 && now.risk == 0.1 && now.luck >= 0.7 && now.far == 1073741824.0
  below: now.risk < 0.1
  above: now.luck > 0.7
`,
  );
  const whens = ['risk, atMost: 0.1', 'luck, atLeast: 0.7', 'risk, atMost: 0.09999999', 'luck, atLeast: 0.7000001'];
  box.write('list.yaml', `items:\n${whens.map((when) => `  - { check: x, when: { path: ${when} } }\n`).join('')}`);
  const [lint, checklist, ...diffs] = await Promise.all([
    box.json('lint', id, '--invariants'),
    box.json('checklist', 'list.yaml', id),
    ...['0.1', '0.09999999'].map((amount) => box.run('diff', id, other, '--tolerance', amount)),
  ]);
  expect([
    lint.brokenInvariants.map(({ invariant }) => invariant),
    checklist.items.map(({ ticked }) => ticked !== null),
    diffs.map(({ code }) => code),
  ]).toEqual([
    ['below', 'above'],
    [true, true, false, false],
    [0, 1],
  ]);
});

// In `rates`, P is a paused step. The player is somewhere else from `movedAt` on.
it.for([
  ['straight after Pause', { rates: 'FPP', sent: { 1: ['Pause'], 2: ['MoveEast'] }, movedAt: 2 }, [2]],
  [
    'after a pause by its rate',
    { rates: 'FPP', sent: { 1: [{ SetTickRate: 'Paused' }], 2: ['MoveEast'] }, movedAt: 2 },
    [2],
  ],
  [
    'after a short spell of play',
    { rates: 'PFPP', sent: { 1: ['Unpause'], 2: ['Pause'], 3: ['MoveEast'] }, movedAt: 3 },
    [3],
  ],
  ['with a second Pause', { rates: 'PP', sent: { 1: ['Pause', 'MoveEast'] }, movedAt: 1 }, [1]],
  ['by a late teleport', { rates: 'FPP', sent: { 1: ['Pause', 'TeleportToHub'] }, movedAt: 2 }, []],
  ['in a late spell of play', { rates: 'FPP', sent: { 1: ['Pause', 'Unpause', 'MoveEast', 'Pause'] }, movedAt: 2 }, []],
  [
    'by an uncertain input',
    { rates: 'PPPPPPP', sent: { 1: ['Unpause', 'MoveEast', 'Pause'] }, movedAt: 6, latestStep: 6 },
    [],
  ],
  [
    'past an uncertain input',
    { rates: 'PPPPPPP', sent: { 1: ['Unpause', 'MoveEast', 'Pause'] }, movedAt: 6, latestStep: 5 },
    [6],
  ],
])('judges a move while paused %s', async ([, { rates, sent, movedAt, latestStep }, steps], { box }) => {
  const id = await writeTape(box.dir, {
    snapshots: [...rates].map((rate, step) => ({
      game_time: { tick_rate: rate === 'P' ? 'Paused' : 'Full' },
      entities: [{ ...PLAYER, x: step < movedAt ? 2.5 : 3.5 }],
    })),
    inputs: Object.entries(sent).map(([step, actions]) => [Number(step), batch(0, ...actions)]),
    notes: latestStep ? [[2, { type: 'doubt', input: 0, latestStep, reason: 'late' }]] : [],
  });
  await using tape = await storeIn(box.dir).open(id);
  const { breaches } = await checkTape(tape, { invariants: BUILT_IN, profile: buildProfile(), reporter: SILENT });
  expect(breaches).toMatchObject(steps.map((step) => ({ invariant: 'still-while-paused', step })));
});
