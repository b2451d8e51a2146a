// The reducer and its passes, on scripted runs.
import { expect, it } from 'vitest';
import { minimize } from '../../search/minimize.ts';
import { firstLines, keyOfLines, passesFor } from '../../search/shrink/passes.ts';

const lowering =
  (by) =>
  ({ best, adopt }) =>
    adopt(best - by);
const atLeast = (least, tried = []) => ({
  keyOf: String,
  test: async (numbers) => {
    tried.push(...numbers);
    return numbers.map((number) => (number >= least ? number : undefined));
  },
});

it('makes its passes until a whole round finds nothing, and tries no failure twice', async () => {
  const [tried, better] = [[], []];
  const predicate = { ...atLeast(13, tried), onBetter: async (best) => void better.push(best) };
  expect(await minimize(25, [lowering(10), lowering(1), lowering(1)], predicate)).toBe(13);
  expect([tried, better]).toEqual([
    [15, 14, 13, 3, 12],
    [15, 14, 13],
  ]);
});

it('takes the first of a batch that passes, and says where it stood', async () => {
  const positions = [];
  const pass = async ({ round, adoptFirst }) => positions.push(await adoptFirst(round === 0 ? [1, 2] : [1, 7, 5]));
  expect(await minimize(9, [({ round, adopt }) => round === 0 && adopt(8), pass], { ...atLeast(5) })).toBe(7);
  expect(positions).toEqual([undefined, 1, 1]);
});

/** Shrinks one input on each of `count` lines. `stepOf` gets the lines of two of them, and gives the fault's step. */
async function reduced(count, ids, jobs, stepOf) {
  const start = { count, inputs: Array.from({ length: count }, (_, line) => ({ line, id: line })) };
  let steps = 0;
  const test = async (candidates) =>
    candidates.map((lines) => {
      const step = stepOf(...ids.map((wanted) => lines.inputs.find(({ id }) => id === wanted)?.line));
      steps += lines.count;
      return step && step <= lines.count ? firstLines(lines, step) : undefined;
    });
  const best = await minimize((await test([start]))[0], passesFor(jobs), { test, keyOf: keyOfLines });
  return { kept: best.inputs.map(({ line, id }) => [line, id]), count: best.count, steps };
}

it.for([1, 2, 5])('keeps an idle stretch that the fault needs, with %i at a time', async (jobs) => {
  const { kept } = await reduced(100, [20, 70], jobs, (armed, fired) => fired - armed >= 13 && fired + 1);
  expect(kept).toEqual([
    [0, 20],
    [13, 70],
  ]);
});

it.for([3, 2500, 6000])('finds an input on line %i of 10,000 in the steps of under ten whole runs', async (first) => {
  const { kept, steps } = await reduced(10_000, [first, 9999], 1, (armed, fired) => armed < fired && fired + 1);
  expect(kept).toEqual([
    [0, first],
    [1, 9999],
  ]);
  expect(steps).toBeLessThan(100_000);
});

it.for([
  ['waits for the next ring of a timer', (armed, fired) => armed < fired && Math.ceil((fired + 1) / 50) * 50, 50],
  ["needs a timer's phase", (armed, fired) => armed < fired && fired % 50 === 30 && fired + 1, 81],
])('gives a short script for a fault that %s', async ([, stepOf, most]) => {
  const { kept, count } = await reduced(1500, [333, 1480], 1, stepOf);
  expect([kept.length, Math.max(most, count)]).toEqual([2, most]);
});
