import { existsSync, lstatSync, type Stats } from 'node:fs';
import { resolve } from 'node:path';
import { pathsDownTo } from '../../base/paths.ts';
import type { FileUse } from '../supervisor/journal.ts';
import { entriesIn } from './status.ts';

const statsAt = (path: string): Stats | undefined =>
  existsSync(path) ? lstatSync(path, { throwIfNoEntry: false }) : undefined;

/** Whether any of this content is no longer what a server found that started in `cwd` at that time. */
export function hasChangedSince(
  startedAt: number,
  cwd: string,
  content: Pick<FileUse, 'path' | 'named' | 'kind' | 'entries'>[],
): boolean {
  const hasChanged = ({ path, kind, entries }: (typeof content)[number]): boolean => {
    const status = statsAt(path);
    if (!status) return kind === 'file' || kind === 'folder';
    return (
      status.ctimeMs > startedAt && (kind !== 'folder' || entriesIn(path).some((name) => !entries?.includes(name)))
    );
  };
  const isNewLink = (path: string): boolean => {
    const status = statsAt(path);
    return !!status?.isSymbolicLink() && status.ctimeMs > startedAt;
  };
  const ways = content.flatMap(({ named, path }) =>
    resolve(cwd, named) === path ? [] : pathsDownTo(resolve(cwd, named)),
  );
  return content.some(hasChanged) || [...new Set(ways)].some(isNewLink);
}
