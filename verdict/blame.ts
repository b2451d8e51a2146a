// The recorded binary is the control: what it does with the tape's arguments and content, the code cannot be blamed for.
import type { Conclusion, Observation, RunExperiment } from './evidence.ts';
import type { Reading } from './reading.ts';

const STEPS_AFTER_DIVERGENCE = 3;

/** Of runs that are enough for a verdict: one that diverges, or goes on where its reference ended. */
function unlikeReference({ hasEnoughRuns, group, divergence }: Reading): Observation | undefined {
  return hasEnoughRuns ? group?.runs.find((run) => divergence || run.wentPast) : undefined;
}

/** The recording may have had a rare hash order. A crash that needs it is still there. */
export function tryTapesEntropy(seen: Reading): RunExperiment | undefined {
  const { question, divergence, replays } = seen;
  const [run, entropy] = [unlikeReference(seen), question.tapeEntropy];
  if (run?.entropy === undefined || !(run.asControl || run.wentPast?.kind === 'crash')) return undefined;
  if (entropy === undefined || !question.canRestart || replays.some((other) => other.entropy === entropy))
    return undefined;
  const limits = divergence && {
    steps: divergence.step + 1 + STEPS_AFTER_DIVERGENCE,
    stepsAfterDivergence: STEPS_AFTER_DIVERGENCE,
  };
  return { ...seen.toEnd("Trying the tape's own entropy"), ...limits, entropy };
}

export function controlThatDiffers(seen: Reading): Observation | undefined {
  const run = unlikeReference(seen);
  return run?.asControl
    ? seen.group?.runs.reduce((best, other) => (other.steps > best.steps ? other : best))
    : undefined;
}

/** The reference's server ended the session by itself, with no error. */
export function checkQuit(seen: Reading): RunExperiment | Conclusion | undefined {
  const [run, runs] = [unlikeReference(seen), seen.group?.runs ?? []];
  if (run?.wentPast?.kind !== 'quit' || seen.divergence) return undefined;
  const { steps } = seen.question;
  const reason = `The recorded server ${run.wentPast.description}, and this build goes on.`;
  const otherRun = runs.find(({ wentPast }) => !wentPast);
  if (otherRun) return { verdict: 'nondeterministic', run, otherRun, step: steps, reason };
  return runs.length < seen.runsToConfirm(steps) ? seen.toEnd('Confirming') : { verdict: 'diverged', run, reason };
}
