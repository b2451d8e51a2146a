import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { codeOf, messageOf, SrTapeError } from '../base/error.ts';

// Inside a hook or `git bisect run`, these would point our commands at the user's own index and checkout.
const LOCATING = /^GIT_(DIR|WORK_TREE|INDEX_FILE|PREFIX|COMMON_DIR|OBJECT_DIRECTORY|NAMESPACE)$/;

export function environmentWithoutGit(): NodeJS.ProcessEnv {
  return Object.fromEntries(Object.entries(process.env).filter(([name]) => !LOCATING.test(name)));
}

export async function git(cwd: string, ...args: string[]): Promise<string> {
  try {
    const options = { cwd, env: environmentWithoutGit(), maxBuffer: 256 * 1024 * 1024 };
    return (await promisify(execFile)('git', args, options)).stdout.trimEnd();
  } catch (error) {
    const cause = codeOf(error) === 'ENOENT' ? 'git is not installed' : messageOf(error).trim().split('\n').at(-1);
    throw new SrTapeError('git-failed', `git ${args[0]} failed: ${cause}`);
  }
}

/** The full hash, or nothing if `revision` names no commit in the repository at `cwd`. */
export function commitOf(cwd: string, revision: string): Promise<string | undefined> {
  return git(cwd, 'rev-parse', '--verify', '--quiet', '--end-of-options', `${revision}^{commit}`).catch(
    () => undefined,
  );
}
