import { codeOf, messageOf, SrTapeError } from '../../base/error.ts';
import { plural } from '../../base/units.ts';
import { printable } from '../../base/wording.ts';
import type { Divergence } from '../../differ/runs.ts';
import type { RunnerSettings } from '../../replayer/runner.ts';
import type { ReplaySource } from '../../replayer/source.ts';
import type { Build } from '../../runtime/build.ts';
import { BUILD_FAILED } from '../../runtime/command-line.ts';
import { commitOf, git } from '../../runtime/git.ts';
import { buildRevision, type Recipe } from '../../runtime/revision.ts';
import type { Worktree } from '../../runtime/worktree.ts';
import { replay } from '../../verdict/replay.ts';
import type { ReplayResult } from '../../verdict/result.ts';
import type { BisectResult, TestedCommit } from './result.ts';

export interface BisectRequest extends RunnerSettings {
  source: ReplaySource;
  good: string;
  bad: string;
  worktree: Worktree;
  recipe: Recipe;
  /** How many runs a commit must pass. Without it, that follows from how steadily the bad end fails. */
  runs?: number;
  until?: string | number;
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
export async function bisect(request: BisectRequest): Promise<BisectResult> {
  return new Bisection(request).search();
}

class Bisection {
  readonly #request: BisectRequest;
  readonly #tested = new Map<string, TestedCommit>();
  readonly #replays = new Map<string, ReplayResult>();
  #runs: number;
  #pace: RunnerSettings['pace'];
  #believesStalls = false;
  /** Where the ends fork, if that commit cannot be tested. The break may then be older than it. */
  #untestedFork: string | undefined;

  constructor(request: BisectRequest) {
    this.#request = request;
    this.#runs = request.runs ?? 1;
    this.#pace = request.pace;
  }

  async search(): Promise<BisectResult> {
    const [good, bad] = [await this.#resolve(this.#request.good), await this.#resolve(this.#request.bad)];
    if ((await this.#git('rev-list', '--count', bad, `^${good}`)) === '0') {
      throw new SrTapeError(
        'bad-range',
        `--bad ${this.#request.bad} has no commit that --good ${this.#request.good} lacks. Are they swapped?`,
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
      const doubt = 'The tape itself may not be reproducible: it may come from another build, seed or content.';
      return { commit: good, reason: `The good end fails too (${why(good)}). ${doubt}` };
    }
    // Only a pace that the good end passed at is known not to disturb the game.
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
      this.#request.runs === undefined &&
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
    return this.#request.runs ?? (this.#pace === 'realtime' ? 3 : 8);
  }

  async #test(commit: string, stage: string, isBadEnd = false): Promise<TestedCommit['outcome']> {
    const { worktree, recipe, reporter } = this.#request;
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
    reporter.warn(`${label} ${tested.outcome.padEnd(7)} ${subject} (${tested.detail.split(/ Its last output|\n/)[0]})`);
    return tested.outcome;
  }

  #classify({ verdict, reason, firstDivergence, failure }: ReplayResult): Pick<TestedCommit, 'outcome' | 'detail'> {
    if (verdict === 'identical') return { outcome: 'good', detail: verdict };
    // The good end passed with the same arguments, so another start cannot be why step 0 differs.
    const hasGoodEnd = this.#goods().length > 0;
    if (verdict === 'inconclusive' && !(hasGoodEnd && firstDivergence?.step === 0))
      return { outcome: 'skipped', detail: reason ?? verdict };
    const shown = verdict === 'inconclusive' ? 'diverged' : verdict;
    return { outcome: 'bad', detail: `${shown} at step ${firstDivergence?.step ?? failure?.step}` };
  }

  #replay(build: Build, runs: number, trustsStepping: boolean): Promise<ReplayResult> {
    const { source, criteria, reporter, stallMs } = this.#request;
    const settings = { criteria, reporter, stallMs, pace: this.#pace, until: this.#request.until };
    return replay({
      ...source,
      ...settings,
      build,
      runs,
      first: true,
      trustsStepping,
      believesStalls: this.#believesStalls,
    });
  }

  /** A replay does not ask whether a crash or a hang comes every time, so that is asked here. */
  async #learnFromBadEnd(build: Build, { verdict, failure }: ReplayResult): Promise<void> {
    this.#believesStalls = verdict === 'stalled';
    let isFlaky = verdict === 'nondeterministic';
    for (
      let sample = 1;
      sample < this.#sampleSize() && failure && !isFlaky && this.#request.runs === undefined;
      sample++
    ) {
      isFlaky = (await this.#replay(build, 1, true)).failure?.step !== failure.step;
    }
    if (isFlaky) this.#expectFlakiness();
  }

  /** True if this raises the number of runs. */
  #expectFlakiness(): boolean {
    if (this.#request.runs !== undefined || this.#runs === FLAKY_RUNS) return false;
    this.#runs = FLAKY_RUNS;
    this.#request.reporter.warn(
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
      `There is no revision "${revision}" in ${this.#request.worktree.repository}.`,
    );
  }

  #git(...args: string[]): Promise<string> {
    return git(this.#request.worktree.repository, ...args);
  }
}
