import { codeOf, messageOf, SrTapeError } from '../../base/error.ts';
import { plural } from '../../base/units.ts';
import { printable } from '../../base/wording.ts';
import { criteriaOf, type Project } from '../../config/project.ts';
import type { Divergence } from '../../differ/runs.ts';
import type { RunOptions } from '../../replayer/options.ts';
import { openSource, type ReplaySource } from '../../replayer/source.ts';
import type { Build } from '../../runtime/build.ts';
import { BUILD_FAILED } from '../../runtime/command-line.ts';
import { commitOf, git } from '../../runtime/git.ts';
import { BuildResolver } from '../../runtime/resolver.ts';
import { buildRevision, type Recipe } from '../../runtime/revision/build.ts';
import type { Worktree } from '../../runtime/revision/worktree.ts';
import { replay } from '../../verdict/replay.ts';
import type { ReplayResult } from '../../verdict/result.ts';

/** `good` and `bad` are revisions, and `against` is the server's path in a checkout. */
export interface BisectOptions extends RunOptions {
  good: string;
  bad: string;
  build?: string;
}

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

interface Checkouts {
  worktree: Worktree;
  recipe: Recipe;
}

/** Where the bad end is not steady, a good commit must pass this many runs. At even odds, one in 4,000 would by luck. */
const FLAKY_RUNS = 12;
const CANNOT_TELL = new Set([
  BUILD_FAILED,
  'no-recipe',
  'exited-at-start',
  'never-listened',
  'cannot-start',
  'cannot-connect',
]);
const FAILING = new Set(['diverged', 'nondeterministic', 'crashed', 'stalled']);

/** Finds the first commit on which a tape stops replaying. The user's checkout and bisect state are never touched. */
export async function bisectTape(project: Project, reference: string, options: BisectOptions): Promise<BisectResult> {
  criteriaOf(project, options);
  await using source = await openSource(project, reference);
  if (!source.tape) {
    const advice = `Make a tape of it first: sr-tape replay ${reference} --against ${options.good} --name good`;
    throw new SrTapeError('no-snapshots', `${reference} has no snapshots to compare with. ${advice}`);
  }
  await using resolver = new BuildResolver(project, options);
  const recipe = resolver.recipe({ build: options.build, server: options.against });
  return await new Bisection(project, source, { recipe, worktree: await resolver.openWorktree() }, options).search();
}

class Bisection {
  readonly #project: Project;
  readonly #source: ReplaySource;
  readonly #checkouts: Checkouts;
  readonly #options: BisectOptions;
  readonly #tested = new Map<string, TestedCommit>();
  readonly #replays = new Map<string, ReplayResult>();
  #runs: number;
  #pace: RunOptions['pace'];
  #stallsRequired = 2;
  /** Where the ends fork, if that commit cannot be tested. The break may then be older than it. */
  #untestedFork: string | undefined;

  constructor(project: Project, source: ReplaySource, checkouts: Checkouts, options: BisectOptions) {
    this.#project = project;
    this.#source = source;
    this.#checkouts = checkouts;
    this.#options = options;
    this.#runs = options.runs ?? 1;
    this.#pace = options.pace;
  }

