import { encode } from '@msgpack/msgpack';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { Items } from '../../differ/items.ts';
import { Rules } from '../../differ/rules.ts';
import { RunComparison } from '../../differ/runs.ts';
import { diffSnapshots } from '../../differ/snapshot.ts';
import { alignUnordered } from '../../differ/unordered.ts';
import { buildProfile } from '../../wire/profile.ts';
import { Span } from '../../wire/read.ts';
import { ANY } from '../../wire/shape.ts';
import { seeded } from '../support/player.ts';
import { SEED } from '../support/values.ts';

const profile = buildProfile();
const packed = (value) => Buffer.from(encode(value));
const listOf = (length, item) => Array.from({ length }, (_, index) => item(index));

it('counts every change of a huge step, and keeps a lone one that comes after them', () => {
  const comparison = new RunComparison({ profile, rules: new Rules({ ignore: ['fog'] }) });
  const [before, after] = [0, 1].map((cell) => {
    const cells = listOf(30_000, () => cell);
    return packed({ fog: cells, cells, last: cell });
  });
  comparison.add(before, after);
  const { firstDivergence, hidden, ranges } = comparison.result;
  expect([firstDivergence.changes.length, firstDivergence.omittedChanges, hidden[0].count]).toEqual([
    10_000, 20_001, 30_000,
  ]);
  expect(ranges).toMatchObject([{ newPaths: ['cells[]', 'last'], mostChanges: 30_001 }]);
});

it.for([
  ['numbers', (index, drift) => index + drift, {}],
  ['pairs', (index, drift) => [(index % 70) + drift, Math.floor(index / 70) + drift], {}],
  ['structs', (index, drift) => ({ x: (index % 70) + drift, y: Math.floor(index / 70) - drift }), {}],
  [
    'names with a new field',
    (index, drift) => ({ name: `n${index}`, ...(drift > 0.5 && { more: 1 }) }),
    { ignoreAdded: true },
  ],
])('pairs 5,000 unordered %s in a few comparisons each', ([, item, spec]) => {
  const lists = [listOf(5000, (index) => item(index, 0.5)), listOf(5000, (index) => item(4999 - index, 0.504))];
  const [expected, actual] = lists.map((list) => Items.of(Span.of(packed(list), 8)));
  let comparisons = 0;
  const isEqual = (left, right) => ++comparisons > 0 && left === 4999 - right;
  const rules = new Rules({ tolerance: ['0.01'], ...spec });
  const pairs = alignUnordered({ expected, actual, shape: ANY, path: [], rules, expectedIsJson: false, isEqual });
  expect([pairs.length, comparisons < 25_000]).toEqual([5000, true]);
});

it('finds unordered lists equal exactly when some order of them is', () => {
  const number = fc.constantFrom(0.5, 0.55, 0.62, 0.7, 1, 2, Number.NaN);
  const item = fc.oneof(
    number,
    fc.tuple(number, number),
    fc.record({ x: number, y: number, n: fc.constantFrom('a', 'b') }, { requiredKeys: ['x'] }),
  );
  const nudged = (value) =>
    JSON.parse(JSON.stringify(value), (_, part) => (part === 0.55 ? 0.62 : (part ?? Number.NaN)));
  const ordersOf = (list) =>
    list.length < 2
      ? [list]
      : list.flatMap((first, index) => ordersOf(list.toSpliced(index, 1)).map((rest) => [first, ...rest]));
  const spec = fc.record({
    tolerance: fc.constantFrom(['0.1'], ['at.x=1'], ['0.1', 'at.y=0']),
    ignore: fc.constantFrom([], ['at.n']),
    ignoreAdded: fc.boolean(),
  });
  const outcomes = new Set();
  fc.assert(
    fc.property(fc.array(item, { maxLength: 4 }), fc.array(item, { maxLength: 1 }), spec, (left, others, rules) => {
      const right = [...others, ...nudged(left).slice(others.length)].reverse();
      const agree = (one, other, more) =>
        diffSnapshots(packed({ at: one }), packed({ at: other }), { profile, rules: new Rules({ ...rules, ...more }) })
          .differences.length === 0;
      const inSomeOrder =
        left.length === right.length &&
        ordersOf(right).some((order) => order.every((value, index) => agree([left[index]], [value])));
      outcomes.add(inSomeOrder);
      expect(agree(left, right, { unordered: ['at'] })).toBe(inSomeOrder);
    }),
    { seed: SEED, numRuns: 1000 },
  );
  expect(outcomes.size).toBe(2);
});

const differences = (left, right, spec) =>
  diffSnapshots(packed({ at: left }), packed({ at: right }), { profile, rules: new Rules(spec) }).differences.length;

it('pairs a crowd in which every item is within the tolerance of many others', () => {
  const random = seeded(1);
  const points = listOf(1500, () => ({ x: 10 * random(), y: 10 * random() }));
  const moved = points.map(({ x, y }) => ({ x: x + random() - 0.5, y: y + random() - 0.5 })).reverse();
  const rules = { unordered: ['at'], tolerance: ['0.5'] };
  expect([differences(points, moved, rules), differences(points, moved.with(7, { x: 11.1, y: 0.5 }), rules)]).toEqual([
    0, 2,
  ]);
});

it('sees no new order in items that swap only what a rule hides', () => {
  const stamped = (...times) => times.map((time) => ({ id: 1, time }));
  expect([
    differences(stamped(5, 6), stamped(6, 5), { ignore: ['at.time'] }),
    differences([0.5001, 0.5002], [0.5002, 0.5001], { tolerance: ['0.01'] }),
    differences([0.5, 0.7], [0.7, 0.5], { tolerance: ['0.01'] }),
  ]).toEqual([0, 0, 1]);
});
