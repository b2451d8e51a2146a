// Pairs the items of two lists whatever their order, without comparing each with all.

import { hashOfText } from '../base/random.ts';
import { isNumber, numberOf } from '../wire/access.ts';
import { formatJson } from '../wire/json-write.ts';
import type { Span } from '../wire/read.ts';
import { hasMembers, itemShape, type Shape } from '../wire/shape.ts';
import type { Pair } from './align.ts';
import { namedMembers } from './identity.ts';
import type { Items } from './items.ts';
import { matchItems, type Ranked } from './matching.ts';
import { type Path, SOME_ITEM } from './path.ts';
import type { Rules } from './rules.ts';

export interface Unordered {
  expected: Items;
  actual: Items;
  /** Of one item. */
  shape: Shape;
  path: Path;
  rules: Rules;
  expectedIsJson: boolean;
  isEqual(expected: number, actual: number): boolean;
}

interface Item extends Ranked {
  index: number;
  /** Those that every expected item has, in one order. */
  leaves: Leaf[];
}

interface Leaf {
  value: number;
  slack: number;
}

type Leaves = Map<string, Leaf>;

/** Covers the rounding of sums, and of a float32 that went through JSON. */
const ROUNDING = 1e-6;
const TEXT_SPREAD = 1000;
const ABSENT: Leaf = { value: 0, slack: 0 };

export function alignUnordered(lists: Unordered): Pair[] {
  const [expected, actual] = ranked(lists);
  // Far quicker than a comparison, and it rules out most.
  const isNear = (left: Item, right: Item): boolean =>
    left.leaves.every(({ value, slack }, at) => Math.abs(value - (right.leaves[at] as Leaf).value) <= slack);
  const partners = matchItems(
    expected,
    actual,
    (left, right) => isNear(left, right) && lists.isEqual(left.index, right.index),
  );
  const inOrder = (items: Item[]): number[] => items.map(({ index }) => index).sort((one, other) => one - other);
  const placed = new Set(partners.values());
  const unplaced = expected.filter((left) => !placed.has(left));
  const pairs = Array.from(partners, ([right, left]): [number, number] => [left.index, right.index]);
  return [
    ...pairs.sort(([one], [other]) => one - other),
    ...inOrder(unplaced).map((left): Pair => [left, undefined]),
    ...inOrder(actual.filter((right) => !partners.has(right))).map((right): Pair => [undefined, right]),
  ];
}

/** Both lists by rank: a weighted sum of the values that every expected item has. */
function ranked({ expected, actual, shape, path, rules, expectedIsJson }: Unordered): [Item[], Item[]] {
  const leavesOf = (item: Span): Leaves => addLeaves(new Map(), '', item, shape, path, rules);
  const ofExpected = expected.map(leavesOf);
  const shared = [...(ofExpected[0]?.keys() ?? [])].filter((id) => ofExpected.every((leaves) => leaves.has(id)));
  const weights = shared.map((id) => (0.5 + shareOf(id)) / (2 * shared.length));
  const rankOf = (item: Span, index: number, all: Leaves): Item => {
    const leaves = shared.map((id) => all.get(id) ?? ABSENT);
    const sumOf = (part: keyof Leaf): number =>
      leaves.reduce((sum, leaf, at) => sum + leaf[part] * (weights[at] as number), 0);
    const outline = expectedIsJson ? '' : outlineOf(item, shape, path, rules);
    return { index, outline, leaves, rank: sumOf('value'), slack: sumOf('slack') };
  };
  const byRank = (one: Ranked, other: Ranked): number => one.rank - other.rank;
  return [
    expected.map((item, index) => rankOf(item, index, ofExpected[index] as Leaves)).sort(byRank),
    actual.map((item, index) => rankOf(item, index, leavesOf(item))).sort(byRank),
  ];
}

const shareOf = (text: string): number => hashOfText(text) / 2 ** 32;

/** The numbers and texts that an equal value must have in the same places. */
function addLeaves(leaves: Leaves, id: string, span: Span, shape: Shape, path: Path, rules: Rules): Leaves {
  if (rules.ignoring(path)) return leaves;
  if (hasMembers(span, shape)) {
    for (const [name, { segment, value, shape: inner }] of namedMembers(span, shape))
      addLeaves(leaves, `${id}\0${name}`, value, inner, [...path, segment], rules);
  } else if (span.kind === 'array') {
    for (const [index, item] of rules.unordering(path) ? [] : [...span.children()].entries())
      addLeaves(leaves, `${id}\0${index}`, item, itemShape(shape), [...path, SOME_ITEM], rules);
  } else {
    const scalar = span.value();
    const value = typeof scalar === 'string' ? TEXT_SPREAD * shareOf(scalar) : isNumber(scalar) && numberOf(scalar);
    if (value === false || !Number.isFinite(value)) return leaves;
    const tolerance = isNumber(scalar) ? rules.widestTolerance(path) : 0;
    leaves.set(id, { value, slack: tolerance + ROUNDING * (Math.abs(value) + tolerance + ROUNDING) });
  }
  return leaves;
}

/** Text that is the same for any two values that are equal under the rules. It narrows a search for equal items. */
function outlineOf(span: Span, shape: Shape, path: Path, rules: Rules): string {
  if (rules.ignoring(path)) return '';
  if (hasMembers(span, shape)) {
    if (rules.ignoresAdded) return '{}';
    const parts = [...namedMembers(span, shape)].map(([id, { segment, value, shape: inner }]) =>
      rules.ignoring([...path, segment]) ? '' : `${id}:${outlineOf(value, inner, [...path, segment], rules)},`,
    );
    return `{${parts.sort().join('')}}`;
  }
  if (span.kind === 'array') {
    const items = Array.from(span.children(), (item) => outlineOf(item, itemShape(shape), [...path, SOME_ITEM], rules));
    return `[${items.sort().join('')}]`;
  }
  const isTolerant = (span.kind === 'float' || span.kind === 'int') && rules.tolerance(path, span.kind === 'float');
  return isTolerant ? '#' : formatJson(span.value(), { widenFloats: true });
}
