import { create } from 'jsondiffpatch';

/** Positions in the two lists. One is absent for an item that came or went. */
export type Pair = [expected: number | undefined, actual: number | undefined];

// jsondiffpatch gets only strings: it is blind to bigints, -0 and NaN, and trips on keys such as "_t".
const patcher = create({ arrays: { detectMove: false } });

/** In the order of `expected`, and then what only `actual` has. Equal names pair up in turn. */
export function alignByName(expected: string[] = [], actual: string[] = []): Pair[] {
  const free = new Map<string, number[]>();
  for (let index = actual.length - 1; index >= 0; index--) {
    const name = actual[index] as string;
    if (!free.get(name)?.push(index)) free.set(name, [index]);
  }
  const pairs = expected.map((name, index): Pair => [index, free.get(name)?.pop()]);
  const added = [...free.values()].flat().sort((one, other) => one - other);
  return [...pairs, ...added.map((index): Pair => [undefined, index])];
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

/** Text for each item, which a long list works out only when it is asked. */
export interface Sequence {
  length: number;
  at(index: number): string | undefined;
}

/** The pairs that differ, for lists without keys. `withEqual` gives every pair, in order. */
export function* alignBySequence(expected: Sequence, actual: Sequence, withEqual = false): Generator<Pair> {
  const cells = expected.length * actual.length;
  const looksForGaps = expected.length !== actual.length && cells > 0 && cells <= SUBSEQUENCE_CELLS_MAX;
  const whole = (items: Sequence) => Array.from({ length: items.length }, (_, index) => items.at(index));
  const delta = looksForGaps ? patcher.diff(whole(expected), whole(actual)) : undefined;
  let [left, right] = [0, 0];
  while (left < expected.length || right < actual.length) {
    const [wasRemoved, wasAdded] = delta ? [`_${left}` in delta, `${right}` in delta] : [];
    if (right >= actual.length || (wasRemoved && !wasAdded)) yield [left++, undefined];
    else if (left >= expected.length || (wasAdded && !wasRemoved)) yield [undefined, right++];
    else {
      if (withEqual || expected.at(left) !== actual.at(right)) yield [left, right];
      [left, right] = [left + 1, right + 1];
    }
  }
}

export function isPermutation(expected: Sequence, actual: Sequence): boolean {
  if (expected.length !== actual.length) return false;
  const surplus = new Map<string | undefined, number>();
  const count = (item: string | undefined, change: number): void => {
    const sum = (surplus.get(item) ?? 0) + change;
    if (sum === 0) surplus.delete(item);
    else surplus.set(item, sum);
  };
  for (let index = 0; index < expected.length; index++) {
    const [left, right] = [expected.at(index), actual.at(index)];
    if (left === right) continue;
    count(left, 1);
    count(right, -1);
  }
  return surplus.size === 0;
}
