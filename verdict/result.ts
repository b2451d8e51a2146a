import type { Hint } from '../differ/hints.ts';
import type { Comparison, Divergence } from '../differ/runs.ts';
import type { Pace } from '../replayer/options.ts';
import type { ServerFailure } from '../replayer/run.ts';
import type { Integer, Value } from '../wire/value.ts';

export type Verdict =
  'identical' | 'recorded' | 'diverged' | 'nondeterministic' | 'crashed' | 'stalled' | 'inconclusive';

export interface StepInputs {
  step: number;
  inputs: Value[];
}

/** What `diff` finds, and the core of what `replay` finds. */
export interface DiffResult extends Comparison {
  verdict: Verdict;
  /** One sentence, for a verdict that the comparison alone does not explain. */
  reason: string | null;
  /** How the two sides are named in the report. */
  expected: string;
  actual: string;
  lastAgreed: { step: number; tick: Integer | null } | null;
  /** The last few inputs up to the first divergence, or up to the failure. */
  inputsBefore: StepInputs[];
  marks: { step: number; text: string }[];
  hints: Hint[];
  notes: string[];
}

export interface ReplayResult extends DiffResult {
  /** The id of the stored run. An identical run is stored only if it is named. */
  run: string | null;
  /** The stored run of `--good`, or the second of two runs that disagree. */
  otherRun: string | null;
  pace: Pace;
  /** How many times a build was run for this verdict. */
  runs: number;
  /** False where the server could not be restarted for a second run. */
  confirmed: boolean;
  /** Where two runs of the build first disagree with each other. */
  selfDivergence: Divergence | null;
  failure: ServerFailure | null;
  /** Uncertain inputs, counted from 0, that turned out to belong to a later step. */
  moves: { input: number; from: number; to: number }[];
}
