// A repository of our own that uses a user's objects and fetch settings. What it must fetch stays in it.
import { existsSync } from 'node:fs';
import { copyFile, mkdir, open, writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { messageOf, SrTapeError } from '../../base/error.ts';
import { commitOf, type GitPlace, git, gitFiles } from '../git.ts';
import { removeLeftovers } from './leftovers.ts';

export const CANNOT_CHECK_OUT = 'cannot-check-out';

/** The user's repository, or one of its submodules. Either folder may be missing for a submodule. */
export interface SourceRepository {
  gitFolder: string | undefined;
  checkout: string;
}

const INHERITED_SETTINGS = [
  '^(remote|url|http|credential|protocol|lfs|filter\\.lfs)\\.',
  '^submodule\\..*\\.(url|update)$',
  '^core\\.(sshcommand|autocrlf|eol|symlinks|longpaths)$',
].join('|');
const LFS_POINTER = 'version https://git-lfs';

/** Puts a commit in `path`, with its submodules. Of an earlier commit, only the build's cache stays. */
export async function checkOut(
  source: SourceRepository,
  path: string,
  commit: string,
  signal?: AbortSignal,
  url?: string,
): Promise<void> {
  if (!existsSync(join(path, '.git'))) await initFrom(source, path, commit);
  const place = { cwd: path, env: await settingsFrom(source, path, url), signal };
  try {
    if (url !== undefined && !(await commitOf(path, commit))) {
      // Not every server gives out a commit by its hash.
      await git(place, 'fetch', '--quiet', '--', url, commit).catch(() =>
        git(place, 'fetch', '--quiet', '--tags', '--', url, '+refs/heads/*:refs/remotes/fetched/*'),
      );
    }
    await git(place, 'checkout', '--quiet', '--force', '--no-recurse-submodules', '--detach', commit);
    await removeLeftovers(place);
    await requireLfsContent(source, place);
  } catch (error) {
    signal?.throwIfAborted();
    const advice = await whatToFetch(source, commit, url, messageOf(error));
    const what = `${commit.slice(0, 10)}${url === undefined ? '' : ` of the submodule ${source.checkout}`}`;
    throw new SrTapeError(
      CANNOT_CHECK_OUT,
      `Cannot check out ${what}: ${messageOf(error).replace(/\.$/, '')}.${advice}`,
    );
  }
  if (existsSync(join(path, '.gitmodules'))) await checkOutSubmodules(source, place);
}

/** A submodule's own setting for its work tree may name a folder that is gone. */
function gitIn({ gitFolder }: SourceRepository, ...args: string[]): Promise<string> {
  if (gitFolder === undefined) return Promise.resolve('');
  return git({ cwd: gitFolder, env: { GIT_DIR: '.', GIT_WORK_TREE: '.' } }, ...args).catch(() => '');
}

async function sharedFolderOf(source: SourceRepository): Promise<string | undefined> {
  return source.gitFolder && resolve(source.gitFolder, await gitIn(source, 'rev-parse', '--git-common-dir'));
}

async function initFrom(source: SourceRepository, path: string, commit: string): Promise<void> {
  await mkdir(path, { recursive: true });
  await git(path, 'init', '--quiet', '--template=', ...(commit.length === 64 ? ['--object-format=sha256'] : []));
  const shared = await sharedFolderOf(source);
  if (!shared) return;
  await writeFile(join(path, '.git', 'objects', 'info', 'alternates'), `${join(shared, 'objects')}\n`);
  if (existsSync(join(shared, 'shallow'))) await copyFile(join(shared, 'shallow'), join(path, '.git', 'shallow'));
  // Not as a variable, which a remote on the same machine would take for its own.
  await git(path, 'config', 'lfs.storage', resolve(shared, (await gitIn(source, 'config', 'lfs.storage')) || 'lfs'));
  // A build may run `git describe`.
  const format = '--format=update %(refname) %(objectname)';
  const tags = await gitIn(source, 'for-each-ref', format, 'refs/tags', 'refs/remotes', 'refs/replace');
  if (tags) await git({ cwd: path, input: `${tags}\n` }, 'update-ref', '--stdin').catch(() => undefined);
}

/** `git config -z` ends each entry with a NUL, and its key with a line end. */
function entriesOf(listing: string): [key: string, value: string][] {
  return Array.from(listing.matchAll(/([^\n\0]+)(?:\n([^\0]*))?\0/g), ([, key = '', value = 'true']) => [key, value]);
}

/** As variables, since some hold secrets that belong neither on the disk nor on a command line. */
async function settingsFrom(
  source: SourceRepository,
  path: string,
  url: string | undefined,
): Promise<NodeJS.ProcessEnv> {
  const settings = entriesOf(await gitIn(source, 'config', '-z', '--get-regexp', INHERITED_SETTINGS))
    .filter(([key]) => key !== 'lfs.storage')
    .map(([key, value]) => [
      key,
      /^remote\..*\.url$/.test(key) && value.startsWith('.') ? resolve(source.checkout, value) : value,
    ]);
  if (!settings.some(([key]) => key === 'remote.origin.url'))
    settings.push(['remote.origin.url', url ?? source.checkout]);
  const promisor = await gitIn(source, 'config', 'extensions.partialClone');
  if (promisor) settings.push([`remote.${promisor}.promisor`, 'true']);
  // Nothing of the user's runs on a checkout, and nothing of git's goes on in the background.
  settings.push(['core.hooksPath', join(path, '.git', 'hooks')], ['core.fsmonitor', 'false']);
  settings.push(['gc.auto', '0'], ['maintenance.auto', 'false']);
  const first = Number(process.env.GIT_CONFIG_COUNT ?? 0);
  const variables = settings.flatMap(([key, value], index) => [
    [`GIT_CONFIG_KEY_${first + index}`, key],
    [`GIT_CONFIG_VALUE_${first + index}`, value],
  ]);
  return { ...Object.fromEntries(variables), GIT_CONFIG_COUNT: String(first + settings.length) };
}

async function hasLfsPointer(place: GitPlace): Promise<boolean> {
  for (const name of await gitFiles(place, ':(attr:filter=lfs)').catch(() => [])) {
    const file = await open(join(place.cwd, name)).catch(() => undefined);
    const start = await file?.read({ length: LFS_POINTER.length }).finally(() => file.close());
    if (start?.buffer.toString('latin1', 0, start.bytesRead) === LFS_POINTER) return true;
  }
  return false;
}

/** A pointer in place of a file would be a difference that no commit made. A user who has some does without them. */
async function requireLfsContent(source: SourceRepository, place: GitPlace): Promise<void> {
  if (!(await hasLfsPointer(place)) || (await hasLfsPointer({ cwd: source.checkout }))) return;
  await git(place, 'lfs', 'pull');
  if (await hasLfsPointer(place)) throw new Error('git lfs left pointers in place of files');
}

async function whatToFetch(
  source: SourceRepository,
  commit: string,
  url: string | undefined,
  cause: string,
): Promise<string> {
  if (/\blfs\b/.test(cause)) return ` Run "git lfs install" and "git lfs fetch origin ${commit}".`;
  if (url !== undefined) return ` Fetch it there, after "git submodule update --init --recursive".`;
  const isPartial = await gitIn(source, 'config', '--get-regexp', 'promisor$|partialclone$');
  return isPartial ? ' This is a partial clone. Get the rest with "git fetch --refetch --no-filter".' : '';
}

async function checkOutSubmodules(source: SourceRepository, place: GitPlace): Promise<void> {
  const declared = await git(place, 'config', '-z', '--file', '.gitmodules', '--get-regexp', '\\.path$').catch(
    () => '',
  );
  const staged = (await git(place, 'ls-files', '--stage', '-z')).matchAll(/(?:^|\0)160000 (\w+) 0\t([^\0]+)/g);
  for (const [, commit = '', path = ''] of staged) {
    const key = entriesOf(declared)
      .find(([, value]) => value === path)?.[0]
      .replace(/\.path$/, '');
    if (key === undefined) continue;
    // An earlier commit may have had it at another address.
    await git(place, 'config', '--local', '--remove-section', key).catch(() => undefined);
    await git(place, 'submodule', '--quiet', 'init', '--', path);
    if ((await git(place, 'config', `${key}.update`).catch(() => '')) === 'none') continue;
    const checkout = join(source.checkout, path);
    const stores = [source.gitFolder, await sharedFolderOf(source)].filter((folder) => folder !== undefined);
    const gitFolders = [
      ...stores.map((folder) => join(folder, 'modules', key.slice('submodule.'.length))),
      join(checkout, '.git'),
    ];
    const inner = { checkout, gitFolder: gitFolders.find((folder) => existsSync(join(folder, 'objects'))) };
    await checkOut(inner, join(place.cwd, path), commit, place.signal, await git(place, 'config', `${key}.url`));
  }
}
