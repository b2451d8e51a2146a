// Which frames are the game's own, and their lines as a report quotes them.
import { existsSync } from 'node:fs';
import { dirname, relative } from 'node:path';
import { isInside, realPathOf } from '../../base/paths.ts';
import { readTextFile } from '../../base/text-file.ts';
import { git } from '../../builds/git.ts';
import type { Frame } from '../../builds/symbols.ts';
import type { Site } from './result.ts';

export type GameFrame = Frame & { file: string };

const STANDARD_FILE = /^\/rustc\/|^\/rust\/deps\/|\/lib\/rustlib\//;
const STANDARD_FUNCTION = /^<*&?(mut )?(\w+ as )?(std|core|alloc|hashbrown|__rustc)::|^__r(ust|dl)_/;
const BORROWED_FILE = /\/registry\/src\/|\/git\/checkouts\/|\/vendor\/|^\/usr\/(include|lib|share)\//;

export function isStandard({ file, function: name }: Frame): boolean {
  return file === undefined ? STANDARD_FUNCTION.test(name) : STANDARD_FILE.test(file);
}

export function isGames(frame: Frame): frame is GameFrame {
  const { file } = frame;
  return file !== undefined && !STANDARD_FILE.test(file) && !BORROWED_FILE.test(file) && existsSync(file);
}

export async function siteAt({ file, line, function: name }: GameFrame): Promise<Site> {
  const path = realPathOf(file);
  const top = await git(dirname(path), 'rev-parse', '--show-toplevel').catch(() => realPathOf(process.cwd()));
  const text = await readTextFile(path).catch(() => '');
  return {
    file: isInside(top, path) ? relative(top, path) : path,
    line,
    function: name.replace(/(::\{\{closure\}\}|::\{closure#\d+\})+$/, '') || null,
    source: text.split('\n')[line - 1]?.trim() ?? null,
  };
}
