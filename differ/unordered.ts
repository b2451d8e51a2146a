// Pairs the items of two lists whatever their order, without comparing each with all.
import { hashOfText } from '../base/random.ts';
import { formatJson } from '../wire/json-write.ts';
import type { Span } from '../wire/read.ts';
import { hasMembers, itemShape, memberShape, type Shape } from '../wire/shape.ts';
import type { Pair } from './align.ts';
import { namedMembers } from './identity.ts';
import type { Items } from './items.ts';
import { type Path, SOME_ITEM } from './path.ts';
import type { Rules } from './rules.ts';
import { isNumber, toNumber } from './scalars.ts';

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

/** An item's place on a line. Any that it equals lies within `slack` of it. */
interface Ranked {
  index: number;
  outline: string;
  rank: number;
  slack: number;
}

type Leaves = Map<string, { value: number; slack: number }>;

/** How many items one may displace in turn. */
const REMATCHED_ITEMS_MAX = 500;
/** Covers the rounding of sums, and of a float32 that went through JSON. */
const ROUNDING = 1e-6;
const TEXT_SPREAD = 1000;

/** Pairs as many items as possible with an equal one. A tolerance is not transitive, so an item may have to give up its partner. */
export function alignUnordered(lists: Unordered): Pair[] {
  const [expected, actual] = ranked(lists);
  const groups = new Map<string, Ranked[]>();
  for (const right of actual) if (!groups.get(right.outline)?.push(right)) groups.set(right.outline, [right]);
  const partners = new Map<Ranked, Ranked>();
  /** For a taken item: a later position in its group, with none free between. */
  const skips = new Map<Ranked | undefined, number>();
  const firstFree = (group: Ranked[], from: number): number => {
    let position = from;
    while (skips.has(group[position])) position = skips.get(group[position]) as number;
    if (position > from) skips.set(group[from], position);
    return position;
  };
  const place = (left: Ranked, visited: Set<Ranked>): boolean => {
    const group = groups.get(left.outline) ?? [];
    const from = countWhile(group, ({ rank }) => rank < left.rank - left.slack);
    const to = countWhile(group, ({ rank }) => rank <= left.rank + left.slack);
    for (let position = firstFree(group, from); position < to; position = firstFree(group, position + 1)) {
      const right = group[position] as Ranked;
      if (!lists.isEqual(left.index, right.index)) continue;
      skips.set(right, position + 1);
      partners.set(right, left);
      return true;
    }
    for (const right of to - from <= REMATCHED_ITEMS_MAX ? group.slice(from, to) : []) {
      const rival = partners.get(right);
      if (!rival || visited.has(right) || visited.size >= REMATCHED_ITEMS_MAX) continue;
      if (!lists.isEqual(left.index, right.index) || !place(rival, visited.add(right))) continue;
      partners.set(right, left);
      return true;
    }
    return false;
  };
  const inOrder = (items: Ranked[]): number[] => items.map(({ index }) => index).sort((one, other) => one - other);
  const unplaced = expected.filter((left) => !place(left, new Set()));
  const pairs = Array.from(partners, ([right, left]): [number, number] => [left.index, right.index]);
  return [
    ...pairs.sort(([one], [other]) => one - other),
    ...inOrder(unplaced).map((left): Pair => [left, undefined]),
    ...inOrder(actual.filter((right) => !partners.has(right))).map((right): Pair => [undefined, right]),
  ];
}

function countWhile(sorted: Ranked[], holds: (item: Ranked) => boolean): number {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (holds(sorted[middle] as Ranked)) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** Both lists by rank: a weighted sum of the values that every expected item has. */
function ranked({ expected, actual, shape, path, rules, expectedIsJson }: Unordered): [Ranked[], Ranked[]] {
  const leavesOf = (item: Span): Leaves => addLeaves(new Map(), '', item, shape, path, rules);
  const ofExpected = expected.map(leavesOf);
  const shared = [...(ofExpected[0]?.keys() ?? [])].filter((id) => ofExpected.every((leaves) => leaves.has(id)));
  const weights = shared.map((id): [string, number] => [id, (0.5 + shareOf(id)) / (2 * shared.length)]);
  const rankOf = (item: Span, index: number, leaves: Leaves): Ranked => {
    let [rank, slack] = [0, 0];
    for (const [id, weight] of weights) {
      rank += weight * (leaves.get(id)?.value ?? 0);
      slack += weight * (leaves.get(id)?.slack ?? 0);
    }
    return { index, outline: expectedIsJson ? '' : outlineOf(item, shape, path, rules), rank, slack };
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
    for (const [name, { segment, value }] of namedMembers(span, shape)) {
      const inner = memberShape(shape, 'field' in segment ? segment.field : undefined);
      addLeaves(leaves, `${id}\0${name}`, value, inner, [...path, segment], rules);
    }
  } else if (span.kind === 'array') {
    for (const [index, item] of rules.unordering(path) ? [] : [...span.children()].entries())
      addLeaves(leaves, `${id}\0${index}`, item, itemShape(shape), [...path, SOME_ITEM], rules);
  } else {
    const scalar = span.value();
    const value = typeof scalar === 'string' ? TEXT_SPREAD * shareOf(scalar) : isNumber(scalar) && toNumber(scalar);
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
    const parts = [...namedMembers(span, shape)].map(([id, { segment, value }]) => {
      const inner = memberShape(shape, 'field' in segment ? segment.field : undefined);
      return rules.ignoring([...path, segment]) ? '' : `${id}:${outlineOf(value, inner, [...path, segment], rules)},`;
    });
    return `{${parts.sort().join('')}}`;
  }
  if (span.kind === 'array') {
    const items = Array.from(span.children(), (item) => outlineOf(item, itemShape(shape), [...path, SOME_ITEM], rules));
    return `[${items.sort().join('')}]`;
  }
  const isBlurred = (span.kind === 'float' || span.kind === 'int') && rules.tolerance(path, span.kind === 'float');
  return isBlurred ? '#' : formatJson(span.value(), { widenFloats: true });
}
