import { adviceOnStart, isRecordedBuild } from '../builds/origin.ts';
import type { Run } from '../replayer/run.ts';
import type { Runner } from '../replayer/runner.ts';
import type { Script } from '../store/script.ts';
import type { Tape } from '../store/tape.ts';
import type { Conclusion, Evidence, Observation, Question } from './evidence.ts';
import { perform, type Subject } from './experiment.ts';
import { Reading } from './reading.ts';
import { REASONS } from './reasons.ts';
import { compareStarts, type StartComparison } from './start.ts';
import { next } from './table.ts';
import { checkStepping } from './timing/checks.ts';

/** What a search knows from its earlier verdicts. */
export type Assumptions = Partial<Pick<Question, 'runs' | 'first' | 'inSearch' | 'takesOneRun' | 'stallsRequired'>>;

/** A conclusion, with the real runs behind it. They last as long as their runners. */
export interface Decision extends Omit<Conclusion, 'run' | 'otherRun'> {
  /** Absent if the tape cannot be replayed. */
  run: Run | undefined;
  /** The run of `--good`, or the second of two that were compared with each other. */
  otherRun: Run | undefined;
  goodRun: Run | undefined;
  /** For `nondeterministic`: a run of the same build that disagrees with `run`. */
  rival: Run | undefined;
  /** Every run of the build that had the same inputs and timing as `run`. */
  ownRuns: Run[];
  /** What `run` was compared with. */
  reference: Tape | undefined;
  /** With the moves that were kept. */
  script: Script;
  /** What went into `run` beside its reference, unless they agree. */
  starts: StartComparison | undefined;
  confirmed: boolean;
  notes: string[];
}

/** Makes the experiments that the table asks for, until it gives a verdict. */
export async function decide(subject: Subject, assumptions: Assumptions = {}): Promise<Decision> {
  const { runner, script, tape, good } = subject;
  const question = { ...questionOf(subject), ...assumptions };
  const serverWaits = runner.canRestart ? runner.serverWaits : (tape?.summary.serverWaits ?? false);
  const evidence: Evidence = { question, runs: [], good: [], serverWaits };
  const runs = new Map<Observation | undefined, Run>();
  let goodRun: Run | undefined;
  for (;;) {
    const outcome = next(evidence);
    const reference = good ? goodRun?.tape : tape;
    if ('verdict' in outcome) {
      const [run, second] = [runs.get(outcome.run), runs.get(outcome.otherRun)];
      const { verdict } = outcome;
      const ownRuns = evidence.runs.flatMap((seen) => (isLike(seen, outcome.run) ? (runs.get(seen) ?? []) : []));
      const mayRunAgain = verdict === 'identical' && run?.pace === 'step' && ownRuns.length >= question.runs;
      if (mayRunAgain && reference && (await subject.needsAnotherRun?.(reference, ownRuns))) {
        question.runs = ownRuns.length + 1;
        continue;
      }
      const seen = new Reading(evidence);
      runner.serverWaits = seen.serverWaits;
      return {
        ...outcome,
        run: run ?? goodRun,
        otherRun: second ?? (run && goodRun),
        goodRun,
        ownRuns,
        rival: verdict === 'nondeterministic' ? second : undefined,
        reference: run && (reference ?? second?.tape),
        script: script.moved(outcome.run?.experiment.round.moves ?? []),
        starts:
          run && reference && verdict !== 'identical' ? await compareStarts(reference, run, runner.build) : undefined,
        confirmed: run !== undefined && isConfirmed(outcome, question),
        notes: notesOn(outcome, seen),
      };
    }
    if (outcome.kind === 'good') {
      const part = { runner: good as Runner, script: script.cutTo(outcome.steps), tape: reference, allowsPanics: true };
      const { verdict, reason, reasonCode, run } = await decide(part, { runs: 1, first: true, inSearch: true });
      evidence.good.push({ verdict, reason, reasonCode });
      goodRun ??= run;
    } else {
      const [observation, run] = await perform(outcome, subject, reference, runs);
      evidence.runs.push(observation);
      runs.set(observation, run);
    }
  }
}

function isLike({ experiment }: Observation, other: Observation | undefined): boolean {
  return experiment.kind === 'replay' && experiment.round === other?.experiment.round;
}

function isConfirmed(
  { verdict, failedRuns = 0 }: Conclusion,
  { canRestart, canRestartGood, reference }: Question,
): boolean {
  if (verdict === 'identical' || verdict === 'recorded') return true;
  if (verdict === 'crashed' || verdict === 'stalled') return failedRuns > 1;
  return canRestart && (verdict === 'nondeterministic' || reference !== 'good' || canRestartGood);
}

function questionOf({ runner, script, tape, good }: Subject): Question {
  const { build, options, canRestart } = runner;
  const recording = good ? undefined : tape;
  const isEmpty = tape && script.steps === 0;
  return {
    reference: good ? 'good' : tape ? 'tape' : 'none',
    steps: script.steps,
    runs: options.runs ?? 1,
    first: options.first ?? false,
    canRestart,
    canRestartGood: good?.canRestart ?? false,
    mustStep: options.pace === 'step',
    inSearch: false,
    // Retry one stall: the host may have paused.
    stallsRequired: canRestart ? 2 : 1,
    isRecordedBuild: tape !== undefined && isRecordedBuild(build, tape.header.server),
    tapeEntropy: recording?.header.entropy ?? undefined,
    obstacle: tape?.summary.unframed ? REASONS.unframedTape(tape) : isEmpty ? REASONS.noSnapshots(tape) : undefined,
    startAdvice: recording && adviceOnStart(recording.header.server, build.origin),
  };
}

function notesOn({ verdict, run }: Conclusion, seen: Reading): string[] {
  const notes: string[] = [];
  if (verdict !== 'stalled' && seen.failures('stalled').length > 0)
    notes.push('One run stalled and the others did not. Either the machine paused, or the server hangs now and then.');
  if (checkStepping(seen).isUnchecked)
    notes.push('Confirmed in stepped runs only. If the game reads a clock, check with --pace realtime.');
  if (verdict !== 'diverged') return notes;
  if (run?.failure) notes.push(run.failure.message);
  return [...notes, ...(seen.question.startAdvice ? [seen.question.startAdvice] : [])];
}
