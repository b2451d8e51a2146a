import type { Trial } from '../replayer/run.ts';
import type { RunSpec } from '../replayer/spec.ts';
import type { TapeEnding } from '../store/ending.ts';
import type { Move } from '../store/metadata.ts';
import type { Reason } from './reasons.ts';
import type { Verdict } from './result.ts';

// What a verdict is decided from. It is all plain data, so the table can be tested without a server.

/** What was asked, and what is known before the first run. */
export interface Question {
  /** With `none`, the build's runs are compared only with each other. */
  reference: 'tape' | 'good' | 'none';
  steps: number;
  /** The inputs are no tape's. Such a script often ends on the very input that matters. */
  isScripted?: boolean;
  /** How many whole runs must agree. */
  runs: number;
  /** Nothing after the first divergence is wanted. */
  first: boolean;
  /** The run is to be written into a user's file. A flake in it would fail every later run, so it is confirmed as a fault is. */
  isForUpdate?: boolean;
  /** There is time for extra runs, and they have not been made. */
  hasSpareTime?: boolean;
  /** For which verdicts a thread is still to be made late. */
  triesLateThreads?: 'any' | 'failures';
  /** The recorded server's stream broke, and a replay cannot tell whether this build's would. */
  unframedEnd?: Reason;
  canRestart: boolean;
  canRestartGood: boolean;
  /** Real time is not allowed. */
  mustStep: boolean;
  /** One of a search's many verdicts. The search has checked that stepping does not disturb the game. */
  inSearch: boolean;
  /** Nothing is confirmed, since the search weighs many runs itself. */
  takesOneRun?: boolean;
  isRecordedBuild: boolean;
  /** That of the recording, if runs are compared with one. */
  tapeEntropy?: string;
  /** Why the tape cannot be replayed at all. */
  obstacle?: Reason;
  /** Set if the recorded server was started in another way, or in an unknown one. */
  startAdvice?: string;
}

/** The conditions of a series of runs. A new round begins when inputs turn out misplaced, or stepping harmful. */
export interface Round {
  moves: Move[];
  /** Why stepping was given up. */
  inRealTime?: string;
  /** The step from which the game is known to depend on a clock that the reference lacks. */
  clockMattersAt?: number;
}

export interface RunExperiment
  extends Pick<RunSpec, 'purpose' | 'stepsAfterDivergence' | 'entropy' | 'isFree' | 'startsBy'> {
  /** `replay` is the script as it is. The others, and all rounds but the first, are only for timing that is not held. */
  kind: 'replay' | 'move' | 'delay' | 'realtime' | 'clock' | 'silence';
  round: Round;
  /** Infinite for the whole script. */
  steps: number;
  /** For `move` and `delay`: the inputs to send on other steps. */
  moves?: Move[];
}

export type Experiment =
  | RunExperiment
  /** Runs the `--good` build: first to make the reference, and then to compare it with that. */
  | { kind: 'good'; steps: number; runs: number }
  | { kind: 'extra'; agreed: Observation[] }
  | { kind: 'late'; runs: Observation[] };

export interface Timing extends Pick<Trial, 'pace' | 'late' | 'ranUnprompted'> {
  /**
   * Its clock, up to its divergence: `exact` is the reference's own, and `guessed` one for a reference that has none.
   * With `real` the shim did not hold it.
   */
  clock: 'exact' | 'guessed' | 'real';
  /** The ways in which uncertain inputs could account for its divergence, likeliest first. */
  possibleMoves: Move[][];
  /** In real time: ways to send one of the inputs just before a difference a step late, latest first. */
  possibleDelays: Move[][];
  /** Past its tape's end it quit, which a late input may have put off; or it fell silent, and may be waiting for input. */
  endsInDoubt: boolean;
}

/** What one run showed. */
export interface Observation extends Timing, Pick<Trial, 'fault' | 'divergedAt' | 'entropy' | 'durationMs'> {
  experiment: RunExperiment;
  /** How many snapshots came. */
  steps: number;
  /** The first step on which it differs from an earlier run of its round, for each that it differs from. */
  differsFrom: Map<Observation, number>;
  /** Values differ from the reference at step 0, as with another seed. */
  differsAtStart: boolean;
  /** For each thread that may not have been done in time: the entropy that gives this run with that one late. */
  lateEntropies?: string[];
  /** Its reference's server ended in this way, and it went on. */
  wentPast?: TapeEnding;
  /** For a run that is unlike its tape: what to say if it was the recorded binary, or read a save that the tape lacks. */
  asControl?: Reason;
  missingSave?: Reason;
}

/** It only grows. */
export interface Evidence {
  question: Question;
  runs: Observation[];
  /** If it is known without a run. Such a server cannot get an input late. */
  serverWaits?: boolean;
  good: Conclusion[];
  /** What went wrong only beside another run: often, as where two servers share a port, or too seldom to tell. */
  besideOthers?: { run: Observation; isOften: boolean };
}

export interface Conclusion extends Partial<Reason> {
  verdict: Verdict;
  /** The run to report. */
  run?: Observation;
  /** For `nondeterministic`: a run that disagrees with it. */
  otherRun?: Observation;
  /** The step on which they disagree. */
  step?: number;
  /** For `crashed` and `stalled`: how many runs did that. */
  failedRuns?: number;
}

export type Outcome = Experiment | Conclusion;

export function firstDifference(left: Observation, right: Observation): number {
  return left.differsFrom.get(right) ?? right.differsFrom.get(left) ?? Number.POSITIVE_INFINITY;
}

/** Whether a run matched the reference on `step`. That holds however late its inputs were. */
export function gotPast(run: Observation, step: number): boolean {
  return run.steps > step && (run.divergedAt === undefined || run.divergedAt > step);
}

export function divergeAlike(left: Observation, right: Observation): boolean {
  const step = left.divergedAt;
  return step === right.divergedAt && firstDifference(left, right) > (step ?? Number.MAX_SAFE_INTEGER);
}

export interface Disagreement {
  run: Observation;
  otherRun: Observation;
  step: number;
}

export function disagreementOf(run: Observation, otherRun: Observation): Disagreement {
  return { run, otherRun, step: firstDifference(run, otherRun) };
}

export function inconclusive(reason: Reason, run?: Observation): Conclusion {
  return { verdict: 'inconclusive', ...reason, run };
}

export function longest(group: { runs: Observation[] } | undefined): Observation | undefined {
  return group?.runs.reduce((best, run) => (run.steps > best.steps ? run : best));
}
