import type { Divergence } from '../../differ/runs.ts';
import type { ReplayResult } from '../../verdict/result.ts';

export interface TestedCommit {
  commit: string;
  subject: string;
  outcome: 'good' | 'bad' | 'skipped';
  detail: string;
}

export interface BisectResult {
  /** The first bad commit's full hash. Null where it cannot be named, and then `reason` says why. */
  commit: string | null;
  firstDivergence: Divergence | null;
  reason: string | null;
  /** The commits that could be the first bad one, oldest first. */
  candidates: string[];
  runsPerCommit: number;
  tested: TestedCommit[];
  /** The replay at the first bad commit, or at the one that stopped the search. */
  replay: ReplayResult | null;
}
