import { encode as pack } from '@msgpack/msgpack';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { toChange } from '../../differ/change.ts';
import { Rules } from '../../differ/rules.ts';
import { diffSnapshots } from '../../differ/snapshot.ts';
import { formatJson } from '../../wire/json-write.ts';
import { buildProfile } from '../../wire/profile.ts';
import { Float, WireMap } from '../../wire/value.ts';
import { encode } from '../../wire/write.ts';
import { hex } from '../support/fixtures.ts';
import { anyValue, SEED } from '../support/values.ts';

const DEFAULT_PROFILE = buildProfile();

function diff(expected, actual, rules = {}, profile = DEFAULT_PROFILE) {
  const [left, right] = [expected, actual].map((value) =>
    Buffer.isBuffer(value) ? value : Buffer.from(pack(value, { useBigInt64: true })),
  );
  return diffSnapshots(left, right, { profile, rules: new Rules(rules) });
}

const changes = (...args) => JSON.parse(formatJson(diff(...args).differences.map(toChange)));
const summary = (...args) => changes(...args).map(({ kind, path }) => `${kind} ${path}`);
const entities = (...list) => ({ entities: list.map(([id, x]) => ({ entity_id: id, x })) });

describe('a diff is empty exactly when the values are equal', () => {
  const text = (value) => formatJson(value, { widenFloats: true });
  const holds = (left, right) => {
    expect(diff(encode(left), encode(right, 'godot')).differences.length === 0).toBe(text(left) === text(right));
  };

  it('for any value and itself, in another encoding', () => {
    fc.assert(
      fc.property(anyValue, (value) => holds(value, value)),
      { ...SEED, numRuns: 500 },
    );
  });

  it('for any two values in the same surroundings', () => {
    const nested = (value, around) => WireMap.of({ a: [around, WireMap.of({ b: value })], c: around });
    fc.assert(
      fc.property(anyValue, anyValue, anyValue, (left, right, around) =>
        holds(nested(left, around), nested(right, around)),
      ),
      { ...SEED, numRuns: 1000 },
    );
  });

  const small = fc.constantFrom(0, 1, 256, new Float(0, 32), new Float(-0, 32), new Float(Number.NaN, 64), null);
  const list = fc.array(
    fc.tuple(fc.constantFrom(1, 2, 300), small).map(([id, x]) => WireMap.of({ entity_id: id, x })),
    { maxLength: 3 },
  );
  const lists = fc.tuple(fc.constantFrom('entities', 'unkeyed'), list).chain(([name, left]) => {
    const right = fc.oneof(list, fc.shuffledSubarray(left, { minLength: Math.max(0, left.length - 1) }));
    return fc.tuple(fc.constant(name), fc.constant(left), right);
  });

  it('for lists that nearly match, with keys that may repeat', () => {
    fc.assert(
      fc.property(lists, ([name, left, right]) => holds(WireMap.of({ [name]: left }), WireMap.of({ [name]: right }))),
      { ...SEED, numRuns: 3000 },
    );
  });

  it('but for their order, under --unordered', () => {
    const property = fc.property(lists, ([name, ...sides]) => {
      const [left, right] = sides.map((items, side) => encode(WireMap.of({ [name]: items }), side ? 'godot' : 'rust'));
      const [first, second] = sides.map((items) => items.map(text).sort().join());
      expect(diff(left, right, { unordered: [name] }).differences.length === 0).toBe(first === second);
    });
    fc.assert(property, { ...SEED, numRuns: 3000 });
  });
});

it('names a change by its key, with both values', () => {
  expect(changes(entities([1, 1.5], [102, 8.5]), entities([1, 1.5], [102, 9.5]))).toEqual([
    { path: 'entities[entity_id=102].x', kind: 'changed', expected: 8.5, actual: 9.5 },
  ]);
});

it('takes one inserted item for one change, with keys or without', () => {
  expect(summary(entities([1, 0], [3, 0]), entities([1, 0], [2, 0], [3, 0]))).toEqual(['added entities[entity_id=2]']);
  expect(summary({ log: [9, 2, 3, 4, 5] }, { log: [1, 2, 4, 6] })).toEqual([
    'changed log[0]',
    'removed log[2]',
    'changed log[4]',
  ]);
});

it('takes 7,000 shuffled tiles for one reordering', () => {
  const tiles = Array.from({ length: 7000 }, (_, index) => ({ x: index % 100, y: Math.floor(index / 100), z: 0 }));
  expect(summary({ visible_tiles: tiles }, { visible_tiles: tiles.toReversed() })).toEqual(['reordered visible_tiles']);
});

it("counts the order of a map's keys", () => {
  expect(summary({ facts: { a: 1, b: 2 } }, { facts: { b: 2, a: 1 } })).toEqual(['reordered facts']);
});

