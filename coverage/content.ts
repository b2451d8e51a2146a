// Which changed files are the game's content, and whether a run read them.

import { dirname, join } from 'node:path';
import { isInside, realPathOf } from '../base/paths.ts';
import { pathOf, rootsAt } from '../builds/files/roots.ts';
import { startStateOf } from '../store/start-state.ts';
import type { Tape } from '../store/tape.ts';

/** Dotfiles, and what is written for people, editors or sr-tape. */
const NOT_CONTENT = /(^|\/)(\.|_?schemas?\/)|\.(md|rs|srtape|jsonl|schema\.json|checklist\.ya?ml)$/i;

/** Real paths. Nothing if the run's files were not seen. */
export async function filesReadIn(run: Tape): Promise<string[] | undefined> {
  const { start, files } = await startStateOf(run);
  const read = [...files.values()].filter(({ role, sha256 }) => role === 'content' && sha256 !== null);
  const paths = read.flatMap(({ name }) => pathOf(name, rootsAt(start)) ?? []);
  return start?.seesFiles ? paths.map((path) => realPathOf(path)) : undefined;
}

/**
 * Content is what a run read, what lies in or under a folder from which one read, and what is under a folder called
 * `content`. `homes` are the folders that hold much else, such as the checkout's top. Names count from the first of them.
 */
export function contentAmong(
  names: string[],
  read: ReadonlySet<string>,
  homes: [string, ...string[]],
): { name: string; isRead: boolean }[] {
  const [top] = homes;
  const beside = Array.from(read, (path) => dirname(path)).filter(
    (folder) => isInside(top, folder) && !homes.some((home) => isInside(folder, home)),
  );
  const folders = [...new Set([...beside, ...homes.map((home) => join(home, 'content'))])];
  return names.flatMap((name) => {
    const [path, isRead] = [join(top, name), read.has(join(top, name))];
    return isRead || (!NOT_CONTENT.test(name) && folders.some((folder) => isInside(folder, path)))
      ? { name, isRead }
      : [];
  });
}
