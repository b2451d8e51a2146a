import type { Reporter } from '../base/reporter.ts';
import type { Tape } from '../store/tape.ts';
import { RunComparison } from './runs.ts';
import type { Criteria } from './snapshot.ts';

export interface CompareOptions {
  criteria: Criteria;
  /** Steps before this one are taken as equal. */
  from?: number;
  /** The most steps to compare. */
  steps?: number;
  stopsAtFirst?: boolean;
  reporter?: Reporter;
  /** Called after each step whose block differs. While its result is pending, the comparison waits. */
  onStep?(soFar: RunComparison): Promise<void> | undefined;
}

/** Compares as many steps as both runs have. Equal blocks are skipped without being read. */
export async function compareTapes(expected: Tape, actual: Tape, options: CompareOptions): Promise<RunComparison> {
  const { criteria, stopsAtFirst, reporter, onStep } = options;
  const steps = Math.min(expected.steps, actual.steps, options.steps ?? Number.POSITIVE_INFINITY);
  const comparison = new RunComparison(criteria);
  const { result } = comparison;
  comparison.skipEqual(Math.min(options.from ?? 0, steps));
  const isDone = (): boolean => result.steps >= steps || (stopsAtFirst === true && result.divergentSteps > 0);
  while (!isDone()) {
    const [left, right] = [expected.blockAt(result.steps), actual.blockAt(result.steps)];
    const end = Math.min(left.firstStep + left.steps, right.firstStep + right.steps, steps);
    if (left.firstStep === right.firstStep && left.digest === right.digest) {
      comparison.skipEqual(end - result.steps);
      continue;
    }
    reporter?.signal?.throwIfAborted();
    reporter?.progress(`Comparing: step ${result.steps} of ${steps}`);
    const borrowed = await Promise.all([expected.borrowSnapshots(left), actual.borrowSnapshots(right)]);
    using before = borrowed[0];
    using after = borrowed[1];
    while (result.steps < end && !isDone()) {
      comparison.add(before[result.steps - left.firstStep] as Buffer, after[result.steps - right.firstStep] as Buffer);
      const pause = onStep?.(comparison);
      if (pause) await pause;
    }
  }
  return comparison;
}
