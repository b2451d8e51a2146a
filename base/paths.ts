import { readlinkSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname, isAbsolute, join, relative, sep } from 'node:path';

const LINKS_MAX = 40;

/** Where a path leads, through every link. It need not exist. */
export function realPathOf(path: string, linksLeft: number = LINKS_MAX): string {
  try {
    return realpathSync.native(path);
  } catch {
    if (dirname(path) === path) return path;
    const entry = join(realPathOf(dirname(path), linksLeft), basename(path));
    const target = linksLeft > 0 ? linkTarget(entry) : undefined;
    if (target === undefined) return entry;
    return realPathOf(isAbsolute(target) ? target : dirname(entry) + sep + target, linksLeft - 1);
  }
}

function linkTarget(path: string): string | undefined {
  try {
    return readlinkSync(path);
  } catch {
    return undefined;
  }
}

/** By their text alone. A folder is inside itself. */
export function isInside(folder: string, path: string): boolean {
  const way = relative(folder, path);
  return way.split(sep)[0] !== '..' && !isAbsolute(way);
}

/** From the root down to the path itself. */
export function pathsDownTo(path: string): string[] {
  return dirname(path) === path ? [path] : [...pathsDownTo(dirname(path)), path];
}

export function isFile(path: string): boolean {
  try {
    return statSync(path).isFile();
  } catch {
    return false;
  }
}
