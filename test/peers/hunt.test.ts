import { expect } from 'vitest';
import { MAZE } from '../support/deep-faults.ts';
import { it } from '../support/fixtures.ts';
import { SERVER, SPRINTS, sprintGame } from '../support/sprints.ts';
import { manorIn } from '../support/village.ts';

it('finds its way to a far end of the maze', async ({ box }) => {
  const [build, file] = [`${MAZE} --fault cellar-order`, 'findings/flake-1.jsonl'];
  const running = box.start('hunt', '--against', build, '--seed', '1', '--jobs', '2', '--steps', '60000', '--no-world');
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

it('climbs through stages that no snapshot shows, takes the stairs, and names no room of the Gauntlet', async ({
  box,
}) => {
  const manor = await manorIn(box);
  const hunt = (faults, steps, ...flags) => [
    'hunt',
    '--against',
    `${manor} --fault ${faults}`,
    '--seed',
    '4',
    '--jobs',
    '2',
    '--steps',
    steps,
    '--json',
    ...flags,
  ];
  const running = box.start(...hunt('levers,seance,attic', '200000'));
  await running.waitFor(/^(?=.*: levers)(?=.*: seance)(?=.*: attic)/s);
  expect(JSON.parse((await running.stop()).stdout)).toMatchObject({
    follows: { world: true, coverage: true },
    reached: { rooms: [], actions: expect.arrayContaining(['UseStairs']) },
  });
  const [first, second] = await Promise.all(['a', 'b'].map((keep) => box.run(...hunt('none', '3000', '--keep', keep))));
  expect([first.code, first.stdout.replaceAll('"a/', '"b/'), box.read('a/reach-1.jsonl')]).toEqual([
    0,
    second.stdout,
    box.read('b/reach-1.jsonl'),
  ]);
});
