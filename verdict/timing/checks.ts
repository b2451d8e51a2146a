import { NEIGHBOURS } from '../../proxy/cadence.ts';
import type { Move } from '../../store/metadata.ts';
import type { Script } from '../../store/script.ts';
import {
  divergeAlike,
  firstDifference,
  gotPast,
  inconclusive,
  longest,
  type Observation,
  type Outcome,
  type RunExperiment,
} from '../evidence.ts';
import type { Reading } from '../reading.ts';
import { NEEDS_ITS_CLOCK, READS_A_CLOCK, REASONS, type Reason, STALLS_UNDER_SHIM } from '../reasons.ts';
import { RUNS } from '../sample.ts';
import { anyDisagreement, startRound } from './rounds.ts';

/** The longest wait for a check in real time. Where the recorded binary itself diverges, a clock is a likely cause. */
const CHECKED_STEPS_MAX = { anyBuild: 200, recordedBuild: 2400 };
const EARLY_STEPS = 10;
const DELAYS_TRIED = 2;

export interface SteppingCheck {
  next?: RunExperiment;
  problem?: Reason;
  disagreeing?: [Observation, Observation];
  /** The divergence was seen in stepped runs only. */
  isUnchecked?: boolean;
}

/** Where the clock is not held, a game that reads it can diverge only because it is stepped. */
export function checkStepping(seen: Reading): SteppingCheck {
  const { question, round } = seen;
  const runs = seen.replays.filter(({ fault, divergedAt }) => !fault || divergedAt !== undefined);
  const [[first], step] = [runs, Math.max(...runs.map(({ divergedAt = Number.POSITIVE_INFINITY }) => divergedAt))];
  if (first?.pace !== 'step' || runs.length < RUNS.repeat || !Number.isFinite(step) || question.inSearch) return {};
  if (runs.every(({ clock }) => clock !== 'real')) return {};
  if (step > CHECKED_STEPS_MAX[question.isRecordedBuild ? 'recordedBuild' : 'anyBuild']) return { isUnchecked: true };
  const checks = seen.ofKind('realtime');
  const passes = checks.filter((check) => check.divergedAt === undefined && gotPast(check, step));
  const divergent = checks.filter(
    (check) =>
      check.divergedAt !== undefined && (seen.areOnTime([check], check.divergedAt) || divergeAlike(first, check)),
  );
  if (divergent.length > 0) {
    const other = [...passes, ...divergent].find((check) => !divergeAlike(first, check));
    return { disagreeing: other && (gotPast(other, first.divergedAt ?? 0) ? [first, other] : [other, first]) };
  }
  if (passes.length >= RUNS.repeat) {
    // A fault that comes and goes could have given this by chance.
    if (runs.length < Math.max(RUNS.steady, seen.runsToConfirm(step))) return { next: seen.again() };
    if (question.mustStep) return { problem: REASONS.steppingDisturbs };
    return { next: startRound(seen, { ...round, inRealTime: READS_A_CLOCK }) };
  }
  if (checks.length >= RUNS.steady)
    return passes.length > 0 ? { problem: REASONS.allRunsLate(true) } : { isUnchecked: true };
  const purpose = 'Confirming in real time';
  return { next: { kind: 'realtime', round, steps: step + 1 + NEIGHBOURS, stepsAfterDivergence: NEIGHBOURS, purpose } };
}

/** Under the shim, a reference with no clock is replayed on a guessed one. That is sound only if the clock does not matter. */
export function checkGuessedClock(seen: Reading): Outcome | undefined {
  const [{ divergence, question, round }, disagreement] = [seen, anyDisagreement(seen)];
  const { clockMattersAt = Number.POSITIVE_INFINITY } = round;
  const noClock = inconclusive(REASONS.noClock, longest(seen.group) ?? seen.replays[0]);
  const differsAt = disagreement?.step ?? (seen.hasEnoughRuns ? divergence?.step : undefined);
  if (differsAt !== undefined && differsAt >= clockMattersAt) return noClock;
  if (!divergence || disagreement || !seen.hasEnoughRuns || question.inSearch) return undefined;
  const [{ step }, [first]] = [divergence, divergence.runs];
  if (first.clock !== 'guessed') return undefined;
  const [faster] = seen.ofKind('clock');
  const purpose = 'Seeing whether the clock matters';
  if (!faster) return { kind: 'clock', round, steps: step + 1, entropy: first.entropy, purpose };
  const changedAt = Math.min(firstDifference(faster, first), faster.steps);
  if (changedAt > step) return undefined;
  if (question.mustStep || step > CHECKED_STEPS_MAX.recordedBuild) return noClock;
  return startRound(seen, { ...round, inRealTime: NEEDS_ITS_CLOCK, clockMattersAt: changedAt });
}

/** A way of waiting that the shim does not know shows in the first steps, and can look like a hang. */
export function checkStallUnderShim(seen: Reading): RunExperiment | undefined {
  const { question, round } = seen;
  const stalls = seen.failures('stalled');
  const step = Math.max(...stalls.map(({ steps }) => steps));
  const isSuspect =
    stalls.length >= RUNS.repeat && stalls.every(({ clock }) => clock !== 'real') && step <= EARLY_STEPS;
  const checks = seen.ofKind('realtime');
  if (!isSuspect || round.inRealTime || !checks.every((check) => gotPast(check, step))) return undefined;
  if (question.inSearch || question.mustStep || seen.replays.some((run) => gotPast(run, step))) return undefined;
  if (checks.length >= RUNS.repeat) return startRound(seen, { ...round, inRealTime: STALLS_UNDER_SHIM });
  return { kind: 'realtime', round, steps: step + 1, purpose: 'Seeing whether it stalls without the shim' };
}

/** A pause of the whole machine can make an input late and leave no trace. That is rare, so it can explain only one run. */
export function checkOurTiming(seen: Reading): Outcome | undefined {
  const { disagreement, replays, round } = seen;
  if (!disagreement || seen.serverWaits) return undefined;
  const [runs, { step }] = [[disagreement.run, disagreement.otherRun], disagreement];
  const delays = runs.flatMap(({ possibleDelays }) => possibleDelays).filter(([move]) => move && move.step <= step + 1);
  if (delays.length === 0) return undefined;
  const reaching = replays.filter((run) => run.steps > step && (gotPast(run, step) || seen.areOnTime([run], step)));
  if (reaching.length < RUNS.proof)
    return seen.isBudgetSpent ? undefined : { ...seen.again(), steps: step + 1 + NEIGHBOURS };
  const givesSame = (left: Observation, right: Observation): boolean => firstDifference(left, right) > step;
  const odd = runs.find((run) => reaching.every((one) => one === run || !givesSame(one, run)));
  const [usual, ...others] = reaching.filter((run) => run !== odd);
  if (!odd || !usual || !others.every((run) => givesSame(run, usual))) return undefined;
  const probes = seen.ofKind('delay');
  if (probes.some((probe) => probe.steps > step && givesSame(probe, odd)))
    return inconclusive(REASONS.unseenDelay, odd);
  const moves = delays.slice(0, DELAYS_TRIED)[probes.length];
  return moves && { kind: 'delay', round, steps: step + 1, moves, purpose: 'Checking our own timing' };
}

/** Ways to send the last inputs up to `step` a step late. */
export async function delaysBefore(script: Script, step: number): Promise<Move[][]> {
  const sends = await script.lastSends(step, DELAYS_TRIED);
  return sends.reverse().map((plan) => plan.inputs.map(({ index }) => ({ input: index, step: plan.step + 1 })));
}
