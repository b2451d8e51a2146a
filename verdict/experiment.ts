import { changesValues } from '../differ/hints.ts';
import { diffSnapshots } from '../differ/snapshot.ts';
import { failureOf } from '../replayer/fault.ts';
import type { Run } from '../replayer/run.ts';
import type { Runner } from '../replayer/runner.ts';
import { endingOf, type TapeEnding } from '../store/ending.ts';
import type { Script } from '../store/script.ts';
import type { Tape } from '../store/tape.ts';
import type { Observation, RunExperiment } from './evidence.ts';
import { keyOf } from './reading.ts';
import { REASONS, type Reason } from './reasons.ts';
import { compareRuns } from './report/context.ts';
import { compareStarts, listDifferences, type StartComparison } from './start.ts';
import { delaysBefore } from './timing/checks.ts';
import { movesBefore } from './timing/moves.ts';

/** A build, a script, and what to compare them with: a tape, another build, or else the build's own runs. */
export interface Subject {
  runner: Runner;
  script: Script;
  tape?: Tape;
  good?: Runner;
  /** Its runs are to be a reference, so a panic that the server lives on after is no failure. */
  allowsPanics?: boolean;
  /** Asked when enough runs have agreed with the reference. */
  needsAnotherRun?(reference: Tape, runs: Run[]): Promise<boolean>;
}

/** Makes one run, and reduces it to what the table needs. */
export async function perform(
  experiment: RunExperiment,
  { runner, script: unmoved, good, allowsPanics }: Subject,
  reference: Tape | undefined,
  earlierRuns: Map<Observation | undefined, Run>,
): Promise<[Observation, Run]> {
  const { kind, round, moves = [], steps } = experiment;
  const { criteria } = runner;
  const timed = kind === 'clock' ? unmoved.withOtherTiming() : unmoved;
  const script = kind === 'silence' ? unmoved.silenced(steps) : timed.moved([...round.moves, ...moves]).cutTo(steps);
  if (round.inRealTime) runner.stopStepping(round.inRealTime, unmoved);
  const run = await runner.run(script, {
    ...experiment,
    reference: kind === 'silence' ? undefined : reference,
    inRealTime: kind === 'realtime',
    allowsPanics: allowsPanics || kind === 'silence',
  });
  const { pace, late, divergedAt, ranUnprompted, entropy, tape } = run;
  const differsFrom = new Map<Observation, number>();
  for (const [other, otherRun] of earlierRuns) {
    const isAlike = other?.experiment.kind === 'replay' || keyOf(other?.experiment.moves) === keyOf(moves);
    if (other?.experiment.round !== round || !isAlike || kind === 'silence' || other.experiment.kind === 'silence')
      continue;
    const shared = Math.min(tape.steps, other.steps);
    const [one = shared, another = shared] = [divergedAt, other.divergedAt];
    // While both match the reference they agree, although a tolerance may put them further apart than itself.
    const from = reference ? Math.min(one, another) : 0;
    const step =
      reference && one !== another
        ? from
        : (await compareRuns(otherRun.tape, tape, reference, criteria, from)).result.firstDivergence?.step;
    if (step !== undefined && step < shared) differsFrom.set(other, step);
  }
  const start =
    divergedAt === 0 &&
    reference &&
    diffSnapshots(await reference.snapshot(0), await tape.snapshot(0), criteria, { foldsRepeats: true });
  // Both builds get the same inputs on the same steps, so with --good it does not matter where they were recorded.
  const mayMove = kind === 'replay' && !good && reference?.label === script.source.label;
  const isUnsettled = mayMove && divergedAt !== undefined && divergedAt >= reference.annotations.settledSteps;
  const differsAt = Math.min(...differsFrom.values());
  const mayBeLate = kind === 'replay' && pace === 'realtime' && Number.isFinite(differsAt);
  const failure = await failureOf(run, script, reference);
  const goesOn =
    script.expectsExtraSnapshot && !run.failure && divergedAt === undefined && run.ending.kind === 'finished';
  const ended = goesOn && reference ? await endingOf(reference) : undefined;
  const wentPast = ended?.isOfOlderBuild ? undefined : ended;
  const isUnlike = kind === 'replay' && (divergedAt !== undefined || failure || wentPast);
  const starts = isUnlike && reference ? await compareStarts(reference, run, runner.build) : undefined;
  const observation: Observation = {
    experiment,
    pace,
    late,
    divergedAt,
    ranUnprompted,
    entropy,
    clock: clockOf(run, reference),
    steps: tape.steps,
    failure,
    wentPast,
    asControl: mayMove && starts?.isControl ? reasonForControl(starts, wentPast) : undefined,
    missingSave: starts && reasonForSaves(starts),
    differsFrom,
    differsAtStart: !!start && changesValues(start.differences, criteria.profile.fieldNames.version),
    possibleMoves: isUnsettled ? await movesBefore(script, divergedAt) : [],
    possibleDelays: mayBeLate ? await delaysBefore(script, differsAt) : [],
  };
  return [observation, run];
}

function reasonForControl({ differences, knowsFiles }: StartComparison, wentPast: TapeEnding | undefined): Reason {
  const known = differences.length > 0 ? listDifferences(differences) : undefined;
  return REASONS.recordedBinary(known, knowsFiles, wentPast?.description);
}

function reasonForSaves({ differences }: StartComparison): Reason | undefined {
  const saves = differences.filter(({ kind }) => kind === 'save');
  return saves.length > 0 ? REASONS.missingSave(listDifferences(saves)) : undefined;
}

function clockOf({ usedShim, tape, divergedAt = 0 }: Run, reference: Tape | undefined): Observation['clock'] {
  const outranThread = (one: Tape | undefined): boolean =>
    (one?.summary.outranThreadAt ?? Number.POSITIVE_INFINITY) <= divergedAt;
  if (!usedShim || outranThread(tape) || outranThread(reference)) return 'real';
  return !reference || divergedAt < (reference.summary.clockSteps ?? 0) ? 'exact' : 'guessed';
}
