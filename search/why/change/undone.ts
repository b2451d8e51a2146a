// Whether a commit's guilty hunks are still in the build. A bisect also finds a fault that has since been mended.
import { git } from '../../../builds/git.ts';
import type { Worktree } from '../../../builds/revision/worktree.ts';
import { textOfLine } from '../lines.ts';
import { type Hunk, hunksBetween, linesIn } from './hunks.ts';

/** It goes in a command line. */
const LINE_LENGTH_MAX = 500;

/** The first commit after `commit` that touches the longest of those lines, or a file that is taken whole. */
export async function nextTouching(
  { path: tree }: Worktree,
  guilty: Hunk[],
  commit: string,
  head: string,
): Promise<string | undefined> {
  const [longest] = guilty
    .flatMap((hunk) => [...linesIn(hunk, 'after'), ...linesIn(hunk, 'before')])
    .map((line) => textOfLine(line).slice(0, LINE_LENGTH_MAX))
    .sort((left, right) => right.length - left.length);
  const search = [...(longest ? [`-S${longest}`] : []), '--ancestry-path', '--topo-order', '--reverse'];
  const words = ['--literal-pathspecs', 'log', '--no-show-signature', '--format=%H', ...search, `${commit}..${head}`];
  const listing = await git(tree, ...words, '--', ...new Set(guilty.map(({ file }) => file.path)));
  return listing.split('\n')[0] || undefined;
}

/** Somewhere that they changed `parent`, `build` is as `parent` was. */
export async function isUndone(worktree: Worktree, guilty: Hunk[], parent: string, build: string): Promise<boolean> {
  const standing = await hunksBetween(worktree, parent, build);
  return guilty.some((hunk) => !standing.some((other) => overlap(hunk, other)));
}

function overlap(one: Hunk, other: Hunk): boolean {
  const [left, right] = [one.before, other.before];
  if (one.file.oldPath !== other.file.oldPath) return one.file.blob === other.file.blob && !one.file.lines;
  if (!one.file.lines || !other.file.lines || one.isMove) return true;
  const shared = Math.min(left.start + left.count, right.start + right.count) - Math.max(left.start, right.start);
  // Lines that were only added lie between two others.
  return !other.isMove && shared >= (left.count === 0 ? 0 : 1);
}
