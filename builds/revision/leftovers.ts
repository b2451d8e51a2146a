// What an earlier commit's build left must not be taken for this one's.
import { existsSync } from 'node:fs';
import { readdir, rm, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { type GitPlace, git, gitFiles } from '../git.ts';

/** Cargo keeps its work in these, and links each program out of them again at no cost. */
const CARGO_OWN = ['deps', 'build', 'incremental', '.fingerprint'];
/** As in `crates/server/target/<triple>/debug/examples`, where only the target folder is left of the crate. */
const PROGRAM_DEPTH_MAX = 5;

/** Removes all that git does not track, but for target folders. Those lose only their programs. */
export async function removeLeftovers(place: GitPlace): Promise<void> {
  const untracked = async (): Promise<string[]> =>
    (await gitFiles(place, '--others', '--directory')).filter((path) => path.endsWith('/'));
  const renamed = (await untracked()).filter((folder) => existsSync(join(place.cwd, folder, '.rustc_info.json')));
  const excludes = ['target', ...renamed.map((folder) => `/${folder}`)].map((pattern) => `--exclude=${pattern}`);
  await git(place, 'clean', '--quiet', '-ffdx', ...excludes);
  for (const folder of await untracked()) await removePrograms(join(place.cwd, folder), PROGRAM_DEPTH_MAX);
}

async function removePrograms(folder: string, depth: number): Promise<void> {
  for (const entry of await readdir(folder, { withFileTypes: true })) {
    const path = join(folder, entry.name);
    if (entry.isDirectory() && depth > 0 && !CARGO_OWN.includes(entry.name)) await removePrograms(path, depth - 1);
    if (entry.isFile() && (path.endsWith('.exe') || (await stat(path)).mode & 0o100)) await rm(path);
  }
}
