import { create } from 'jsondiffpatch';

/** Positions in the two lists. One is absent for an item that came or went. */
export type Pair = [expected: number | undefined, actual: number | undefined];

// jsondiffpatch gets only strings: it is blind to bigints, -0 and NaN, and trips on keys such as "_t".
const patcher = create({ arrays: { detectMove: false } });

export interface KeyedItem {
  key: string;
  fingerprint: string;
}

/** The pairs that differ, for lists whose keys are unique. Order is not looked at. */
export function alignByKey(expected: KeyedItem[], actual: KeyedItem[]): Pair[] {
  const escaped = (key: string): string => `k${key}`;
  const mapOf = (items: KeyedItem[]): Record<string, string> =>
    Object.fromEntries(items.map(({ key, fingerprint }) => [escaped(key), fingerprint]));
  const positionsOf = (items: KeyedItem[]): Map<string, number> =>
    new Map(items.map(({ key }, index) => [escaped(key), index]));
  const [inExpected, inActual] = [positionsOf(expected), positionsOf(actual)];
  const delta = patcher.diff(mapOf(expected), mapOf(actual)) ?? {};
  return Object.keys(delta).map((key) => [inExpected.get(key), inActual.get(key)]);
}

/** The first position at which the keys that both lists have are in another order, and those keys. */
export function findReordering(
  expected: string[],
  actual: string[],
): { expected: string[]; actual: string[] } | undefined {
  const [inExpected, inActual] = [new Set(expected), new Set(actual)];
  const [left, right] = [expected.filter((key) => inActual.has(key)), actual.filter((key) => inExpected.has(key))];
  const first = left.findIndex((key, index) => key !== right[index]);
  return first < 0 ? undefined : { expected: left.slice(first), actual: right.slice(first) };
}

// The longest common subsequence takes time and memory in proportion to this product.
const SUBSEQUENCE_CELLS_MAX = 250_000;

/** The pairs that differ, for lists without keys. `withEqual` gives every pair, in order. */
export function alignBySequence(expected: string[], actual: string[], withEqual = false): Pair[] {
  const looksForGaps = expected.length !== actual.length && expected.length * actual.length <= SUBSEQUENCE_CELLS_MAX;
  const delta = looksForGaps ? (patcher.diff(expected, actual) ?? {}) : {};
  const pairs: Pair[] = [];
  let [left, right] = [0, 0];
  while (left < expected.length || right < actual.length) {
    const [wasRemoved, wasAdded] = [`_${left}` in delta, `${right}` in delta];
    if (right >= actual.length || (wasRemoved && !wasAdded)) pairs.push([left++, undefined]);
    else if (left >= expected.length || (wasAdded && !wasRemoved)) pairs.push([undefined, right++]);
    else {
      if (withEqual || expected[left] !== actual[right]) pairs.push([left, right]);
      [left, right] = [left + 1, right + 1];
    }
  }
  return pairs;
}

export function isPermutation(expected: string[], actual: string[]): boolean {
  const sorted = actual.toSorted();
  return expected.length === actual.length && expected.toSorted().every((item, index) => item === sorted[index]);
}

const REMATCHED_ITEMS_MAX = 500;

/**
 * Pairs as many items as possible with one that `isEqual` accepts, whatever their order. Only items with
 * the same outline can be equal. A tolerance is not transitive, so an item may have to give up its partner.
 */
export function alignUnordered(
  expectedOutlines: string[],
  actualOutlines: string[],
  isEqual: (expected: number, actual: number) => boolean,
): Pair[] {
  const groups = new Map<string, { all: number[]; free: Set<number> }>();
  for (const [right, outline] of actualOutlines.entries()) {
    const group = groups.get(outline) ?? { all: [], free: new Set() };
    group.all.push(right);
    group.free.add(right);
    groups.set(outline, group);
  }
  const partners = new Map<number, number>();
  const place = (left: number, visited: Set<number>): boolean => {
    const group = groups.get(expectedOutlines[left] as string);
    for (const right of group?.free ?? []) {
      if (!isEqual(left, right)) continue;
      group?.free.delete(right);
      partners.set(right, left);
      return true;
    }
    for (const right of group && group.all.length <= REMATCHED_ITEMS_MAX ? group.all : []) {
      const rival = partners.get(right);
      if (rival === undefined || visited.has(right) || !isEqual(left, right)) continue;
      if (!place(rival, visited.add(right))) continue;
      partners.set(right, left);
      return true;
    }
    return false;
  };
  const unplaced = [...expectedOutlines.keys()].filter((left) => !place(left, new Set()));
  return [
    ...[...partners].map(([right, left]): Pair => [left, right]),
    ...unplaced.map((left): Pair => [left, undefined]),
    ...[...actualOutlines.keys()].filter((right) => !partners.has(right)).map((right): Pair => [undefined, right]),
  ];
}
