// The game's lines as a report quotes them.

import { statSync } from 'node:fs';
import { dirname, relative } from 'node:path';
import { isInside, realPathOf } from '../../base/paths.ts';
import { readTextFile } from '../../base/text-file.ts';
import { git } from '../../builds/git.ts';
import type { GameFrame } from '../frames.ts';
import type { Site } from './result.ts';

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

/** A source file that was changed after a program was built may have its lines elsewhere. */
export function isNewer(file: string, program: string): boolean {
  const changedAt = (path: string): number => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
  return changedAt(file) > changedAt(program);
}
