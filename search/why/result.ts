import type { Binary } from '../../builds/binary.ts';
import type { Site } from '../../builds/sites.ts';
import type { Divergence } from '../../differ/runs.ts';
import type { ReplayOptions } from '../../replayer/options.ts';
import type { HiddenDivergence, StepInputs, Verdict } from '../../verdict/result.ts';
import type { WorldCoverage, WorldDivergence } from '../../world/result.ts';

export type WhyOptions = Omit<ReplayOptions, 'first' | 'name' | 'invariants'> & {
  /** For a crash: the JSONL file to write the fewest inputs to. */
  out?: string;
  /** How many runs may go side by side. */
  jobs?: number;
};

export type Cause =
  | 'hash-order'
  | 'clock'
  | 'randomness'
  | 'address'
  | 'race'
  | 'network'
  | 'code-change'
  | 'crash'
  | 'file'
  | 'file-order'
  | 'environment';

/** A cause that an experiment has proved. */
export interface ProvedCause {
  cause: Cause;
  summary: string;
  /** The first step on which it shows. */
  step: number | null;
  /** Empty where the line cannot be had. */
  sites: Site[];
  /** What usually mends it. */
  mend: string | null;
  /** Between the two runs that prove it. */
  firstDivergence: Divergence | null;
  hiddenDivergence: HiddenDivergence | null;
}

/** Runs that were made for one purpose. */
export interface Experiment {
  what: string;
  runs: number;
  /** How many of them differed from the run that they were compared with, and the earliest step on which one did. */
  differed: number;
  step: number | null;
  /** They only narrowed the suspects down. */
  isSearch: boolean;
}

export interface WhyResult extends Omit<ProvedCause, 'cause'> {
  cause: Cause | 'none' | 'unknown';
  otherCauses: ProvedCause[];
  /** Something is left that these causes may not explain. */
  moreRemain: boolean;
  /** What was compared of the world, and where that first goes wrong. */
  world: WorldCoverage | null;
  worldDivergence: WorldDivergence | null;
  /** What `replay` says. Null if it was interrupted before that. */
  verdict: Verdict | null;
  /** The first bad commit. Null for changes that are not committed. */
  commit: string | null;
  /** The fewest of its hunks that show the fault, with those that they need to build. */
  hunks: Site[];
  crash: { message: string; step: number; inputs: StepInputs[] | null; out: string | null } | null;
  experiments: Experiment[];
  /** What could not be done, and what would help. */
  missing: string[];
  isInterrupted: boolean;
  /** The server ran under the shim, so `debug` can stop it. */
  canDebug: boolean;
  /** Repeats the run that the verdict reports. */
  entropy: string | null;
  binary: Binary | null;
  /** The stored run of the verdict, which `view` shows with this cause. Null where there is nothing to explain. */
  run: string | null;
  /** Why a run or a page that should have been written was not. */
  unsaved: string[];
}
