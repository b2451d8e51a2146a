// A commit's hunks, and commits that have only some of them. All of it is written to our own repository.
import { join } from 'node:path';
import { parsePatch } from 'diff';
import { type GitPlace, git, gitBytes } from '../../../builds/git.ts';
import type { Worktree } from '../../../builds/revision/worktree.ts';
import { linesOf } from '../lines.ts';

interface ChangedFile {
  path: string;
  /** Another, if the file was moved. */
  oldPath: string;
  mode: string;
  blob: string;
  /** As Latin-1, each with its line end. Absent if the file is taken whole. */
  lines?: { before: string[]; after: string[] };
}

export interface Hunk {
  file: ChangedFile;
  /** It only moves the file. Without it, the file's other hunks go to the old path. */
  isMove?: boolean;
  /** From 0, in the file before and after. */
  before: { start: number; count: number };
  after: { start: number; count: number };
}

const NO_LINES = { start: 0, count: 0 };
const PLAIN_FILE = /^100\d{3}$/;
/** What an uncommitted change can need of the files that git does not track yet. */
const SOURCE_FILE = /\.(rs|toml|ya?ml|ron|json|[ch])$/;
const AUTHOR = Object.fromEntries(
  ['AUTHOR', 'COMMITTER'].flatMap((role) => [
    [`GIT_${role}_NAME`, 'sr-tape'],
    [`GIT_${role}_EMAIL`, 'sr-tape@invalid'],
  ]),
);
const DIFF_HUNKS = ['diff', '--no-ext-diff', '--no-color', '--no-textconv', '--unified=0', '--inter-hunk-context=0'];

/** Those that a hunk removes, or those that it adds. None of a file that is taken whole. */
export function linesIn(hunk: Hunk, side: 'before' | 'after'): string[] {
  const { start, count } = hunk[side];
  return hunk.file.lines?.[side].slice(start, start + count) ?? [];
}

const fieldsOf = (listing: string): string[] => listing.split('\0').filter(Boolean);

/** The worktree must have been checked out once. */
export async function hunksBetween({ path: tree }: Worktree, parent: string, commit: string): Promise<Hunk[]> {
  const fields = fieldsOf(await git(tree, 'diff-tree', '-r', '-z', '--find-renames', parent, commit));
  const hunks: Hunk[] = [];
  while (fields.length > 0) {
    const [oldMode = '', mode = '', oldBlob = '', blob = '', status = ''] = (fields.shift() ?? '').slice(1).split(' ');
    const [oldPath = '', path = oldPath] = fields.splice(0, status.startsWith('R') ? 2 : 1);
    const file: ChangedFile = { path, oldPath, mode, blob };
    const isEdited = PLAIN_FILE.test(mode) && oldMode === mode;
    const patch = isEdited ? await gitBytes(tree, ...DIFF_HUNKS, oldBlob, blob) : '';
    const found = parsePatch(patch.toString('latin1'))[0]?.hunks ?? [];
    const isMove = path !== oldPath;
    if (isMove || found.length === 0) hunks.push({ file, isMove, before: NO_LINES, after: NO_LINES });
    if (found.length === 0) continue;
    const read = async (id: string): Promise<string[]> => linesOf(await gitBytes(tree, 'cat-file', 'blob', id));
    file.lines = { before: await read(oldBlob), after: await read(blob) };
    for (const { oldStart, oldLines, newStart, newLines } of found)
      hunks.push({
        file,
        before: { start: oldStart - 1, count: oldLines },
        after: { start: newStart - 1, count: newLines },
      });
  }
  return hunks;
}

async function commitOnto(tree: string, parent: string, fill: (place: GitPlace) => Promise<unknown>): Promise<string> {
  const place = { cwd: tree, env: { ...AUTHOR, GIT_INDEX_FILE: join(tree, '.git', 'hunks-index') } };
  await git(place, 'read-tree', parent);
  await fill(place);
  return git(place, 'commit-tree', '--no-gpg-sign', '-p', parent, '-m', 'Some hunks', await git(place, 'write-tree'));
}

export function commitWith({ path: tree }: Worktree, parent: string, hunks: Hunk[]): Promise<string> {
  return commitOnto(tree, parent, async (place) => {
    let entries = '';
    for (const file of new Set(hunks.map((hunk) => hunk.file))) {
      let lines = file.lines?.before;
      const own = hunks.filter((hunk) => hunk.file === file);
      for (const hunk of own.toReversed()) {
        const { start, count } = hunk.before;
        lines = lines && [...lines.slice(0, start), ...linesIn(hunk, 'after'), ...lines.slice(start + count)];
      }
      const blob = lines
        ? await git({ ...place, input: Buffer.from(lines.join(''), 'latin1') }, 'hash-object', '-w', '--stdin')
        : file.blob;
      const isMoved = own.some(({ isMove }) => isMove);
      // Mode 0 takes a path out.
      if (isMoved) entries += `0 ${blob}\t${file.oldPath}\0`;
      entries += `${file.mode} ${blob}\t${isMoved ? file.path : file.oldPath}\0`;
    }
    await git({ ...place, input: entries }, 'update-index', '-z', '--index-info');
  });
}

/** The user's checkout as it stands, as a commit on `head`. That is `head` itself if nothing is changed. */
export async function commitOfCheckout({ path: tree, repository }: Worktree, head: string): Promise<string> {
  const changed = fieldsOf(await git(repository, 'diff-index', '--name-only', '--ignore-submodules', '-z', head));
  const untracked = fieldsOf(
    await git(repository, 'ls-files', '--others', '--exclude-standard', '--exclude=target/', '-z'),
  );
  const input = [...changed, ...untracked.filter((path) => SOURCE_FILE.test(path))].map((path) => `${path}\0`).join('');
  const commit = await commitOnto(tree, head, ({ env }) => {
    const place = { cwd: repository, input, env: { ...env, GIT_DIR: join(tree, '.git'), GIT_WORK_TREE: repository } };
    return git(place, 'update-index', '--add', '--remove', '-z', '--stdin');
  });
  return (await git(tree, 'diff-tree', '--name-only', head, commit)) === '' ? head : commit;
}
