import { expect } from 'vitest';
import { MAZE } from '../support/deep-faults.ts';
import { it } from '../support/fixtures.ts';
import { SERVER, SPRINTS, sprintGame } from '../support/sprints.ts';

it('finds its way to a far end of the maze', async ({ box }) => {
  const [build, file] = [`${MAZE} --fault cellar-order`, 'findings/flake-1.jsonl'];
  const running = box.start('hunt', '--against', build, '--seed', '1', '--jobs', '2', '--steps', '60000');
  await running.waitFor(/Found /);
  await running.stop();
  const { verdict, firstDivergence } = await box.json('replay', file, '--against', build, '--runs', '6');
  expect([verdict, firstDivergence.step > 50]).toEqual(['nondeterministic', true]);
});

it('takes the actions of another game from a tape, and from the migrations', async ({ box }) => {
  const { build, edit, record } = sprintGame(box);
  await build();
  await record('play.srtape', 30, [{ Take: { item: 4 } }]);
  edit(8, SPRINTS.reshapedAction, [['let slot =', 'assert!(world.entities[0].y > 6.0, "too far north");\nlet slot =']]);
  await build();
  box.write(
    'sr-tape.yaml',
    'migrations: { to: 8, actions: { MoveNorth: { Move: North } } }\ninvariants: { unique-items: off, nine-items: off }\n',
  );
  const { findings, beyondTapes } = await box.json(
    'hunt',
    'play.srtape',
    '--against',
    SERVER,
    '--seed',
    '1',
    '--steps',
    '4000',
    '--first',
  );
  expect(findings).toMatchObject([
    { kind: 'crashed', description: expect.stringContaining('too far north'), inputs: 5 },
  ]);
  expect([beyondTapes.actions.includes('MoveNorth'), beyondTapes.actions.includes('Take')]).toEqual([true, false]);
});
