import { NEIGHBOURS } from '../../proxy/cadence.ts';
import type { Move } from '../../store/metadata.ts';
import type { Script } from '../../store/script.ts';
import { divergeAlike, firstDifference, gotPast, type Observation, type RunExperiment } from '../evidence.ts';
import type { Reading } from '../reading.ts';
import { NEEDS_ITS_CLOCK, READS_A_CLOCK, REASONS, type Reason, STALLS_UNDER_SHIM } from '../reasons.ts';

// The ways in which sr-tape's own timing could make a sound build look faulty.

/** The longest wait for a check in real time. Where the recorded binary itself diverges, a clock is a likely cause. */
const CHECKED_STEPS_MAX = { anyBuild: 200, recordedBuild: 2400 };
const CHECKS = { toPass: 2, most: 5 };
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
  const runs = seen.replays.filter(({ failure, divergedAt }) => !failure || divergedAt !== undefined);
  const [[first], step] = [runs, Math.max(...runs.map(({ divergedAt = Number.POSITIVE_INFINITY }) => divergedAt))];
  if (first?.pace !== 'step' || runs.length < 2 || !Number.isFinite(step) || question.inSearch) return {};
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
  if (passes.length >= CHECKS.toPass) {
    // A fault that comes and goes could have given this by chance.
    if (runs.length < Math.max(CHECKS.most, seen.runsToConfirm(step))) return { next: seen.again() };
    if (question.mustStep) return { problem: REASONS.steppingDisturbs };
    return { next: seen.startRound({ ...round, inRealTime: READS_A_CLOCK }) };
  }
  if (checks.length >= CHECKS.most)
    return passes.length > 0 ? { problem: REASONS.allRunsLate(true) } : { isUnchecked: true };
  const purpose = 'Confirming in real time';
  return { next: { kind: 'realtime', round, steps: step + 1 + NEIGHBOURS, stepsAfterDivergence: NEIGHBOURS, purpose } };
}

/** Under the shim, a reference with no clock is replayed on a guessed one. That is sound only if the clock does not matter. */
export function checkGuessedClock(seen: Reading): { next?: RunExperiment; problem?: Reason } {
  const { divergence, disagreement, question, round } = seen;
  const { clockMattersAt = Number.POSITIVE_INFINITY } = round;
  const differsAt = disagreement?.step ?? (seen.hasEnoughRuns ? divergence?.step : undefined);
  if (differsAt !== undefined && differsAt >= clockMattersAt) return { problem: REASONS.noClock };
  if (!divergence || disagreement || !seen.hasEnoughRuns || question.inSearch) return {};
  const {
    step,
    runs: [first],
  } = divergence;
  if (first.clock !== 'guessed') return {};
  const [faster] = seen.ofKind('clock');
  const purpose = 'Seeing whether the clock matters';
  if (!faster) return { next: { kind: 'clock', round, steps: step + 1, entropy: first.entropy, purpose } };
  const changedAt = Math.min(firstDifference(faster, first), faster.steps);
  if (changedAt > step) return {};
  if (question.mustStep || step > CHECKED_STEPS_MAX.recordedBuild) return { problem: REASONS.noClock };
  return { next: seen.startRound({ ...round, inRealTime: NEEDS_ITS_CLOCK, clockMattersAt: changedAt }) };
}

/** A way of waiting that the shim does not know shows in the first steps, and can look like a hang. */
export function checkStallUnderShim(seen: Reading): RunExperiment | undefined {
  const { question, round } = seen;
  const stalls = seen.failures('stalled');
  const step = Math.max(...stalls.map(({ steps }) => steps));
  const isSuspect = stalls.length >= 2 && stalls.every(({ clock }) => clock !== 'real') && step <= EARLY_STEPS;
  const checks = seen.ofKind('realtime');
  if (!isSuspect || round.inRealTime || !checks.every((check) => gotPast(check, step))) return undefined;
  if (question.inSearch || question.mustStep) return undefined;
  if (checks.length >= CHECKS.toPass) return seen.startRound({ ...round, inRealTime: STALLS_UNDER_SHIM });
  return { kind: 'realtime', round, steps: step + 1, purpose: 'Seeing whether it stalls without the shim' };
}

/** A pause of the whole machine can make an input late and leave no trace. That is rare, so it can explain only one run. */
export function checkOurTiming(seen: Reading): { next?: RunExperiment; lateRun?: Observation } {
  const { disagreement, replays, round } = seen;
  if (!disagreement || seen.serverWaits) return {};
  const { runs, step } = disagreement;
  const delays = runs.flatMap(({ possibleDelays }) => possibleDelays).filter(([move]) => move && move.step <= step + 1);
  if (delays.length === 0 || !runs.every((run) => replays.includes(run))) return {};
  const reaching = replays.filter((run) => run.steps > step && (gotPast(run, step) || seen.areOnTime([run], step)));
  if (reaching.length < 3) return seen.isBudgetSpent ? {} : { next: { ...seen.again(), steps: step + 1 + NEIGHBOURS } };
  const givesSame = (left: Observation, right: Observation): boolean => firstDifference(left, right) > step;
  const odd = runs.find((run) => reaching.every((one) => one === run || !givesSame(one, run)));
  const [usual, ...others] = reaching.filter((run) => run !== odd);
  if (!odd || !usual || !others.every((run) => givesSame(run, usual))) return {};
  const probes = seen.ofKind('delay');
  if (probes.some((probe) => probe.steps > step && givesSame(probe, odd))) return { lateRun: odd };
  const moves = delays.slice(0, DELAYS_TRIED)[probes.length];
  return { next: moves && { kind: 'delay', round, steps: step + 1, moves, purpose: 'Checking our own timing' } };
}

/** Ways to send the last inputs up to `step` a step late. */
export async function delaysBefore(script: Script, step: number): Promise<Move[][]> {
  const sends = await script.lastSends(step, DELAYS_TRIED);
  return sends.reverse().map((plan) => plan.inputs.map(({ index }) => ({ input: index, step: plan.step + 1 })));
}
