// An update must not leave a tape testing less than it did.
import { expect } from 'vitest';
import { it } from '../support/fixtures.ts';
import { SERVER, sprintGame } from '../support/sprints.ts';

/** `Take` is a conversation, which works only while the guard is near. Taking 50 and 60 shows late, and never. */
const TALKS = [
  [
    'let slot =',
    `static FAVOURS: std::sync::atomic::AtomicU32 = std::sync::atomic::AtomicU32::new(0);
if item == 60 && is_near(world) { FAVOURS.fetch_add(1, std::sync::atomic::Ordering::Relaxed); }
if item == 50 && is_near(world) { world.due = world.tick + 12; }
if item >= 50 || !is_near(world) { return; }
$&`,
  ],
  [/^ *tick: u64,\n(?= *player)/m, '$&#[serde(skip)]\ndue: u64,\n'],
  ['tick: 1,', '$& due: 0,'],
  [
    'if world.tick % 8 == 0 {',
    'if world.tick == world.due { world.player_facing = "Up"; }\nif world.tick == 83 { world.entities[1].y += 0.0; }\n$&',
  ],
  [/$/, 'fn is_near(world: &Snapshot) -> bool { world.entities[1].x % 4.0 < 2.0 }\n'],
];
const GUARD_MOVES = [['x: 0.5, y: 9.5', 'x: if entity_id == 1 { 0.5 } else { 1.5 }, y: 9.5']];

/** The guard is near on steps 0 to 15, 32 to 47 and 64 to 79, and after the change eight steps sooner. */
async function gameWith(box, items) {
  const game = sprintGame(box);
  game.edit(undefined, TALKS);
  await game.build();
  const lineOf = (step) =>
    items[step]
      ? `{"tick":0,"action":{"Take":{"item":${items[step]}}}}`
      : step === 1
        ? '{"tick":0,"action":"MoveNorth"}'
        : '';
  box.write('../talks.jsonl', Array.from({ length: 90 }, (_, line) => `${lineOf(line + 1)}\n`).join(''));
  await box.run('replay', '../talks.jsonl', '--against', SERVER, '--name', 'talks');
  await box.run('export', 'talks', '--out', 'tapes/talks.srtape');
  const update = async (...flags) =>
    (await box.json('suite', 'tapes', '--against', SERVER, '--update', ...flags)).tapes[0];
  return { ...game, update };
}

it('names the inputs that now miss, also late and hidden ones, and needs consent', async ({ box }) => {
  const { edit, build, commit, git, update } = await gameWith(box, {
    4: 1,
    12: 2,
    20: 3,
    36: 4,
    43: 50,
    45: 5,
    52: 50,
    75: 60,
  });
  commit('talks', { 'sr-tape.yaml': `build: cargo build\nserver: ${SERVER}\n` });
  edit(undefined, GUARD_MOVES);
  await build();
  const deadInputs = [{ action: 'Take', count: 8, lostSteps: [12, 43, 45, 75] }];
  expect(await update()).toMatchObject({
    updated: false,
    deadInputs,
    problems: [expect.stringContaining('4 of 8 Take, on steps 12, 43, 45, 75')],
    refusal: expect.stringContaining('--accept-dead-inputs'),
  });
  expect(git('status', '--porcelain', 'tapes')).toBe('');
  expect(await update('--accept-dead-inputs')).toMatchObject({
    updated: true,
    deadInputs,
    notes: [expect.stringContaining('4 of 8')],
  });
});

it('goes by the tape where the old build cannot be had, and says what that leaves open', async ({ box }) => {
  const { edit, build, update } = await gameWith(box, { 4: 1, 12: 2, 20: 3, 43: 50 });
  edit(undefined, GUARD_MOVES);
  await build();
  expect(await update()).toMatchObject({
    updated: false,
    deadInputs: [{ lostSteps: [12] }],
    notes: [expect.stringMatching(/^2 inputs have no effect.*--good/)],
  });
});

it('updates a tape with an action that never did anything, three steps before an intended change', async ({ box }) => {
  const { edit, build, update } = await gameWith(box, { 79: 70 });
  edit(undefined, [['y += 0.0', 'y += 1.0']]);
  await build();
  const before = box.read('tapes/talks.srtape');
  expect(await update()).toMatchObject({ updated: true, deadInputs: [] });
  expect(box.read('tapes/talks.srtape')).not.toBe(before);
});
