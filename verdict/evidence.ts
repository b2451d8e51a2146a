import type { Criteria } from '../differ/snapshot.ts';
import type { Run } from '../replayer/run.ts';
import type { Tape } from '../store/tape.ts';
import { firstDisagreement } from './compare.ts';

/** Runs that leave the reference on the same step, in the same way. */
export interface RunGroup {
  /** Infinite for runs that never leave it. */
  step: number;
  runs: [Run, ...Run[]];
}

/** Steps up to `step` on which every one of these runs may have been late. With none, our timing did not shape them. */
export function sharedLateSteps([first, ...others]: Run[], step: number): number[] {
  // What is sent at connect races with the first read, and shows at once if it loses.
  const mayMatter = (late: number): boolean => late <= step && (late > 0 || step <= 1);
  const rest = others.map((run) => new Set(run.late));
  return (first?.late ?? []).filter((late) => mayMatter(late) && rest.every((steps) => steps.has(late)));
}

export function isTrusted({ runs, step }: RunGroup): boolean {
  return step === Number.POSITIVE_INFINITY || sharedLateSteps(runs, step).length === 0;
}

export async function divergeAlike(left: Run, right: Run, reference: Tape, criteria: Criteria): Promise<boolean> {
  const step = left.divergedAt;
  if (step === undefined || step !== right.divergedAt) return step === right.divergedAt;
  return (await firstDisagreement(left.tape, right.tape, reference, criteria, step + 1)) === undefined;
}

/** Earliest first. */
export async function groupRuns(runs: Run[], reference: Tape, criteria: Criteria): Promise<RunGroup[]> {
  const groups: RunGroup[] = [];
  const place = async (run: Run): Promise<unknown> => {
    for (const group of groups)
      if (await divergeAlike(group.runs[0], run, reference, criteria)) return group.runs.push(run);
    return groups.push({ step: run.divergedAt ?? Number.POSITIVE_INFINITY, runs: [run] });
  };
  for (const run of runs) await place(run);
  return groups.sort((left, right) => (left.step === right.step ? 0 : left.step - right.step));
}

/** The latest step on which one of these runs diverges; infinite if one never does. */
export function furthestStep(runs: Run[]): number {
  return Math.max(...runs.map(({ divergedAt }) => divergedAt ?? Number.POSITIVE_INFINITY));
}
