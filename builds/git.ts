import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { codeOf, messageOf, SrTapeError } from '../base/error.ts';

/** Inside a hook or `git bisect run`, these would point our commands at the user's own index and checkout. */
export const GIT_LOCATION_UNSET: NodeJS.ProcessEnv = Object.fromEntries(
  ['DIR', 'WORK_TREE', 'INDEX_FILE', 'PREFIX', 'COMMON_DIR', 'OBJECT_DIRECTORY', 'NAMESPACE'].map((name) => [
    `GIT_${name}`,
    undefined,
  ]),
);

export interface GitPlace {
  cwd: string;
  env?: NodeJS.ProcessEnv;
  input?: string | Buffer;
  signal?: AbortSignal;
}

export async function git(place: string | GitPlace, ...args: string[]): Promise<string> {
  return (await gitBytes(place, ...args)).toString().trimEnd();
}

export async function gitBytes(place: string | GitPlace, ...args: string[]): Promise<Buffer> {
  const { cwd, env, input, signal }: GitPlace = typeof place === 'string' ? { cwd: place } : place;
  try {
    // A look at the checkout must not lock the index that the user's own git needs.
    const whole = { ...process.env, ...GIT_LOCATION_UNSET, GIT_OPTIONAL_LOCKS: '0', ...env };
    const options = { cwd, signal, env: whole, maxBuffer: 2 ** 28 };
    const running = promisify(execFile)('git', args, { ...options, encoding: 'buffer' });
    running.child.stdin?.on('error', () => undefined).end(input);
    return (await running).stdout;
  } catch (error) {
    signal?.throwIfAborted();
    const lines = messageOf(error).trim().split('\n');
    const cause = lines.find((line) => /^(fatal|error): /.test(line)) ?? lines.at(-1);
    throw new SrTapeError(
      'git-failed',
      `git ${args[0]} failed: ${codeOf(error) === 'ENOENT' ? 'git is not installed' : cause}`,
    );
  }
}

/** The paths that `git ls-files` gives for `args`. */
export async function gitFiles(place: string | GitPlace, ...args: string[]): Promise<string[]> {
  return (await git(place, 'ls-files', '-z', ...args)).split('\0').filter(Boolean);
}

/** The full hash, or nothing if `revision` names no commit in the repository at `cwd`. */
export async function commitOf(cwd: string, revision: string): Promise<string | undefined> {
  const named = (name: string): Promise<string | undefined> =>
    git(cwd, 'rev-parse', '--verify', '--quiet', '--end-of-options', `${name}^{commit}`).catch(() => undefined);
  // Of a tag and a branch with one name, git takes the tag.
  const [commit, onBranch] = await Promise.all([named(revision), named(`refs/heads/${revision}`)]);
  if (onBranch === undefined || onBranch === commit) return commit;
  throw new SrTapeError(
    'ambiguous-revision',
    `"${revision}" is a branch and a tag. Write heads/${revision} or tags/${revision}.`,
  );
}

export const FETCH_HISTORY = 'This is a shallow clone. Get the rest with "git fetch --unshallow --tags".';

/** For the end of a message about a revision that is not there. */
export async function adviceOnMissingRevision(cwd: string): Promise<string> {
  return (await git(cwd, 'rev-parse', '--is-shallow-repository').catch(() => '')) === 'true' ? ` ${FETCH_HISTORY}` : '';
}
