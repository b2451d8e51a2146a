// What a run says of its own timing. One that the shim has held, of a tape that it recorded, is on time and has an exact clock.

import type { Trial } from '../../replayer/run.ts';
import type { Script } from '../../store/script.ts';
import type { RunExperiment, Timing } from '../evidence.ts';
import { delaysBefore } from './checks.ts';
import { movesBefore } from './moves.ts';

export function scriptFor({ kind, round, moves = [], steps }: RunExperiment, script: Script): Script {
  if (kind === 'silence') return script.silenced(steps);
  return (kind === 'clock' ? script.withOtherTiming() : script).moved([...round.moves, ...moves]).cutTo(steps);
}

/** `isOfTape` is for a plain run that is compared with the tape that its inputs come from. */
export async function timingOf(trial: Trial, isOfTape: boolean, differsFromOthersAt: number): Promise<Timing> {
  const { pace, late, ranUnprompted, divergedAt, goesOn, ending, fault } = trial;
  const { script, reference } = trial.spec;
  const isUnsettled = isOfTape && divergedAt !== undefined && divergedAt >= (reference?.annotations.settledSteps ?? 0);
  const mayBeLate = pace === 'realtime' && Number.isFinite(differsFromOthersAt);
  const hasClock = !reference || (divergedAt ?? 0) < (reference.summary.clockSteps ?? 0);
  return {
    pace,
    late,
    ranUnprompted,
    clock: !trial.usedShim ? 'real' : hasClock ? 'exact' : 'guessed',
    possibleMoves: isUnsettled ? await movesBefore(script, divergedAt) : [],
    possibleDelays: mayBeLate ? await delaysBefore(script, differsFromOthersAt) : [],
    endsInDoubt:
      goesOn && (ending.kind === 'stalled' ? !ranUnprompted : ending.kind === 'closed' && !fault && late.length > 0),
  };
}
