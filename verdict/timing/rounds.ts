// Runs under other timing than the script's own: with inputs moved, or in real time.

import type { Move } from '../../store/metadata.ts';
import type { Disagreement, Observation, Round, RunExperiment } from '../evidence.ts';
import type { Reading } from '../reading.ts';

export function keyOfMoves(moves: Move[] = []): string {
  return moves.map(({ input, step }) => `${input}@${step}`).join();
}

export function startRound(seen: Reading, round: Round): RunExperiment {
  return { ...seen.toEnd('Replaying'), round, stepsAfterDivergence: seen.stepsAfterDivergence('realtime') };
}

/** This round's `move` runs, by `keyOfMoves` their moves. */
export function runsByMoves(seen: Reading): Map<string, Observation[]> {
  const byMoves = new Map<string, Observation[]>();
  for (const run of seen.ofKind('move')) {
    const key = keyOfMoves(run.experiment.moves);
    byMoves.set(key, [...(byMoves.get(key) ?? []), run]);
  }
  return byMoves;
}

export function disagreementUnderMoves(seen: Reading): Disagreement | undefined {
  return [...runsByMoves(seen).values()].flatMap((runs) => seen.disagreementAmong(runs) ?? [])[0];
}

export function anyDisagreement(seen: Reading): Disagreement | undefined {
  const own = seen.disagreement ?? disagreementUnderMoves(seen);
  if (own || !seen.hasEnoughRuns) return own;
  // Moving an input does not excuse what was seen before. It waits until now so that the report has the move.
  return [...new Set(seen.runs.map(({ experiment }) => experiment.round))]
    .filter(({ inRealTime }) => inRealTime === seen.round.inRealTime)
    .flatMap((round) => seen.disagreementAmong(seen.ofKind('replay', round)) ?? [])[0];
}
