// A corpus is recorded once, and then has to follow its game through five sprints.
import { expect } from 'vitest';
import { it } from '../support/fixtures.ts';
import { SERVER, SPRINTS, sprintGame } from '../support/sprints.ts';

const CONFIG = `build: cargo build\nserver: ${SERVER}\n`;
const take = (item) => ({ Take: { item } });

async function recordedGame(box) {
  const game = sprintGame(box);
  await game.build();
  await game.record('tapes/long.srtape', 310, ['MoveNorth', 'MoveEast', 'MoveEast']);
  await game.record('tapes/short.srtape', 60, ['MoveEast', 'MoveNorth']);
  await game.record('tapes/crates.srtape', 70, [take(1), 'MoveNorth', take(2), take(3)]);
  const first = game.commit('first', { 'sr-tape.yaml': CONFIG });
  const suite = (...flags) => box.json('suite', 'tapes', '--against', SERVER, ...flags);
  const sprint = async (version, ...edits) => {
    game.edit(version, ...edits);
    await game.build();
  };
  return { ...game, first, suite, sprint };
}

const kindsOf = ({ changes }) =>
  changes.map(({ path, kind, files, firstTick }) => [path, kind, files.length, firstTick]);

it('keeps its tapes through every change of protocol, and finds the regression behind a rename', async ({ box }) => {
  const { first, git, commit, suite, sprint } = await recordedGame(box);
  const pasteMigration = async () => {
    const { exit, tapes } = await suite();
    const { migration } = tapes[1].result.hints.find((hint) => hint.migration);
    box.write('sr-tape.yaml', box.read('sr-tape.yaml') + migration);
    return [exit, migration];
  };
  const passes = async (...flags) => (await suite(...flags)).tapes.map(({ verdict }) => verdict === 'identical');

  await sprint(8, SPRINTS.newField);
  expect(await pasteMigration()).toEqual([1, 'migrations:\n  - to: 8\n    added: [weather]\n']);
  expect(await suite()).toMatchObject({ exit: 0, changes: [], notes: [] });
  const base = commit('a new field');

  await sprint(9, SPRINTS.renamedField, SPRINTS.regression);
  expect(await pasteMigration()).toEqual([1, '  - to: 9\n    rename: { player_facing: facing }\n']);
  const guilty = commit('a renamed field');
  for (const flags of [[], ['--good', base]])
    expect(kindsOf(await suite(...flags))).toEqual([['entities[entity_id=102].x', 'changed', 1, 296]]);

  await sprint(10, SPRINTS.renamedValue);
  expect(await pasteMigration()).toEqual([1, '  - to: 10\n    values: { player_stance: { Walk: Walking } }\n']);
  commit('a renamed value');
  await sprint(11, SPRINTS.reshapedAction);
  expect((await pasteMigration())[1]).toMatch(/MoveNorth: { Move: North }\n +MoveEast: { Move: East }/);
  expect(await passes()).toEqual([true, false, true]);
  commit('a reshaped action');

  const tape = 'tapes/long.srtape';
  expect(await box.json('bisect', tape, '--good', first, '--bad', 'main')).toMatchObject({ exit: 0, commit: guilty });
  expect(await box.json('why', tape, '--against', SERVER, '--good', first)).toMatchObject({
    cause: 'code-change',
    sites: [{ source: expect.stringContaining('296') }],
  });
  expect(await box.json('shrink', tape, '--against', SERVER, '--good', first, '--out', 'small.jsonl')).toMatchObject({
    exit: 0,
  });
  expect(await box.json('suite', 'small.jsonl', '--against', SERVER, '--good', first)).toMatchObject({ exit: 1 });

  await sprint(undefined, [[' && world.tick != 296', '']], SPRINTS.intended);
  expect(git('diff', '--name-only', first, '--', 'tapes')).toBe('');
  expect(await passes()).toEqual([false, true, true]);
  expect(await suite('--update', '--accept', 'player_inventory[*].name')).toMatchObject({ exit: 0 });
  expect(git('diff', '--name-only', first, '--', 'tapes')).toBe('tapes/crates.srtape');
  expect([await passes(), await passes('--good', base)]).toEqual([
    [true, true, true],
    [true, true, true],
  ]);
});

