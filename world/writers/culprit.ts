// Of all that two runs wrote to a value on one step, the write from which on they differ. It has no I/O.

import { diffArrays } from 'diff';

export interface Written {
  /** Equal for the same calls in both builds. */
  key: string;
  /** What the value then was. */
  value: string | undefined;
}

/** With only `expected`, this build left that write out. With both, it wrote something else in its place. */
export interface Culprit<One> {
  expected?: One;
  actual?: One;
}

const EDITS_MAX = 2000;

/**
 * The step's last writer may be innocent, and so may the first whose value differs: after one more draw, each later draw
 * leaves the generator as the one before it did in the other run. So writes are paired by their lines, and then by value.
 */
export function findCulprit<One extends Written>(
  expected: One[],
  actual: One[],
  before: [string | undefined, string | undefined],
): Culprit<One> | undefined {
  const [ours, theirs] = [actual, expected].map((all) => new Set(all.map(({ key }) => key))) as [
    Set<string>,
    Set<string>,
  ];
  let [left, right] = before;
  let culprit: Culprit<One> | undefined;
  for (const pair of pairsOf(expected, actual, ours, theirs)) {
    [left, right] = [pair.expected ? pair.expected.value : left, pair.actual ? pair.actual.value : right];
    culprit = left === right ? undefined : (culprit ?? pair);
  }
  return culprit;
}

function pairsOf<One extends Written>(
  expected: One[],
  actual: One[],
  ours: Set<string>,
  theirs: Set<string>,
): Culprit<One>[] {
  const comparator = (left: One, right: One): boolean => left.key === right.key;
  const parts = diffArrays(expected, actual, { comparator, maxEditLength: EDITS_MAX });
  // Where they have little in common, the first place at which they part is still known.
  const alike = parts ? 0 : expected.findIndex((one, index) => one.key !== actual[index]?.key);
  const hunks = parts ?? [{ count: alike < 0 ? expected.length : alike, added: false, removed: false }];
  const pairs: Culprit<One>[] = [];
  let [left, right, removed, added] = [0, 0, [] as One[], [] as One[]];
  const flush = (): void => {
    for (let [one, other] = [0, 0]; one < removed.length || other < added.length; ) {
      const [gone, come] = [removed[one], added[other]];
      // A line that the other build runs too has only moved, and is no edit of one that it lacks.
      const [isGone, isNew] = [!!gone && !ours.has(gone.key), !!come && !theirs.has(come.key)];
      const pair = isGone === isNew ? { expected: gone, actual: come } : isGone ? { expected: gone } : { actual: come };
      pairs.push(pair);
      [one, other] = [one + Number(!!pair.expected), other + Number(!!pair.actual)];
    }
    [removed, added] = [[], []];
  };
  for (const hunk of hunks) {
    if (hunk.removed) removed = expected.slice(left, left + hunk.count);
    else if (hunk.added) added = actual.slice(right, right + hunk.count);
    else {
      flush();
      for (let index = 0; index < hunk.count; index++)
        pairs.push({ expected: expected[left + index], actual: actual[right + index] });
    }
    [left, right] = [left + (hunk.added ? 0 : hunk.count), right + (hunk.removed ? 0 : hunk.count)];
  }
  if (!parts) [removed, added] = [expected.slice(left), actual.slice(right)];
  flush();
  return pairs;
}