it.each([
  ['the last bit of a u64', 'cf ffffffffffffffff', 'cf fffffffffffffffe'],
  ['0 and -0', 'ca 00000000', 'ca 80000000'],
  ['an integer and its float', '12', 'ca 41900000'],
  ['two kinds of bad UTF-8', 'a1 ff', 'a1 fe'],
  ['two undecodable frames', 'c1 00', 'c1 01'],
])('tells apart %s', (_, left, right) => {
  expect(summary(hex(left), hex(right))).toEqual(['changed ']);
});

it('notes another encoding of a value, and counts it only with --bytes', () => {
  const [rust, godot] = [hex('81 a174 cd0100'), hex('81 a174 d10100')];
  expect(diff(rust, godot)).toMatchObject({ differences: [], encodings: [[{ field: 't' }]] });
  expect(changes(rust, godot, { bytes: true })).toEqual([
    { path: 't', kind: 'changed', expected: { $bin: 'cd0100' }, actual: { $bin: 'd10100' } },
  ]);
});

it('names positional fields only from a profile that fits them', () => {
  const profile = buildProfile({ types: { ObserverSnapshot: { fields: ['version', 'tick'] } } });
  expect(summary([7, 1], [7, 2])).toEqual(['changed [1]']);
  expect(summary([7, 1], [7, 2], {}, profile)).toEqual(['changed tick']);
  expect(summary([7, 1, 0], [7, 2, 0], {}, profile)).toEqual(['changed [1]']);
  expect(summary([7, 1], { version: 7, tick: 1 }, {}, profile)).toEqual([]);
});

describe('rules', () => {
  const [before, after] = [entities([1, 1.5], [2, 1.5]), entities([1, 1.505], [2, 2.5])];

  it.each(['entities', 'entities.x', 'entities[*].x', 'entities[].x', '*.x', '**.x', '.entities[*].x'])(
    '--ignore %s hides both',
    (path) => {
      const { differences, hidden } = diff(before, after, { ignore: [path] });
      expect([differences.length, hidden.map(([rule]) => rule)]).toEqual([0, [`--ignore ${path}`, `--ignore ${path}`]]);
    },
  );

  it.each([
    { ignore: ['entities[entity_id=1]'] },
    { tolerance: ['0.01'] },
    { tolerance: ['entities=0.001'], ignore: ['entities[entity_id=1]'] },
    { tolerance: ['entities[entity_id=1].x=5'] },
    { tolerance: ['entities.x=0.01', '5'] },
  ])('%j hides only the first', (rules) => {
    expect(summary(before, after, rules)).toEqual(['changed entities[entity_id=2].x']);
  });

  it('keeps a tolerance without a path away from integers', () => {
    expect(summary({ tick: 1 }, { tick: 2 }, { tolerance: ['5'] })).toEqual(['changed tick']);
    expect(summary({ tick: 1 }, { tick: 2 }, { tolerance: ['tick=5'] })).toEqual([]);
  });

  it('lets --ignore-added hide a new field, but no new item, lost field or other variant', () => {
    const rules = { ignoreAdded: true };
    expect(summary({ a: 1 }, { a: 1, b: 2 }, rules)).toEqual([]);
    expect(summary({ a: 1, b: 2 }, { a: 1 }, rules)).toEqual(['removed b']);
    expect(summary(entities([1, 0]), entities([1, 0], [2, 0]), rules)).toEqual(['added entities[entity_id=2]']);
    expect(summary({ mode: { Walk: 1 } }, { mode: { Run: 1 } }, rules)).toEqual(['changed mode']);
  });

  it('still sees a changed item under --unordered', () => {
    expect(summary(entities([1, 0], [2, 0]), entities([2, 5], [1, 0]), { unordered: ['entities'] })).toEqual([
      'changed entities[entity_id=2].x',
    ]);
  });

  it('pairs unordered items under the other rules', () => {
    expect(summary({ at: [1.1, 1.01] }, { at: [1.1, 1.19] }, { unordered: ['at'], tolerance: ['0.1'] })).toEqual([]);
    const stamped = (...list) => ({ log: list.map(([text, time]) => ({ text, time })) });
    expect(
      summary(stamped(['a', 1], ['b', 2]), stamped(['b', 3], ['a', 4]), { unordered: ['log'], ignore: ['log.time'] }),
    ).toEqual([]);
  });

  it('takes any path that it prints', () => {
    const [{ path }] = changes({ 'a.b]"': [{ c: 1 }] }, { 'a.b]"': [{ c: 2 }] });
    expect(summary({ 'a.b]"': [{ c: 1 }] }, { 'a.b]"': [{ c: 2 }] }, { ignore: [path] })).toEqual([]);
  });

  it.each([{ ignore: [''] }, { ignore: ['a[1'] }, { tolerance: ['x='] }, { tolerance: ['-1'] }])(
    'refuses %j',
    (rules) => {
      expect(() => new Rules(rules)).toThrow(/is not a path|A tolerance is/);
    },
  );
});