  async search(): Promise<BisectResult> {
    const [good, bad] = [await this.#resolve(this.#options.good), await this.#resolve(this.#options.bad)];
    if ((await this.#git('rev-list', '--count', bad, `^${good}`)) === '0') {
      throw new SrTapeError(
        'bad-range',
        `--bad ${this.#options.bad} has no commit that --good ${this.#options.good} lacks. Are they swapped?`,
      );
    }
    const obstacle = await this.#checkEnds(good, bad);
    if (obstacle) return this.#result(obstacle.commit, [], obstacle.reason);
    let firstBad = bad;
    for (;;) {
      // Ordered so that the first splits what is left most evenly, merges and all.
      const listing = await this.#git(
        'rev-list',
        '--bisect-all',
        firstBad,
        ...this.#goods().map((commit) => `^${commit}`),
      );
      const suspects = listing.split('\n').map((line) => line.split(' ')[0] as string);
      const next = suspects.find((commit) => !this.#tested.has(commit));
      if (!next) return this.#conclude(good, firstBad, suspects);
      const outcome = await this.#test(next, `about ${plural(Math.ceil(Math.log2(suspects.length)), 'build')} to go`);
      if (outcome === 'bad') firstBad = next;
      if (this.#replays.get(next)?.verdict !== 'nondeterministic' || !this.#expectFlakiness()) continue;
      // These passed on too few runs.
      for (const commit of this.#goods()) if (commit !== good) this.#tested.delete(commit);
    }
  }

  #goods(): string[] {
    return [...this.#tested.values()].flatMap(({ commit, outcome }) => (outcome === 'good' ? [commit] : []));
  }

  async #checkEnds(good: string, bad: string): Promise<{ commit: string; reason: string } | undefined> {
    const why = (commit: string): string => this.#tested.get(commit)?.detail ?? '';
    const atGood = await this.#test(good, 'the good end');
    if (atGood === 'skipped') return { commit: good, reason: `The good end cannot be tested: ${why(good)}` };
    if (atGood === 'bad') {
      const advice = 'The tape itself may not be reproducible: it may come from another build, seed or content.';
      return { commit: good, reason: `The good end fails too (${why(good)}). ${advice}` };
    }
    // If the good end needed real time, so does every commit.
    if (this.#replays.get(good)?.pace === 'realtime') this.#pace = 'realtime';
    const atBad = await this.#test(bad, 'the bad end', true);
    if (atBad === 'skipped') return { commit: bad, reason: `The bad end cannot be tested: ${why(bad)}` };
    if (atBad === 'good') {
      return {
        commit: bad,
        reason: `The bad end replays as identical ${plural(this.#sampleSize(), 'time')}, so there is no break to find.`,
      };
    }
    if (
      this.#runs > 1 &&
      this.#options.runs === undefined &&
      (await this.#test(good, 'the good end, again')) !== 'good'
    ) {
      return { commit: good, reason: `The good end fails too, now and then (${why(good)}). Choose an older one.` };
    }
    const bases = await this.#git('merge-base', '--all', good, bad).catch(() => '');
    for (const base of bases.split('\n').filter((commit) => commit !== '' && commit !== good)) {
      const outcome = await this.#test(base, 'where the two ends fork');
      if (outcome === 'skipped') this.#untestedFork = base;
      if (outcome !== 'bad') continue;
      return {
        commit: base,
        reason:
          'The break is older than the fork of the two ends, and was mended on the good side. Choose an older --good.',
      };
    }
    return undefined;
  }

  #sampleSize(): number {
    return this.#options.runs ?? (this.#pace === 'realtime' ? 3 : 8);
  }

  async #test(commit: string, stage: string, isBadEnd = false): Promise<TestedCommit['outcome']> {
    const [{ worktree, recipe }, { reporter }] = [this.#checkouts, this.#project];
    const label = commit.slice(0, 10);
    const subject = printable(await this.#git('log', '-1', '--format=%s', commit));
    let tested: TestedCommit;
    try {
      reporter.progress(`Building ${label} (${stage})`);
      const build = await buildRevision(worktree, commit, label, recipe, reporter.signal);
      const result = await this.#replay(build, isBadEnd ? this.#sampleSize() : this.#runs, this.#tested.size > 0);
      if (isBadEnd && FAILING.has(result.verdict)) await this.#learnFromBadEnd(build, result);
      this.#replays.set(commit, result);
      tested = { commit, subject, ...this.#classify(result) };
    } catch (error) {
      if (!CANNOT_TELL.has(codeOf(error) ?? '')) throw error;
      tested = { commit, subject, outcome: 'skipped', detail: messageOf(error) };
    }
    this.#tested.set(commit, tested);
    reporter.warn(`${label} ${tested.outcome.padEnd(7)} ${subject} (${tested.detail.split('\n')[0]})`);
    return tested.outcome;
  }

  #classify({
    verdict,
    reason,
    reasonCode,
    firstDivergence,
    failure,
  }: ReplayResult): Pick<TestedCommit, 'outcome' | 'detail'> {
    if (verdict === 'identical') return { outcome: 'good', detail: verdict };
    // The good end passed with the same arguments, so another start cannot be why step 0 differs.
    const hasGoodEnd = this.#goods().length > 0;
    if (verdict === 'inconclusive' && !(hasGoodEnd && reasonCode === 'different-start'))
      return { outcome: 'skipped', detail: reason ?? verdict };
    const shown = verdict === 'inconclusive' ? 'diverged' : verdict;
    return { outcome: 'bad', detail: `${shown} at step ${firstDivergence?.step ?? failure?.step}` };
  }

  #replay(build: Build, runs: number, inSearch: boolean): Promise<ReplayResult> {
    const request = { ...this.#source, build, assumptions: { inSearch, stallsRequired: this.#stallsRequired } };
    return replay(this.#project, request, { ...this.#options, pace: this.#pace, runs, first: true });
  }

  async #learnFromBadEnd(build: Build, { verdict, runs, failedRuns }: ReplayResult): Promise<void> {
    let isFlaky = verdict === 'nondeterministic' || (failedRuns > 0 && failedRuns < runs);
    // A replay stops at the second stall, which does not show whether it comes every time.
    const samples = verdict === 'stalled' && this.#options.runs === undefined ? this.#sampleSize() : 0;
    if (verdict === 'stalled') this.#stallsRequired = 1;
    for (let sample = runs; sample < samples && !isFlaky; sample++)
      isFlaky = (await this.#replay(build, 1, true)).verdict !== 'stalled';
    if (isFlaky) this.#expectFlakiness();
  }

  /** True if this raises the number of runs. */
  #expectFlakiness(): boolean {
    if (this.#options.runs !== undefined || this.#runs === FLAKY_RUNS) return false;
    this.#runs = FLAKY_RUNS;
    this.#project.reporter.warn(
      `The break is nondeterministic, so a commit is good only after ${FLAKY_RUNS} identical runs.`,
    );
    return true;
  }

  async #conclude(good: string, firstBad: string, suspects: string[]): Promise<BisectResult> {
    const fork = this.#untestedFork;
    const ancestors = fork ? await this.#git('rev-list', firstBad, `^${fork}`) : '';
    if (fork && !this.#goods().some((commit) => ancestors.includes(commit))) {
      const reason = `The two ends fork at ${fork.slice(0, 10)}, which cannot be tested, so the break may be older. Choose a --good from before it.`;
      return this.#result(firstBad, [fork, ...suspects], reason);
    }
    if (suspects.length === 1) return this.#result(firstBad, suspects, null);
    const history = await this.#git('rev-list', '--topo-order', '--reverse', firstBad, `^${good}`);
    const oldestFirst = history.split('\n').filter((commit) => suspects.includes(commit));
    const reason = `The first bad commit is one of ${suspects.length}, because the others among them cannot be tested.`;
    return this.#result(firstBad, oldestFirst, reason);
  }

  #result(shown: string, candidates: string[], reason: string | null): BisectResult {
    const replayed = this.#replays.get(shown) ?? null;
    const firstDivergence: Divergence | null = replayed?.firstDivergence ?? null;
    const commit = reason === null ? shown : null;
    return {
      commit,
      firstDivergence,
      reason,
      candidates,
      runsPerCommit: this.#runs,
      tested: [...this.#tested.values()],
      replay: replayed,
    };
  }

  async #resolve(revision: string): Promise<string> {
    const commit = await commitOf(process.cwd(), revision);
    if (commit) return commit;
    throw new SrTapeError(
      'no-such-revision',
      `There is no revision "${revision}" in ${this.#checkouts.worktree.repository}.`,
    );
  }

  #git(...args: string[]): Promise<string> {
    return git(this.#checkouts.worktree.repository, ...args);
  }
}
