// Whether inputs that went out late, in real time, may be why runs differ.
import type { Evidence, Question, Timing } from '../evidence.ts';

/** Such a server cannot get an input late. Nothing if that is not known. */
export function serverWaitsIn({ runs, serverWaits }: Evidence): boolean | undefined {
  if (runs.some(({ ranUnprompted }) => ranUnprompted)) return false;
  const silent = runs.find(({ experiment }) => experiment.kind === 'silence');
  return serverWaits ?? (silent && silent.fault?.kind === 'stalled' && silent.steps > 0);
}

/** Otherwise a run that matches its reference passes, however late it was. */
export const needsEveryInputOnTime = ({ reference, isScripted }: Question): boolean =>
  reference === 'none' || !!isScripted;

/** True unless some step up to `step` was late in every one of these runs, which all gave the same snapshots. */
export function areOnTime([first, ...others]: Timing[], step: number): boolean {
  // What is sent at connect races with the first read, and shows at once if it loses.
  const mayMatter = (late: number): boolean => late <= step && (late > 0 || step <= 1);
  const rest = others.map((run) => new Set(run.late));
  return !first?.late.some((late) => mayMatter(late) && rest.every((steps) => steps.has(late)));
}
