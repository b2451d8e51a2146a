import { adviceOnStart, isRecordedBuild } from '../builds/origin.ts';
import { Pool } from '../replayer/pool.ts';
import type { Trial } from '../replayer/run.ts';
import type { Runner } from '../replayer/runner.ts';
import type { Script } from '../store/script.ts';
import type { Tape } from '../store/tape.ts';
import { hasWorld } from '../world/state.ts';
import type { Conclusion, Evidence, Observation, Question } from './evidence.ts';
import { perform, type Subject } from './experiment.ts';
import { type DrawRun, makeExtraRuns, type TimeBudget } from './extra-runs.ts';
import { runWithLateThread } from './late-threads.ts';
import { Reading } from './reading.ts';
import { REASONS } from './reasons.ts';
import { notesOnRuns } from './report/runs.ts';
import { RUNS } from './sample.ts';
import { compareStarts, type StartComparison } from './start.ts';
import { next } from './table.ts';
import { serverWaitsIn } from './timing/late.ts';

/** What a search knows from its earlier verdicts. */
export type Assumptions = Partial<Pick<Question, 'runs' | 'first' | 'inSearch' | 'takesOneRun' | 'isForUpdate'>>;

/** A conclusion, with the real runs behind it. They last until it, or their runner, is disposed of. */
export interface Decision extends Omit<Conclusion, 'run' | 'otherRun'>, AsyncDisposable {
  /** Absent if the tape cannot be replayed. */
  run: Trial | undefined;
  /** The run of `--good`, or the second of two that were compared with each other. */
  otherRun: Trial | undefined;
  goodRun: Trial | undefined;
  /** For `nondeterministic`: a run of the same build that disagrees with `run`. */
  rival: Trial | undefined;
  /** Every run of the build that had the same inputs and timing as `run`. */
  ownRuns: Trial[];
  /** What `run` was compared with. */
  reference: Tape | undefined;
  /** With the moves that were kept. */
  script: Script;
  /** What went into `run` beside its reference, unless they agree. */
  starts: StartComparison | undefined;
  /** How many runs a pass rests on. */
  agreedRuns: number;
  confirmed: boolean;
  notes: string[];
}

/** Makes the experiments that the table asks for, until it gives a verdict. */
export async function decide(subject: Subject, assumptions: Assumptions = {}): Promise<Decision> {
  const { runner, script, tape, good } = subject;
  const question = { ...questionOf(subject), ...assumptions };
  // An update is as sure with --runs as without.
  question.hasSpareTime ||= question.isForUpdate && runner.canRestart && !!subject.spareTime;
  const serverWaits = runner.canRestart ? runner.serverWaits : (tape?.summary.serverWaits ?? false);
  const evidence: Evidence = { question, runs: [], good: [], serverWaits };
  const [trials, ofGood] = [new Map<Observation, Trial>(), [] as Decision[]];
  for (;;) {
    const outcome = next(evidence);
    const reference = good ? ofGood[0]?.run?.tape : tape;
    if ('verdict' in outcome) {
      const decision = await decisionOf(outcome, evidence, subject, { trials, ofGood, reference });
      const { verdict, run, ownRuns } = decision;
      const mayRunAgain = verdict === 'identical' && run?.pace === 'step' && reference;
      if (!mayRunAgain || !(await subject.needsAnotherRun?.(reference, ownRuns))) return decision;
      question.runs = ownRuns.length + 1;
    } else if (outcome.kind === 'good') {
      const part = { runner: good as Runner, script: script.cutTo(outcome.steps), tape: reference, allowsPanics: true };
      const decision = await decide(part, { runs: outcome.runs, first: true, inSearch: true });
      ofGood.push(decision);
      evidence.good.push({ verdict: decision.verdict, reason: decision.reason, reasonCode: decision.reasonCode });
    } else if (outcome.kind === 'extra') {
      const [earlier, experiment] = [
        new Map(trials),
        { ...new Reading(evidence).again(), isFree: false, purpose: 'Trying other entropy' },
      ];
      const draw: DrawRun = async (conditions) => {
        const made = await perform({ ...experiment, ...conditions }, subject, reference, earlier).catch(
          (error: unknown) => {
            if (error !== conditions.startsBy?.reason) throw error;
          },
        );
        if (made) trials.set(...made);
        return made?.[0];
      };
      using time = (subject.spareTime as TimeBudget).take();
      const { runs, besideOthers } = await makeExtraRuns(outcome.agreed, draw, time, new Pool(time.jobs, [runner]));
      evidence.runs.push(...runs);
      [evidence.besideOthers, question.hasSpareTime] = [besideOthers, false];
    } else if (outcome.kind === 'late') {
      const made = await runWithLateThread(outcome.runs, subject, reference, trials);
      question.triesLateThreads = undefined;
      if (made) evidence.runs.push(made[0]);
      if (made) trials.set(...made);
    } else {
      runner.serverWaits = serverWaitsIn(evidence);
      const [observation, trial] = await perform(outcome, subject, reference, trials);
      evidence.runs.push(observation);
      trials.set(observation, trial);
    }
  }
}