it('shows a regression apart from a rename when it updates, and refuses dead inputs', async ({ box }) => {
  const { git, commit, suite, sprint } = await recordedGame(box);
  await sprint(8, SPRINTS.newField);
  expect(await suite('--update')).toMatchObject({ exit: 0 });
  commit('a new field');

  await sprint(9, SPRINTS.renamedField, SPRINTS.regression);
  const careful = await suite('--update', '--accept', 'player_facing');
  expect(careful.tapes.map(({ updated, refusal }) => updated || refusal)).toEqual([
    true,
    '--accept does not name this: entities[entity_id=102].x changed',
    true,
  ]);
  git('checkout', '--', 'tapes');
  const { stdout } = await box.run('suite', 'tapes', '--against', SERVER, '--update', '--markdown', '../pr.md');
  expect(stdout).toMatch(
    /^Changes, by kind:\n[\s\S]*player_facing renamed to facing: 3 tapes from tick 1 \(step 0\)\n/,
  );
  expect(stdout).toMatch(/entities\[entity_id=102\].x changed: 1 tape from tick 296 \(step 295\)[\s\S]*\nTape /);
  expect(box.read('../pr.md')).toMatch(/renamed to facing: 3 tapes[\s\S]*1 tape from tick 296/);
  commit('a renamed field');

  await sprint(10, SPRINTS.renamedValue);
  expect(kindsOf(await suite('--update'))).toContainEqual(['player_stance', 'value-renamed', 3, 1]);
  commit('a renamed value');

  await sprint(11, SPRINTS.reshapedAction);
  const dead = await suite('--update');
  expect([dead.exit, git('status', '--porcelain', 'tapes')]).toEqual([1, '']);
  expect(dead.tapes.map(({ deadInputs }) => deadInputs.map(({ action }) => action))).toEqual([
    ['MoveNorth'],
    ['MoveNorth', 'MoveEast'],
    ['MoveEast', 'MoveNorth'],
  ]);
  expect(dead.tapes[0].problems).toEqual([expect.stringContaining('unknown variant `MoveNorth`')]);
});

it('lets nothing through as intended or accepted that nobody has looked at', async ({ box }) => {
  const { git, commit, suite, sprint } = await recordedGame(box);
  const verdicts = async (...flags) => (await suite(...flags)).tapes.map(({ verdict }) => verdict);
  await sprint(8, SPRINTS.newField);
  await box.run('export', 'tapes/short.srtape', '--out', 'tapes/shared.srtape', '--without', 'paths,log');
  git('rm', '--quiet', 'tapes/long.srtape', 'tapes/short.srtape');
  const base = commit('a new field', {
    'sr-tape.yaml': `${CONFIG}migrations: { to: 8, added: weather }\n`,
    'tapes/a.jsonl': '\n\n',
  });
  git('mv', 'tapes/a.jsonl', 'tapes/b.jsonl');
  await sprint(8, [['weather: 3', 'weather: 4']]);
  expect(await verdicts('--good', base)).toEqual(['diverged', 'diverged', 'diverged']);
  await suite('--good', base, '--update');
  expect(await verdicts('--good', base)).toEqual(['diverged', 'identical', 'identical']);
  expect((await box.json('show', 'tapes/shared.srtape')).server.cwd).toBe(null);
  git('rm', '--quiet', '--force', 'tapes/b.jsonl');

  await sprint(9, SPRINTS.renamedValue, [[/player_stance/g, 'stance']]);
  expect((await suite('--update', '--accept', 'stance')).tapes[0].refusal).toContain('value Walk renamed to Walking');
  await sprint(9, [[/Action::MoveEast => .*/, 'Action::MoveEast => {}']]);
  expect((await suite('--update')).tapes[1]).toMatchObject({ updated: false, deadInputs: [{ action: 'MoveEast' }] });
});
