import { checkQuit, controlThatDiffers, tryTapesEntropy } from './blame.ts';
import { type Conclusion, type Evidence, type Experiment, firstDifference, type Observation } from './evidence.ts';
import { type Group, Reading } from './reading.ts';
import { REASONS, type Reason } from './reasons.ts';
import { checkGuessedClock, checkOurTiming, checkStallUnderShim, checkStepping } from './timing/checks.ts';
import { searchMoves } from './timing/moves.ts';

/** `when` and `next` are the row as the manual prints it. `apply` gives nothing if the row does not match. */
interface Row {
  when: string;
  next: string;
  apply(seen: Reading): Experiment | Conclusion | undefined | false;
}

const SILENT_STEPS = 4;

/** Every verdict of a replay comes from here. The first row that matches wins. */
export const ROWS: Row[] = [
  {
    when: 'The tape lost its framing, or has no snapshots',
    next: '`inconclusive`',
    apply: ({ question: { obstacle } }) => obstacle && inconclusive(obstacle),
  },
  {
    when: 'The `--good` build has not run',
    next: 'run it',
    apply: ({ question, good }) =>
      question.reference === 'good' && good.length === 0 && { kind: 'good', steps: Number.POSITIVE_INFINITY },
  },
  {
    when: 'The `--good` build fails, or disagrees with itself',
    next: '`inconclusive`',
    apply: ({ good, divergence }) => {
      const unsound = good.find(({ verdict }) => verdict !== 'recorded' && verdict !== 'identical');
      if (!unsound) return false;
      const { reasonCode, reason } = REASONS.goodUnsound(
        unsound.verdict === 'inconclusive' || !divergence ? unsound.reason : undefined,
      );
      return inconclusive({ reasonCode: unsound.reasonCode ?? reasonCode, reason }, divergence?.runs[0]);
    },
  },
  {
    when: 'A run is unlike its reference, and started from another save',
    next: '`inconclusive`',
    apply: ({ runs }) => {
      const run = runs.find(({ missingSave }) => missingSave);
      return run?.missingSave && inconclusive(run.missingSave, run);
    },
  },
  {
    when: 'A run crashed, and too few runs show how often',
    next: 'run again',
    apply: (seen) =>
      seen.failures('crashed').length > 0 &&
      runsThatCouldCrash(seen) < seen.runsToConfirm(seen.question.steps) &&
      !seen.isBudgetSpent &&
      seen.toEnd('Seeing whether it crashes again'),
  },
  {
    when: 'A run crashed',
    next: '`crashed`',
    apply: (seen) => failed('crashed', seen.failures('crashed'), runsThatCouldCrash(seen)),
  },
  {
    when: "The server's stream is not framed, or it closed with no exit code",
    next: '`inconclusive`',
    apply: (seen) => {
      const [run] = [...seen.failures('unframed'), ...seen.failures('exit-unknown')];
      return run?.failure && inconclusive(REASONS.ofFailure(run.failure), run);
    },
  },
  {
    when: 'Two runs stalled in their first steps, and only under the shim',
    next: 'run in real time',
    apply: checkStallUnderShim,
  },
  {
    when: 'Two runs stalled',
    next: '`stalled`',
    apply: (seen) => {
      const stalls = seen.failures('stalled');
      return stalls.length >= seen.question.stallsRequired && failed('stalled', stalls, stalls.length);
    },
  },
  {
    when: 'Late or uncertain inputs may matter, unless the server waits for input',
    next: 'see whether it waits',
    apply: ({ serverWaits, question, replays, round }) =>
      serverWaits === undefined &&
      replays.some(
        ({ late, divergedAt, possibleMoves }) =>
          possibleMoves.length > 0 || (late.length > 0 && (divergedAt !== undefined || question.reference === 'none')),
      ) && { kind: 'silence', round, steps: SILENT_STEPS, purpose: 'Seeing whether the server waits for input' },
  },
  {
    when: 'An uncertain input before the divergence has an untried step',
    next: 'try it',
    apply: (seen) => searchMoves(seen).next,
  },
  {
    when: 'Every stepped run diverges, with its clock not held, and real time has not shown the same',
    next: 'run in real time',
    apply: (seen) => checkStepping(seen).next,
  },
  {
    when: 'Only stepped runs diverge, and real time is forbidden or always late',
    next: '`inconclusive`',
    apply: (seen) => {
      const { problem } = checkStepping(seen);
      return problem && inconclusive(problem, seen.replays[0]);
    },
  },
  {
    when: 'Runs diverge from a reference with no clock, and a clock may be why',
    next: 'vary the clock, then run in real time',
    apply: (seen) => checkGuessedClock(seen).next,
  },
  {
    when: 'The clock does matter, and real time does not match the reference either',
    next: '`inconclusive`',
    apply: (seen) => {
      const { problem } = checkGuessedClock(seen);
      return problem && inconclusive(problem, longest(seen.group) ?? seen.replays[0]);
    },
  },
  {
    when: 'One run in real time differs from the rest, just after an input',
    next: 'send that input late',
    apply: (seen) => checkOurTiming(seen).next,
  },
  {
    when: 'The late input gives that very run',
    next: '`inconclusive`',
    apply: (seen) => {
      const { lateRun } = checkOurTiming(seen);
      return lateRun && inconclusive(REASONS.unseenDelay, lateRun);
    },
  },
  {
    when: 'Runs that were on time disagree',
    next: '`nondeterministic`',
    apply: (seen) => {
      const [run, otherRun] = seen.disagreement?.runs ?? checkStepping(seen).disagreeing ?? [];
      return run && otherRun && { verdict: 'nondeterministic', run, otherRun, step: firstDifference(run, otherRun) };
    },
  },
  {
    when: 'Runs diverge, and some steps of uncertain inputs could not be tried',
    next: '`inconclusive`',
    apply: (seen) => {
      const { untried = 0 } = searchMoves(seen);
      return seen.hasEnoughRuns && untried > 0 && inconclusive(REASONS.uncertainInputs(untried), longest(seen.group));
    },
  },
  {
    when: 'The server was started another way, and values differ at step 0',
    next: '`inconclusive`',
    apply: ({ hasEnoughRuns, group, question: { startAdvice } }) =>
      hasEnoughRuns &&
      startAdvice !== undefined &&
      group?.runs[0].differsAtStart &&
      inconclusive(REASONS.differentStart(startAdvice), longest(group)),
  },
  {
    when: 'The recorded binary is unlike its tape, or a build gets past its crash',
    next: "run with the tape's entropy, once",
    apply: tryTapesEntropy,
  },
  {
    when: 'The recorded binary is unlike its tape',
    next: '`inconclusive`',
    apply: (seen) => {
      const run = controlThatDiffers(seen);
      return run?.asControl && inconclusive(run.asControl, run);
    },
  },
  {
    when: "Runs go on where the reference's server ended the session",
    next: 'confirm it, then `diverged`',
    apply: checkQuit,
  },
  {
    when: 'Runs diverge from a `--good` build that has run only once',
    next: 'run that again',
    apply: ({ hasEnoughRuns, divergence, good, question }) =>
      hasEnoughRuns &&
      question.canRestartGood &&
      good.length === 1 &&
      divergence && { kind: 'good', steps: divergence.step + 1 },
  },
  {
    when: 'Enough runs agree',
    next: '`identical`, `diverged` or `recorded`',
    apply: ({ hasEnoughRuns, group, divergence, question: { reference, runs } }) => {
      if (!hasEnoughRuns) return false;
      if (divergence) return { verdict: 'diverged', run: longest(divergence) };
      const run = group?.runs.at(-1);
      if (reference !== 'none') return { verdict: 'identical', run };
      return runs > 1 ? { verdict: 'identical', run, otherRun: group?.runs[0] } : { verdict: 'recorded', run };
    },
  },
  {
    when: 'The budget of runs is spent',
    next: '`inconclusive`',
    apply: ({ isBudgetSpent, question, replays }) =>
      isBudgetSpent && inconclusive(REASONS.allRunsLate(question.canRestart), replays.at(-1)),
  },
  {
    when: 'Anything else, such as one stall, or only late runs diverging',
    next: 'run again',
    apply: (seen) => seen.again(),
  },
];

/** The next experiment to make, or the verdict. */
export function next(evidence: Evidence): Experiment | Conclusion {
  const seen = new Reading(evidence);
  for (const { apply } of ROWS) {
    const outcome = apply(seen);
    if (outcome) return outcome;
  }
  throw new Error('The last row matches all evidence.');
}

function inconclusive(reason: Reason, run?: Observation): Conclusion {
  return { verdict: 'inconclusive', ...reason, run };
}

function failed(verdict: 'crashed' | 'stalled', failures: Observation[], outOf: number): Conclusion | undefined {
  const [[run], failedRuns] = [failures, failures.length];
  const count = verdict === 'crashed' && outOf > 1 ? ` It crashed in ${failedRuns} of ${outOf} runs.` : '';
  return run && { verdict, reason: `${run.failure?.message}${count}`, run, failedRuns };
}

function runsThatCouldCrash(seen: Reading): number {
  const crashes = seen.failures('crashed');
  return seen.runs.filter((run) => crashes.includes(run) || run.steps >= seen.question.steps).length;
}

function longest(group: Group | undefined): Observation | undefined {
  return group?.runs.reduce((best, run) => (run.steps > best.steps ? run : best));
}
