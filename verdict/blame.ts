// Whether the code is to blame for runs that agree with each other, and not with their reference.
import { inconclusive, longest, type Outcome } from './evidence.ts';
import { type Reading, STEPS_AFTER_DIVERGENCE } from './reading.ts';
import { REASONS } from './reasons.ts';

/** The recorded binary is the control: what it does with the tape's arguments and content, the code cannot be blamed for. */
export function anotherCause(seen: Reading): Outcome | undefined {
  const { question, divergence, replays, group, besideOthers } = seen;
  if (besideOthers && !besideOthers.isOften) return inconclusive(REASONS.seenOnce, besideOthers.run);
  const [run, entropy] = [group?.runs.find(({ wentPast }) => divergence || wentPast), question.tapeEntropy];
  if (question.startAdvice !== undefined && run?.differsAtStart)
    return inconclusive(REASONS.differentStart(question.startAdvice), longest(group));
  // The recording may have had a rare hash order. A crash that needs it is still there.
  const mayNeedEntropy = run?.entropy !== undefined && (run.asControl || run.wentPast?.kind === 'crash');
  if (mayNeedEntropy && entropy && question.canRestart && !replays.some((other) => other.entropy === entropy)) {
    const limits = divergence && {
      steps: divergence.step + 1 + STEPS_AFTER_DIVERGENCE.brief,
      stepsAfterDivergence: STEPS_AFTER_DIVERGENCE.brief,
    };
    return { ...seen.toEnd("Trying the tape's own entropy"), ...limits, entropy };
  }
  return run?.asControl && inconclusive(longest(group)?.asControl ?? run.asControl, longest(group));
}

export function divergenceOf(seen: Reading): Outcome | undefined {
  const { divergence, good, question, unlikeReference: run } = seen;
  if (!divergence) {
    const reason = `The recorded server ${run?.wentPast?.description}, and this build goes on.`;
    return run && { verdict: 'diverged', run, reason };
  }
  // The reference may itself be the odd run of a `--good` build that disagrees with itself.
  if (question.canRestartGood && good.length === 1)
    return { kind: 'good', steps: divergence.step + 1, runs: Math.max(1, seen.runsToConfirm(divergence.step, 1) - 1) };
  return { verdict: 'diverged', run: longest(divergence) };
}
