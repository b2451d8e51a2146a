import { type Criteria, snapshotsAgree } from '../differ/snapshot.ts';
import type { Run } from './run.ts';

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

export async function divergeAlike(left: Run, right: Run, criteria: Criteria): Promise<boolean> {
  const step = left.divergedAt;
  if (step === undefined || step !== right.divergedAt) return step === right.divergedAt;
  return snapshotsAgree(await left.tape.snapshot(step), await right.tape.snapshot(step), criteria);
}

/** Earliest first. */
export async function groupRuns(runs: Run[], criteria: Criteria): Promise<RunGroup[]> {
  const groups: RunGroup[] = [];
  const place = async (run: Run): Promise<unknown> => {
    for (const group of groups) if (await divergeAlike(group.runs[0], run, criteria)) return group.runs.push(run);
    return groups.push({ step: run.divergedAt ?? Number.POSITIVE_INFINITY, runs: [run] });
  };
  for (const run of runs) await place(run);
  return groups.sort((left, right) => (left.step === right.step ? 0 : left.step - right.step));
}
