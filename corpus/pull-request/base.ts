// The commit that a branch is compared with.

import { SrTapeError } from '../../base/error.ts';
import { adviceOnMissingRevision, commitOf, git } from '../../builds/git.ts';

const USUAL_BRANCHES = ['origin/HEAD', 'origin/main', 'origin/master', 'main', 'master'];

/** Its short hash. Nothing outside git, or where there is no change since, as on a clean main. */
export async function mergeBaseWith(branch: string | true): Promise<string | undefined> {
  const head = await commitOf('.', 'HEAD');
  if (!head && branch === true) return undefined;
  const own = await git('.', 'branch', '--show-current');
  const names = branch === true ? USUAL_BRANCHES.filter((name) => name !== own) : [branch];
  const others = (await Promise.all(names.map((name) => commitOf('.', name)))).filter((commit) => commit !== undefined);
  const base =
    others.length === 0 && branch === true
      ? head
      : await git('.', 'merge-base', 'HEAD', ...others).catch(() => undefined);
  if (!base) {
    const problem =
      others.length === 0
        ? `There is no revision "${branch}".`
        : 'This branch has no commit in common with the one that it is for.';
    throw new SrTapeError('no-merge-base', `${problem}${await adviceOnMissingRevision('.')}`);
  }
  const status = await git('.', 'status', '--porcelain', '--untracked-files=no');
  return base === head && status === '' ? undefined : git('.', 'rev-parse', '--short=10', base);
}
