import { availableParallelism } from 'node:os';
import type { Project } from '../../config/project.ts';
import { generalPath } from '../../differ/path.ts';
import type { Divergence, RunComparison } from '../../differ/runs.ts';
import { compareTapes } from '../../differ/tapes.ts';
import { Pool } from '../../replayer/pool.ts';
import type { Runner } from '../../replayer/runner.ts';
import type { Script } from '../../store/script.ts';
import type { Tape } from '../../store/tape.ts';
import type { Keeping } from '../../verdict/keep.ts';
import type { Cause, ProvedCause, WhyOptions, WhyResult } from './result.ts';

/** For the runs whose logs are compared. */
export const LOUD = { RUST_LOG: 'trace' };

/** How many runs are asked for at a time. */
export const BATCH = Math.max(2, Math.min(availableParallelism(), 4));

export const reachesSnapshots = (what: string): string => `${what} reaches the snapshots`;

const MENDS: Record<Cause, string | null> = {
  'hash-order': 'Use a BTreeMap or a BTreeSet there, or sort its items before their order can matter.',
  clock: 'Count ticks, in place of reading the clock.',
  randomness: "Draw from one generator that the game's own seed starts.",
  address: 'Order and hash by an id, never by a pointer.',
  // These two have several, and choose by the case.
  race: null,
  network: null,
  'code-change': null,
  crash: null,
  file: null,
  'file-order': 'Sort the entries before their order can matter.',
  environment: 'Set it under "env:" in the config. If it is not meant to change the game, look at what it turns on.',
};

/** What `why` has found out so far. It can be reported at any moment. */
export class Diagnosis {
  readonly project: Project;
  readonly options: WhyOptions;
  readonly runner: Runner;
  script: Script;
  readonly tape: Tape | undefined;
  readonly causes: ProvedCause[] = [];
  /** The rest of the result. */
  readonly known: Omit<WhyResult, keyof ProvedCause | 'otherCauses'> &
    Pick<ProvedCause, 'firstDivergence' | 'hiddenDivergence'> = {
    firstDivergence: null,
    hiddenDivergence: null,
    world: null,
    worldDivergence: null,
    moreRemain: false,
    verdict: null,
    commit: null,
    hunks: [],
    crash: null,
    experiments: [],
    missing: [],
    isInterrupted: false,
    canDebug: false,
    entropy: null,
    binary: null,
    run: null,
    unsaved: [],
  };
  /** The verdict that it set out from. */
  start: Omit<Keeping, 'summarise'> | undefined;
  /** The step on which the verdict's run went wrong, if it did. */
  failsAt: number | undefined;
  /** Other runs of the same build did not. */
  comesAndGoes = false;
  /** Its reference had the same clock, so the clock cannot be why. */
  holdsClock = false;
  /** The first step that a proved condition changes, and the paths that such conditions change. */
  explainedFrom = Number.POSITIVE_INFINITY;
  readonly explainedPaths = new Set<string>();
  /** A file or a variable differs from the reference's, and may be why. */
  hasOtherStart = false;
  /** Then any other change can move memory, so nothing else can be proved. */
  dependsOnAddresses = false;
  /** Why it cannot be said that there is nothing to explain. */
  doubt: string | undefined;
  readonly pool: Pool;

  constructor(
    project: Project,
    options: WhyOptions,
    { runner, script, tape }: Pick<Diagnosis, 'runner' | 'script' | 'tape'>,
  ) {
    [this.project, this.options, this.runner, this.script, this.tape] = [project, options, runner, script, tape];
    this.pool = new Pool(options.jobs ?? BATCH, [runner]);
  }

  get isExplained(): boolean {
    return this.explainedFrom <= (this.failsAt ?? Number.MAX_SAFE_INTEGER);
  }

  /** Up to the first step that differs. */
  compare(expected: Tape, actual: Tape): Promise<RunComparison> {
    return compareTapes(expected, actual, { criteria: this.runner.criteria, stopsAtFirst: true });
  }

  addExplainedPaths({ firstDifferences }: RunComparison): void {
    for (const { path } of firstDifferences) this.explainedPaths.add(generalPath(path));
  }

  /** A cause is listed once, however often it is proved. */
  found(cause: Cause, summary: string, step: number, firstDivergence: Divergence | null): ProvedCause {
    const known = this.causes.find((proved) => proved.cause === cause);
    // What it shows is to go with its line.
    if (known) return Object.assign(known, known.sites.length === 0 && { summary, step, firstDivergence });
    const proved = { cause, summary, step, sites: [], mend: MENDS[cause], firstDivergence, hiddenDivergence: null };
    this.causes.push(proved);
    return proved;
  }

  count(what: string, differsAt: number | undefined, { runs = 1, isSearch = false } = {}): void {
    const { experiments } = this.known;
    const known = experiments.find((other) => other.what === what);
    const experiment = known ?? { what, runs: 0, differed: 0, step: null, isSearch };
    if (!known) experiments.push(experiment);
    experiment.runs += runs;
    if (differsAt === undefined) return;
    experiment.differed += runs;
    experiment.step = Math.min(experiment.step ?? differsAt, differsAt);
  }

  addLimitation(what: string): void {
    if (!this.known.missing.includes(what)) this.known.missing.push(what);
  }
}
