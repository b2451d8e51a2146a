import { hash } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { basename, dirname, join, relative } from 'node:path';
import { isFile, isInside, realPathOf } from '../base/paths.ts';
import { git } from '../builds/git.ts';
import { writeFileWhole } from '../store/outputs.ts';
import type { Store } from '../store/store.ts';

/** Copies a file that an update is about to replace into the store, unless git can bring it back. Gives the copy's path. */
export async function keepOld(file: string, store: Store): Promise<string | null> {
  if (!isFile(file) || (await isCommitted(file))) return null;
  // Read once, so that a racing update cannot put new content under the old content's name.
  const content = await readFile(file);
  const digest = hash('sha256', content).slice(0, 12);
  // The digest keeps versions apart, and the ending keeps a suite from taking the copy for a tape.
  const path = join(store.path, 'replaced', `${basename(file)}.${digest}.old`);
  await writeFileWhole(path, content, true);
  return isInside('.', path) ? relative('.', path) : path;
}

export function describeKept(path: string): string {
  return `Git does not hold what it replaced, so the old one is kept as ${path}`;
}

/** What is only staged does not count, since the next `git add` drops it. */
async function isCommitted(file: string): Promise<boolean> {
  const real = realPathOf(file);
  const [folder, name] = [dirname(real), basename(real)];
  return Promise.all([
    git(folder, 'rev-parse', '--verify', `HEAD:./${name}`),
    git(folder, 'hash-object', '--', name),
  ]).then(
    ([committed, present]) => committed === present,
    () => false,
  );
}
