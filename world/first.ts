// The first step on which the worlds of two runs differ.

import { type Comparison, countHidden } from '../differ/runs.ts';
import type { Criteria } from '../differ/snapshot.ts';
import type { Tape } from '../store/tape.ts';
import { WorldComparison, type WorldDifference } from './compare.ts';
import { hasWorld } from './state.ts';

export interface FirstWorldDifference {
  /** It stands at the step that differs. */
  comparison: WorldComparison;
  /** Empty if they agree. */
  differences: WorldDifference[];
}

/** Nothing unless both have a world. What rules hide is added to `hidden`. */
export async function compareWorlds(
  expected: Tape | undefined,
  actual: Tape,
  criteria: Criteria,
  hidden: Comparison['hidden'] = [],
): Promise<FirstWorldDifference | undefined> {
  if (!expected || !hasWorld(expected) || !hasWorld(actual)) return undefined;
  const comparison = await WorldComparison.open(expected, actual, criteria);
  while (!comparison.isOver && !comparison.goesOnAlike) {
    const differences = await comparison.advance();
    countHidden(hidden, comparison.step, comparison.hidden);
    if (differences.length > 0) return { comparison, differences };
  }
  return { comparison, differences: [] };
}

/** The earlier of `visibleAt`, where their snapshots part, and the step on which their worlds do. */
export async function earliestDifference(
  visibleAt: number | undefined,
  expected: Tape | undefined,
  actual: Tape,
  criteria: Criteria,
): Promise<number | undefined> {
  const [left, right] = [expected?.summary.world, actual.summary.world];
  if (left?.startDigest === right?.startDigest && left?.digest === right?.digest) return visibleAt;
  const first = await compareWorlds(expected, actual, criteria);
  return first?.differences.length ? Math.min(first.comparison.step, visibleAt ?? Number.POSITIVE_INFINITY) : visibleAt;
}
