import { existsSync } from 'node:fs';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect } from 'vitest';
import { SideBySide } from '../../replayer/pool.ts';
import { Reducer } from '../../search/shrink/passes.ts';
import { areAlike } from '../../search/fault.ts';
import { it, soakIt } from '../support/fixtures.ts';

const lineOf = (action, tick) => `${JSON.stringify(action ? [{ tick, action }] : [])}\n`;
const walk = (length, planted) =>
  Array.from({ length }, (_, line) => lineOf(planted[line] ?? ['MoveEast', 'MoveWest'][line % 2], line)).join('');
const actionsIn = (text) =>
  text
    .trimEnd()
    .split('\n')
    .map((line) => JSON.parse(line).map(({ action }) => action));

it('shrinks a crash to the two inputs that it takes', async ({ box }) => {
  box.write('walk.jsonl', walk(60, { 17: 'ToggleStanceUp', 44: 'TeleportToHub' }));
  const result = await box.json('shrink', 'walk.jsonl', '--against', 'gauntlet:teleport-crash', '--out', 'small.jsonl');
  expect(result).toMatchObject({
    exit: 0,
    before: { inputs: 60 },
    after: { inputs: 2, steps: 3 },
    isMinimal: true,
    verified: true,
  });
  expect(actionsIn(box.read('small.jsonl'))).toEqual([['ToggleStanceUp'], ['TeleportToHub']]);
});

it('shrinks a difference between two builds', async ({ box }) => {
  box.write('walk.jsonl', walk(12, { 5: 'Pause', 6: 'ToggleStanceDown' }));
  await box.json(
    'shrink',
    'walk.jsonl',
    '--against',
    'gauntlet:moves-while-paused',
    '--good',
    'gauntlet',
    '--out',
    'small.jsonl',
  );
  expect(actionsIn(box.read('small.jsonl'))).toEqual([['Pause'], [expect.stringMatching(/^Move/)]]);
});

it('shrinks a build that disagrees with itself from the start to no input', async ({ box }) => {
  box.write('walk.jsonl', walk(12, {}));
  expect(
    await box.json('shrink', 'walk.jsonl', '--against', 'gauntlet:tile-order', '--out', 'small.jsonl'),
  ).toMatchObject({
    after: { inputs: 0, steps: 1 },
    verified: true,
    fault: expect.stringContaining('visible_tiles'),
  });
});

it('says so, and writes nothing, where there is no fault', async ({ box }) => {
  box.write('walk.jsonl', walk(5, {}));
  const result = await box.json('shrink', 'walk.jsonl', '--against', 'gauntlet', '--out', 'small.jsonl');
  expect([result.exit, result.error.code, existsSync(box.path('small.jsonl'))]).toEqual([
    2,
    'nothing-to-shrink',
    false,
  ]);
});

soakIt('leaves the best result so far on Ctrl-C', async ({ box }) => {
  box.write('walk.jsonl', walk(300, { 17: 'ToggleStanceUp', 244: 'TeleportToHub' }));
  const running = box.start('shrink', 'walk.jsonl', '--against', 'gauntlet:teleport-crash', '--out', 'small.jsonl');
  await expect.poll(() => existsSync(box.path('small.jsonl')), { timeout: 60_000 }).toBe(true);
  expect(await running.stop()).toMatchObject({
    code: 130,
    stdout: expect.stringMatching(/^interrupted, with the best so far/),
  });
  expect(await box.json('replay', 'small.jsonl', '--against', 'gauntlet:teleport-crash')).toMatchObject({
    verdict: 'crashed',
  });
});

/** Shrinks one input on each of `lines` lines. The fault comes with the second of two, if `showsAt` their lines. */
async function reduced(lines, names, jobs, showsAt) {
  const inputs = Array.from({ length: lines }, (_, line) => ({ line, input: { name: line } }));
  let steps = 0;
  const test = async (candidates) =>
    candidates.map((candidate) => {
      const [armed, fired] = names.map((name) => candidate.inputs.find(({ input }) => input.name === name)?.line);
      steps += candidate.lines;
      return showsAt(armed, fired) ? fired + 1 : undefined;
    });
  const reducer = new Reducer({ inputs, lines }, { test, jobs });
  await reducer.start();
  await reducer.reduce();
  return { kept: reducer.best.inputs.map(({ line, input }) => [line, input.name]), steps };
}

it.for([1, 2, 5])('keeps an idle stretch that the fault needs, with %i at a time', async (jobs) => {
  const { kept } = await reduced(100, [20, 70], jobs, (armed, fired) => fired - armed >= 13);
  expect(kept).toEqual([
    [0, 20],
    [13, 70],
  ]);
});

it.for([3, 2500, 6000])('finds an input on line %i of 10,000 in the steps of under ten whole runs', async (first) => {
  const { kept, steps } = await reduced(10_000, [first, 9999], 1, (armed, fired) => armed < fired);
  expect(kept).toEqual([
    [0, first],
    [1, 9999],
  ]);
  expect(steps).toBeLessThan(100_000);
});

it('does not take a wider fault for the one that it follows', () => {
  const differing = (...subjects) => ({ kind: 'difference', subjects, step: 1, values: [] });
  expect([
    areAlike(differing('hp'), differing('gold', 'hp')),
    areAlike(differing('hp'), differing('hp', 'gold')),
    areAlike(differing('x', 'y'), differing('y', 'x')),
  ]).toEqual([false, true, true]);
});

it('makes runs again, one at a time, where a server died at its start beside another', async () => {
  const [runner, sideBySide] = [{ failuresAtStart: 0 }, new SideBySide(2)];
  let running = 0;
  const results = await sideBySide.all(['a', 'b'], [runner], async (name) => {
    const isLocked = running++ > 0;
    runner.failuresAtStart += Number(isLocked);
    await nextTurn();
    running--;
    return isLocked ? 'locked out' : name;
  });
  expect([results, sideBySide.jobs]).toEqual([['a', 'b'], 1]);
});

it.for([
  [
    'waits for the next ring of a timer',
    (armed, fired) => (armed < fired ? Math.ceil((fired + 1) / 50) * 50 : undefined),
    50,
  ],
  ["needs a timer's phase", (armed, fired) => (armed < fired && fired % 50 === 30 ? fired + 1 : undefined), 81],
])('gives a short script for a fault that %s', async ([, stepOf, most]) => {
  const inputs = Array.from({ length: 1500 }, (_, line) => ({ line, input: { name: line } }));
  const test = async (candidates) =>
    candidates.map((candidate) => {
      const step = stepOf(
        ...[333, 1480].map((name) => candidate.inputs.find(({ input }) => input.name === name)?.line),
      );
      return step <= candidate.lines ? step : undefined;
    });
  const reducer = new Reducer({ inputs, lines: 1500 }, { test, jobs: 1 });
  await reducer.start();
  await reducer.reduce();
  expect([reducer.best.inputs.length, Math.max(most, reducer.best.lines)]).toEqual([2, most]);
});
