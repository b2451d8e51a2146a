import { readFile } from 'node:fs/promises';
import { resolve } from 'node:path';
import { SrTapeError } from '../../base/error.ts';
import { adviceOnMissingRevision, commitOf, FETCH_HISTORY, git } from '../../builds/git.ts';

export type CommitState = 'good' | 'bad' | 'skipped';

export const shortHash = (commit: string): string => commit.slice(0, 10);

export function subjectOf(repository: string, commit: string): Promise<string> {
  return git(repository, 'log', '-1', '--no-show-signature', '--format=%s', commit);
}

/** Past this many that cannot be judged, the commits between two of them are not tried. */
const SKIPS_MAX = 16;

/** The commits between two ends, and which descends from which. */
export class History {
  readonly good: string;
  readonly bad: string;
  /** Where the ends fork, if the bad one does not descend from the good one. */
  readonly forks: string[];
  /** Parents first. */
  readonly suspects: string[];
  /** Each commit has one bit. This has its own and those of its ancestors. */
  readonly #ancestry = new Map<string, bigint>();
  readonly #bits = new Map<string, bigint>();

  /** Each row is a commit and then its parents, parents first. */
  constructor(good: string, bad: string, forks: string[], rows: string[][]) {
    [this.good, this.bad, this.forks] = [good, bad, forks];
    this.suspects = rows.map(([commit = '']) => commit);
    for (const [commit = '', ...parents] of [...forks.map((fork) => [fork]), ...rows]) {
      const bit = 1n << BigInt(this.#bits.size);
      this.#bits.set(commit, bit);
      this.#ancestry.set(
        commit,
        parents.reduce((all, parent) => all | (this.#ancestry.get(parent) ?? 0n), bit),
      );
    }
  }

  static async read(repository: string, ends: { good: string; bad: string }): Promise<History> {
    const resolved = async (revision: string): Promise<string> => {
      const commit = await commitOf(repository, revision);
      if (commit) return commit;
      const advice = await adviceOnMissingRevision(repository);
      throw new SrTapeError('no-such-revision', `There is no revision "${revision}" in ${repository}.${advice}`);
    };
    const [good, bad] = [await resolved(ends.good), await resolved(ends.bad)];
    const listing = await git(repository, 'rev-list', '--topo-order', '--reverse', '--parents', bad, `^${good}`);
    if (listing === '')
      throw new SrTapeError(
        'bad-range',
        `--bad ${ends.bad} has no commit that --good ${ends.good} lacks. Are they swapped?`,
      );
    const rows = listing.split('\n').map((line) => line.split(' '));
    const shallowFile = resolve(repository, await git(repository, 'rev-parse', '--git-path', 'shallow'));
    const edges = await readFile(shallowFile, 'latin1').catch(() => '');
    const [cut] = rows.find(([commit = '']) => edges.includes(commit)) ?? [];
    // The last commit that is there would be blamed for all that is missing.
    if (cut) throw new SrTapeError('bad-range', `The commits before ${shortHash(cut)} are missing. ${FETCH_HISTORY}`);
    const bases = (await git(repository, 'merge-base', '--all', good, bad).catch(() => '')).split('\n');
    const forks = bases.filter((base) => base !== '' && base !== good);
    return new History(good, bad, forks, rows);
  }

  /** Whether `commit` is `ancestor`, or descends from it. */
  contains(commit: string, ancestor: string): boolean {
    return ((this.#ancestry.get(commit) ?? 0n) & (this.#bits.get(ancestor) ?? 0n)) !== 0n;
  }

  /** The suspects that could still be the first bad commit. */
  remaining(outcomes: Map<string, CommitState>): string[] {
    const judged = [...outcomes].filter(([, outcome]) => outcome !== 'skipped');
    return this.suspects.filter((suspect) =>
      judged.every(([commit, outcome]) => this.contains(commit, suspect) === (outcome === 'bad')),
    );
  }

  /** The commit to build next, whose chance of being bad is nearest to `split`. Nothing when the search is over. */
  next(outcomes: Map<string, CommitState>, split: number): string | undefined {
    const remaining = this.remaining(outcomes);
    if (remaining.some((commit) => outcomes.get(commit) === 'skipped')) return besideSkipped(remaining, outcomes);
    const mask = remaining.reduce((all, commit) => all | (this.#bits.get(commit) ?? 0n), 0n);
    const missOf = (commit: string): number => {
      const contained = ((this.#ancestry.get(commit) ?? 0n) & mask).toString(2).replaceAll('0', '').length;
      return Math.abs(contained / remaining.length - split);
    };
    const untested = remaining
      .filter((commit) => !outcomes.has(commit))
      .map((commit) => ({ commit, miss: missOf(commit) }));
    return untested.sort((left, right) => left.miss - right.miss)[0]?.commit;
  }
}

/** The middle of the longest untested stretch. One between two skipped commits is most likely like them, and comes last. */
function besideSkipped(remaining: string[], outcomes: Map<string, CommitState>): string | undefined {
  const stretches: { commits: string[]; isEnclosed: boolean }[] = [];
  let [commits, followsSkip, skips] = [[] as string[], false, 0];
  for (const commit of remaining) {
    if (!outcomes.has(commit)) {
      commits.push(commit);
      continue;
    }
    const isSkip = outcomes.get(commit) === 'skipped';
    if (commits.length > 0) stretches.push({ commits, isEnclosed: followsSkip && isSkip });
    [commits, followsSkip, skips] = [[], isSkip, skips + Number(isSkip)];
  }
  const [best] = stretches
    .filter(({ isEnclosed }) => !isEnclosed || skips < SKIPS_MAX)
    .sort(
      (left, right) => Number(left.isEnclosed) - Number(right.isEnclosed) || right.commits.length - left.commits.length,
    );
  return best?.commits[best.commits.length >> 1];
}
