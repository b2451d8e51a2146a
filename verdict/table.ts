import { anotherCause, divergenceOf } from './blame.ts';
import { type Conclusion, type Evidence, inconclusive, type Observation, type Outcome } from './evidence.ts';
import { Reading, type Row } from './reading.ts';
import { REASONS } from './reasons.ts';
import { ruleOutTiming } from './timing/table.ts';

/** Every verdict of a replay comes from here. The first row that matches wins. */
export const ROWS: Row[] = [
  {
    when: 'The tape, the `--good` build, the save or the stream gives nothing to compare',
    next: '`inconclusive`',
    apply: nothingToCompare,
  },
  {
    when: 'A run crashed',
    next: 'see how often, then `crashed`',
    apply: (seen) => {
      const crashes = seen.failures('crashed');
      if (crashes.length === 0) return false;
      const outOf = seen.runs.filter((run) => crashes.includes(run) || run.steps >= seen.question.steps).length;
      if (outOf < seen.runsToConfirm(seen.question.steps) && !seen.isBudgetSpent)
        return seen.toEnd('Seeing whether it crashes again');
      return failed('crashed', crashes, outOf > 1 ? ` It crashed in ${crashes.length} of ${outOf} runs.` : '');
    },
  },
  {
    when: 'Timing was not held, and may be why a run differs',
    next: '[rule that out](inexact-timing.md)',
    apply: ruleOutTiming,
  },
  {
    when: 'Two runs stalled',
    next: '`stalled`',
    apply: (seen) => seen.hasStalled && failed('stalled', seen.failures('stalled')),
  },
  {
    when: 'Two runs disagree',
    next: '`nondeterministic`',
    apply: ({ disagreement }) => disagreement && { verdict: 'nondeterministic', ...disagreement },
  },
  {
    when: 'Too few runs agree, or there is time for more',
    next: 'run again',
    apply: (seen) => {
      if (!seen.hasEnoughRuns) return seen.again();
      const { group, question } = seen;
      return (
        question.hasSpareTime &&
        !seen.unlikeReference &&
        group?.runs[0].pace === 'step' && { kind: 'extra', agreed: group.runs }
      );
    },
  },
  {
    when: "A thread's work may outlast a wait of the loop's",
    next: 'make it late',
    apply: ({ question: { triesLateThreads }, unlikeReference, replays }) =>
      (triesLateThreads === 'any' || (triesLateThreads && unlikeReference)) &&
      replays.some(({ lateEntropies }) => lateEntropies?.length) && { kind: 'late', runs: replays },
  },
  {
    when: 'Something other than the code may be why a run went wrong',
    next: 'test that, then `inconclusive`',
    apply: anotherCause,
  },
  {
    when: 'The runs are unlike their reference',
    next: '`diverged`',
    apply: divergenceOf,
  },
  {
    when: 'Anything else',
    next: '`identical` or `recorded`',
    apply: ({ group, question: { reference, runs, unframedEnd } }) => {
      // The extra runs only had to agree. In real time there are none, and the first may have been late.
      const run = group?.runs.at(group.runs[0].pace === 'step' ? runs - 1 : -1);
      if (unframedEnd) return inconclusive(unframedEnd, run);
      if (reference !== 'none') return { verdict: 'identical', run };
      return runs > 1 ? { verdict: 'identical', run, otherRun: group?.runs[0] } : { verdict: 'recorded', run };
    },
  },
];

/** The next experiment to make, or the verdict. */
export function next(evidence: Evidence): Outcome {
  const seen = new Reading(evidence);
  return ROWS.reduce<Outcome | undefined | false>((outcome, { apply }) => outcome || apply(seen), false) as Outcome;
}

function nothingToCompare(seen: Reading): Outcome | undefined {
  const { question, good, runs, divergence } = seen;
  if (question.obstacle) return inconclusive(question.obstacle);
  if (question.reference === 'good' && good.length === 0)
    return { kind: 'good', steps: Number.POSITIVE_INFINITY, runs: 1 };
  const unsound = good.find(({ verdict }) => verdict !== 'recorded' && verdict !== 'identical');
  if (unsound) {
    const detail = unsound.verdict === 'inconclusive' || !divergence ? unsound.reason : undefined;
    const { reasonCode, reason } = REASONS.goodUnsound(detail);
    return inconclusive({ reasonCode: unsound.reasonCode ?? reasonCode, reason }, divergence?.runs[0]);
  }
  const withOtherSave = runs.find(({ missingSave }) => missingSave);
  if (withOtherSave?.missingSave) return inconclusive(withOtherSave.missingSave, withOtherSave);
  const [unread] = [...seen.failures('unframed'), ...seen.failures('exit-unknown')];
  if (!unread?.fault || seen.failures('crashed').length > 0) return undefined;
  return inconclusive(REASONS.ofFault(unread.fault), unread);
}

function failed(verdict: 'crashed' | 'stalled', [run, ...others]: Observation[], count = ''): Conclusion {
  return { verdict, reason: `${run?.fault?.reason}${count}`, run, failedRuns: 1 + others.length };
}