interface Made {
  trials: Map<Observation, Trial>;
  ofGood: Decision[];
  reference: Tape | undefined;
}

async function decisionOf(
  conclusion: Conclusion,
  evidence: Evidence,
  { runner, script }: Subject,
  { trials, ofGood, reference }: Made,
): Promise<Decision> {
  const [run, second] = [conclusion.run, conclusion.otherRun].map((seen) => seen && trials.get(seen));
  const [{ verdict }, goodRun, seen] = [conclusion, ofGood[0]?.run, new Reading(evidence)];
  runner.serverWaits = seen.serverWaits;
  return {
    ...conclusion,
    run: run ?? goodRun,
    otherRun: second ?? (run && goodRun),
    goodRun,
    ownRuns: evidence.runs.flatMap((one) => (isLike(one, conclusion.run) ? (trials.get(one) ?? []) : [])),
    rival: verdict === 'nondeterministic' ? second : undefined,
    reference: run && (reference ?? second?.tape),
    script: script.moved(conclusion.run?.experiment.round.moves ?? []),
    starts: run && reference && verdict !== 'identical' ? await compareStarts(reference, run, runner.build) : undefined,
    agreedRuns: verdict === 'identical' || verdict === 'recorded' ? (seen.group?.runs.length ?? 0) : 0,
    confirmed: run !== undefined && isConfirmed(conclusion, evidence.question),
    notes: notesOnRuns(conclusion, seen),
    async [Symbol.asyncDispose]() {
      for (const made of [...trials.values(), ...ofGood]) await made[Symbol.asyncDispose]();
    },
  };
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

function questionOf({ runner, script, tape, good, spareTime }: Subject): Question {
  const { build, options, canRestart } = runner;
  const recording = good ? undefined : tape;
  const isEmpty = tape && script.steps === 0;
  return {
    reference: good ? 'good' : tape ? 'tape' : 'none',
    steps: script.steps,
    isScripted: !tape,
    // A world that has nothing else to be compared with is compared with that of another run.
    runs: Math.max(options.runs ?? 1, options.world && !good && !hasWorld(tape) ? RUNS.repeat : 1),
    first: options.first ?? false,
    hasSpareTime: !!spareTime && canRestart && options.runs === undefined && options.entropy === undefined,
    triesLateThreads: options.entropy !== undefined ? undefined : options.runs === 1 ? 'failures' : 'any',
    unframedEnd:
      tape && script.source.broke?.whenFull === false && script.expectsExtraSnapshot
        ? REASONS.unframedEnd(tape, script.steps)
        : undefined,
    canRestart,
    canRestartGood: good?.canRestart ?? false,
    mustStep: options.pace === 'step' || !!options.world || !!options.network,
    inSearch: false,
    isRecordedBuild: tape !== undefined && isRecordedBuild(build, tape.header.server),
    tapeEntropy: recording?.header.entropy ?? undefined,
    obstacle:
      tape?.summary.unframed && !script.source.broke
        ? REASONS.unframedTape(tape)
        : isEmpty
          ? REASONS.noSnapshots(tape)
          : undefined,
    startAdvice: recording && adviceOnStart(recording.header.server, build.origin),
  };
}
