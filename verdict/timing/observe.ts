// What a run says of its own timing. One that the shim has held, of a tape that it recorded, is on time and has an exact clock.
import type { Trial } from '../../replayer/run.ts';
import type { Move } from '../../store/metadata.ts';
import type { Script } from '../../store/script.ts';
import type { Evidence, RunExperiment } from '../evidence.ts';
import { delaysBefore } from './checks.ts';
import { movesBefore } from './moves.ts';

export interface Timing extends Pick<Trial, 'pace' | 'late' | 'ranUnprompted'> {
  /**
   * Its clock, up to its divergence: `exact` is the reference's own, and `guessed` one for a reference that has none.
   * With `real` the shim did not hold it, or a busy thread did not keep up with it.
   */
  clock: 'exact' | 'guessed' | 'real';
  /** The ways in which uncertain inputs could account for its divergence, likeliest first. */
  possibleMoves: Move[][];
  /** In real time: ways to send one of the inputs just before a difference a step late, latest first. */
  possibleDelays: Move[][];
}

export function scriptFor({ kind, round, moves = [], steps }: RunExperiment, script: Script): Script {
  if (kind === 'silence') return script.silenced(steps);
  return (kind === 'clock' ? script.withOtherTiming() : script).moved([...round.moves, ...moves]).cutTo(steps);
}

/** `isOfTape` is for a plain run that is compared with the tape that its inputs come from. */
export async function timingOf(trial: Trial, isOfTape: boolean, differsFromOthersAt: number): Promise<Timing> {
  const { pace, late, ranUnprompted, divergedAt } = trial;
  const { script, reference } = trial.spec;
  const isUnsettled = isOfTape && divergedAt !== undefined && divergedAt >= (reference?.annotations.settledSteps ?? 0);
  const mayBeLate = pace === 'realtime' && Number.isFinite(differsFromOthersAt);
  const heldUntil = Math.min(trial.exactUntil, reference?.summary.outranThreadAt ?? Number.POSITIVE_INFINITY);
  const hasClock = !reference || (divergedAt ?? 0) < (reference.summary.clockSteps ?? 0);
  return {
    pace,
    late,
    ranUnprompted,
    clock: heldUntil <= (divergedAt ?? 0) ? 'real' : hasClock ? 'exact' : 'guessed',
    possibleMoves: isUnsettled ? await movesBefore(script, divergedAt) : [],
    possibleDelays: mayBeLate ? await delaysBefore(script, differsFromOthersAt) : [],
  };
}

/** Such a server cannot get an input late. Nothing if that is not known. */
export function serverWaitsIn({ runs, serverWaits }: Evidence): boolean | undefined {
  if (runs.some(({ ranUnprompted }) => ranUnprompted)) return false;
  const silent = runs.find(({ experiment }) => experiment.kind === 'silence');
  return serverWaits ?? (silent && silent.fault?.kind === 'stalled' && silent.steps > 0);
}

/** True unless some step up to `step` was late in every one of these runs, which all gave the same snapshots. */
export function areOnTime([first, ...others]: Timing[], step: number): boolean {
  // What is sent at connect races with the first read, and shows at once if it loses.
  const mayMatter = (late: number): boolean => late <= step && (late > 0 || step <= 1);
  const rest = others.map((run) => new Set(run.late));
  return !first?.late.some((late) => mayMatter(late) && rest.every((steps) => steps.has(late)));
}
