import { withLateThread } from '../builds/entropy.ts';
import { changesValues } from '../differ/hints.ts';
import { type Criteria, diffSnapshots } from '../differ/snapshot.ts';
import type { Trial } from '../replayer/run.ts';
import type { Runner } from '../replayer/runner.ts';
import { endingOf, type TapeEnding } from '../store/ending.ts';
import type { Script } from '../store/script.ts';
import type { Tape } from '../store/tape.ts';
import { earliestDifference } from '../world/first.ts';
import type { Observation, RunExperiment } from './evidence.ts';
import type { TimeBudget } from './extra-runs.ts';
import { REASONS, type Reason } from './reasons.ts';
import { compareRuns } from './report/context.ts';
import { listDifferences } from './report/start.ts';
import { compareStarts, type StartComparison } from './start.ts';
import { scriptFor, timingOf } from './timing/observe.ts';
import { keyOfMoves } from './timing/rounds.ts';

/** A build, a script, and what to compare them with: a tape, another build, or else the build's own runs. */
export interface Subject {
  runner: Runner;
  script: Script;
  tape?: Tape;
  good?: Runner;
  /** The run that `tape` is, if it can be made again. */
  madeTape?: { runner: Runner; run: Trial };
  /** Its runs are to be a reference, so a panic that the server lives on after is no failure. */
  allowsPanics?: boolean;
  /** With neither of those: the tape whose server's exit each run's is compared with. */
  endsLike?: Tape;
  /** Without it, no more runs are made than must be. */
  spareTime?: TimeBudget;
  /** Asked when enough runs have agreed with the reference. */
  needsAnotherRun?(reference: Tape, runs: Trial[]): Promise<boolean>;
}

/** Makes one run, and reduces it to what the table needs. It is compared with `reference`, and with `earlier` runs. */
export async function perform(
  experiment: RunExperiment,
  { runner, script: whole, good, allowsPanics, endsLike }: Subject,
  reference: Tape | undefined,
  earlier: Map<Observation, Trial>,
): Promise<[Observation, Trial]> {
  const { kind, round } = experiment;
  const [{ criteria }, script] = [runner, scriptFor(experiment, whole)];
  if (round.inRealTime) runner.stopStepping(round.inRealTime, whole);
  const trial = await runner.run({
    ...experiment,
    script,
    endsLike,
    reference: kind === 'silence' ? undefined : reference,
    inRealTime: kind === 'realtime',
    outlastsLateInputs: script.expectsExtraSnapshot && !runner.serverWaits,
    allowsPanics: allowsPanics || kind === 'silence',
  });
  const { fault, divergedAt, entropy, durationMs, tape } = trial;
  const differsFrom = new Map<Observation, number>();
  for (const [other, otherTrial] of earlier) {
    if (!isComparable(other.experiment, experiment)) continue;
    const step = await earliestDifference(await partAt(otherTrial, trial, criteria), otherTrial.tape, tape, criteria);
    if (step !== undefined) differsFrom.set(other, step);
  }
  const start =
    divergedAt === 0 &&
    reference &&
    diffSnapshots(await reference.snapshot(0), await tape.snapshot(0), criteria, { foldsRepeats: true });
  // A run of `--good` may itself have got further before it quit.
  const endedHere = (reference?.summary.lostSnapshots ?? 0) <= (script.source.lostSnapshots ?? 0);
  const goesOn = trial.goesOn && endedHere && !fault && divergedAt === undefined;
  const ended = goesOn && reference ? await endingOf(reference) : undefined;
  const wentPast = ended?.isOfOlderBuild ? undefined : ended;
  const isUnlike = kind === 'replay' && (divergedAt !== undefined || fault || wentPast);
  const starts = isUnlike && reference ? await compareStarts(reference, trial, runner.build) : undefined;
  // With --good both builds get the same inputs on the same steps, so it does not matter where they were recorded.
  const isOfTape = kind === 'replay' && !good && reference?.label === script.source.label;
  const lateThreads = trial.overlaps.toTry(divergedAt, reference?.summary.outranThreadAt !== undefined);
  const observation: Observation = {
    ...(await timingOf(trial, isOfTape, Math.min(...differsFrom.values()))),
    experiment,
    fault,
    divergedAt,
    entropy,
    durationMs,
    steps: tape.steps,
    wentPast,
    lateEntropies: lateThreads.map((late) => withLateThread(entropy ?? '', late)),
    asControl:
      isOfTape && starts?.isControl && !runner.options.network ? reasonForControl(starts, wentPast) : undefined,
    missingSave: starts && reasonForSaves(starts),
    differsFrom,
    differsAtStart: !!start && changesValues(start.differences, criteria.profile.fieldNames.version),
  };
  return [observation, trial];
}

function isComparable(earlier: RunExperiment, later: RunExperiment): boolean {
  const hasSameInputs = earlier.kind === 'replay' || keyOfMoves(earlier.moves) === keyOfMoves(later.moves);
  return earlier.round === later.round && hasSameInputs && earlier.kind !== 'silence' && later.kind !== 'silence';
}

/** The first step on which two runs differ. */
async function partAt(left: Trial, right: Trial, criteria: Criteria): Promise<number | undefined> {
  const [{ reference }, shared] = [right.spec, Math.min(left.tape.steps, right.tape.steps)];
  const [one = shared, another = shared] = [left.divergedAt, right.divergedAt];
  // While both match the reference they agree, although a tolerance may put them further apart than itself.
  const from = reference ? Math.min(one, another) : 0;
  if (from >= shared) return undefined;
  if (reference && one !== another) return from;
  return (await compareRuns(left.tape, right.tape, reference, criteria, from)).result.firstDivergence?.step;
}

function reasonForControl({ differences, knowsFiles }: StartComparison, wentPast: TapeEnding | undefined): Reason {
  const known = differences.length > 0 ? listDifferences(differences) : undefined;
  return REASONS.recordedBinary(known, knowsFiles, wentPast?.description);
}

function reasonForSaves({ differences }: StartComparison): Reason | undefined {
  const saves = differences.filter(({ kind }) => kind === 'save');
  return saves.length > 0 ? REASONS.missingSave(listDifferences(saves)) : undefined;
}
