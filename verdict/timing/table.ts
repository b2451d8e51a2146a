// What stands behind one row of the verdict table: the ways in which our own timing could give a wrong verdict.
// On a tape that the shim recorded, runs that it holds match no row here. Only an early stall of theirs is checked.

import { disagreementOf, inconclusive, longest, type Outcome } from '../evidence.ts';
import type { Reading, Row } from '../reading.ts';
import { REASONS } from '../reasons.ts';
import { checkGuessedClock, checkOurTiming, checkStallUnderShim, checkStepping } from './checks.ts';
import { needsEveryInputOnTime } from './late.ts';
import { searchMoves } from './moves.ts';
import { anyDisagreement } from './rounds.ts';

const SILENT_STEPS = 4;

export const TIMING_ROWS: Row[] = [
  {
    when: 'Late or uncertain inputs may matter, unless the server waits for input',
    next: 'see whether it waits',
    apply: ({ serverWaits, question, replays, round }) =>
      serverWaits === undefined &&
      replays.some(
        ({ late, divergedAt, possibleMoves, endsInDoubt }) =>
          endsInDoubt ||
          possibleMoves.length > 0 ||
          (late.length > 0 && (divergedAt !== undefined || needsEveryInputOnTime(question))),
      ) && { kind: 'silence', round, steps: SILENT_STEPS, purpose: 'Seeing whether the server waits for input' },
  },
  {
    when: 'An uncertain input before the divergence has an untried step',
    next: 'try it',
    apply: (seen) => searchMoves(seen).next,
  },
  {
    when: 'Every stepped run diverges, with its clock not held',
    next: 'run in real time; `inconclusive` if that is forbidden or always late',
    apply: (seen) => {
      const { next, problem } = checkStepping(seen);
      return problem ? inconclusive(problem, seen.replays[0]) : next;
    },
  },
  {
    when: 'Runs diverge from a reference with no clock',
    next: 'vary the clock; if it matters, run in real time, and `inconclusive` if that differs too',
    apply: checkGuessedClock,
  },
  {
    when: 'One run in real time differs from the rest, just after an input',
    next: 'send that input late; `inconclusive` if that gives the same run',
    apply: checkOurTiming,
  },
  {
    when: 'Runs that were on time disagree, in these experiments or before them',
    next: '`nondeterministic`',
    apply: (seen) => {
      const [run, otherRun] = checkStepping(seen).disagreeing ?? [];
      const found = anyDisagreement(seen) ?? (run && otherRun && disagreementOf(run, otherRun));
      return !seen.disagreement && found && { verdict: 'nondeterministic', ...found };
    },
  },
  {
    when: 'Runs diverge, and some steps of uncertain inputs could not be tried',
    next: '`inconclusive`',
    apply: (seen) => {
      const { untried = 0 } = seen.hasEnoughRuns && !seen.disagreement ? searchMoves(seen) : {};
      return untried > 0 && inconclusive(REASONS.uncertainInputs(untried), longest(seen.group));
    },
  },
  {
    when: 'The budget of runs is spent, and too many were late',
    next: '`inconclusive`',
    apply: ({ isBudgetSpent, hasEnoughRuns, disagreement, question, replays }) =>
      isBudgetSpent &&
      !hasEnoughRuns &&
      !disagreement &&
      inconclusive(REASONS.allRunsLate(question.canRestart), replays.at(-1)),
  },
];

/** Nothing once timing cannot be why. */
export function ruleOutTiming(seen: Reading): Outcome | undefined | false {
  if (seen.hasStalled) return checkStallUnderShim(seen);
  return TIMING_ROWS.reduce<ReturnType<Row['apply']>>((outcome, { apply }) => outcome || apply(seen), false);
}
