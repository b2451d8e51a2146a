import type { Warn } from '../base/reporter.ts';
import type { Binary } from '../builds/binary.ts';
import type { Hint } from '../differ/hints.ts';
import type { LogDifference } from '../differ/logs.ts';
import type { Comparison, Divergence } from '../differ/runs.ts';
import type { Criteria } from '../differ/snapshot.ts';
import type { Breach } from '../invariants/checker.ts';
import type { ServerFailure } from '../replayer/fault.ts';
import type { Pace, RunOptions } from '../replayer/options.ts';
import type { StoredResult } from '../store/result.ts';
import type { Tape } from '../store/tape.ts';
import type { Integer, Value } from '../wire/value.ts';
import type { WorldCoverage, WorldDivergence } from '../world/result.ts';
import type { ReasonCode } from './reasons.ts';
import type { StartDifference } from './start.ts';

export type Verdict =
  'identical' | 'recorded' | 'diverged' | 'nondeterministic' | 'crashed' | 'stalled' | 'inconclusive';

export interface HiddenDivergence extends LogDifference {
  tick: Integer | null;
}

export interface StepInputs {
  step: number;
  inputs: Value[];
}

/** What `diff` finds, and the core of what `replay` finds. */
export interface DiffResult extends Comparison {
  verdict: Verdict;
  /** One sentence, for a verdict that the comparison alone does not explain. */
  reason: string | null;
  /** For `inconclusive`. */
  reasonCode: ReasonCode | null;
  /** How the two sides are named in the report. */
  expected: string;
  actual: string;
  lastAgreed: { step: number; tick: Integer | null } | null;
  /** The last few inputs up to the first divergence, or up to the failure. */
  inputsBefore: StepInputs[];
  marks: { step: number; text: string }[];
  hints: Hint[];
  notes: string[];
  /** Why a run or a page that should have been written was not. */
  unsaved: string[];
}

export interface ReplayResult extends DiffResult {
  /** The id of the stored run. An identical run is stored only if it is named. */
  run: string | null;
  /** The stored run of `--good`, or the second of two runs that disagree. */
  otherRun: string | null;
  pace: Pace;
  /** What decided the reported run's randomness and its order of threads, and whether `--entropy` repeats the run. */
  entropy: string | null;
  repeats: boolean;
  network: NonNullable<RunOptions['network']> | null;
  /** The file that really ran, and that of `--good`. Only Linux shows it. */
  binary: Binary | null;
  goodBinary: Binary | null;
  /** How many times a build was run for this verdict. */
  runs: number;
  /** How many of them agreed, if the verdict is a pass. */
  agreedRuns: number;
  /** How many of them crashed or stalled, if that is the verdict. */
  failedRuns: number;
  /** False where the server could not be restarted for a second run, or crashed in only one. */
  confirmed: boolean;
  /** Where two runs of the build first disagree with each other. */
  selfDivergence: Divergence | null;
  /** Where the server's logs first differ, if that is no later than the snapshots. */
  hiddenDivergence: HiddenDivergence | null;
  /** What was compared of the world. Null if snapshots alone were. */
  world: WorldCoverage | null;
  worldDivergence: WorldDivergence | null;
  /** Null unless they were asked for. They do not change the verdict. */
  brokenInvariants: Breach[] | null;
  /** Those of the `notes` that tell of an invariant which checked nothing. */
  unappliedInvariants: string[];
  failure: ServerFailure | null;
  /** The recorded server crashed at the tape's end, and this build did not. */
  gotPastCrash: boolean;
  /** The tape's saves, which each run started from. */
  saves: string[];
  /** The files, variables and more that differ from the reference's. It is empty for a pass. */
  startDifferences: StartDifference[];
  /** Uncertain inputs, counted from 0, that turned out to belong to a later step. */
  moves: { input: number; from: number; to: number }[];
}

/** What a page is made from. `expected` is absent if there was nothing to compare with, and `actual` if nothing ran. */
export interface PageContent {
  summary: StoredResult;
  expected: Tape | undefined;
  actual: Tape | undefined;
  criteria: Criteria;
}

/** Writes the offline viewer, while the tapes are open. It never throws, but warns and gives the reason. */
export type PageWriter = (path: string, content: PageContent, warn: Warn) => Promise<string[]>;
