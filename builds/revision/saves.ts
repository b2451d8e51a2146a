// Git does not hold the user's saves, so a revision's checkout would lack them.
import { mkdir, rm, symlink } from 'node:fs/promises';
import { dirname, join, relative, resolve } from 'node:path';
import { isInside, realPathOf } from '../../base/paths.ts';
import { USUAL_FOLDERS } from '../files/saves.ts';
import { entriesIn, statusOf } from '../files/status.ts';
import { git } from '../git.ts';
import type { Worktree } from './worktree.ts';

/**
 * Links the usual folders of saves in `cwd`, and those that are `named`, to the user's own. It comes after the build,
 * and the next checkout removes the links, so no build command ever sees them.
 */
export async function linkSaves({ path: tree, repository }: Worktree, cwd: string, named: string[]): Promise<void> {
  // There, git may clean what a link leads to.
  if (process.platform === 'win32' || !isInside(tree, cwd)) return;
  const usual = USUAL_FOLDERS.map((folder) => resolve(repository, relative(tree, cwd), folder));
  for (const own of [...usual, ...named].filter((path) => path !== repository && isInside(repository, path))) {
    const name = relative(repository, own);
    const link = join(tree, name);
    if ((statusOf(own)?.kind ?? 'absent') === 'absent' || !isInside(realPathOf(tree), realPathOf(link))) continue;
    // What either side tracks is content, but for a file such as .gitkeep.
    const tracked = (await git(repository, '--literal-pathspecs', 'ls-files', '-z', '--', name)).split('\0');
    const isContent = (path: string): boolean => /(^|\/)[^./][^/]*$/.test(path);
    if (statusOf(link)?.kind === 'file' || [...tracked, ...entriesIn(link)].some(isContent)) continue;
    await rm(link, { recursive: true, force: true });
    await mkdir(dirname(link), { recursive: true });
    await symlink(own, link);
  }
}
