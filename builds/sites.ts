// The game's lines as a report quotes them.

import { statSync } from 'node:fs';
import { dirname, relative, resolve } from 'node:path';
import { isInside, realPathOf } from '../base/paths.ts';
import { masked } from '../base/secrets.ts';
import { readTextFile } from '../base/text-file.ts';
import { clip } from '../base/wording.ts';
import type { Quote } from '../store/result.ts';
import type { GameFrame } from './frames.ts';
import { git } from './git.ts';

/** A line of the game's own source. */
export interface Site {
  /** From the top of its repository. */
  file: string;
  line: number;
  /** For a hunk of several lines that could not be split. */
  lastLine?: number;
  function: string | null;
  /** The line's text. */
  source: string | null;
  /** For a helper that many places call: the call that matters. */
  calledFrom?: Site;
}

export const withoutClosures = (name: string): string => name.replace(/(::\{\{closure\}\}|::\{closure#\d+\})+$/, '');

const tops = new Map<string, Promise<string>>();

function repositoryAround(folder: string): Promise<string> {
  const top = tops.get(folder) ?? git(folder, 'rev-parse', '--show-toplevel').catch(() => realPathOf(process.cwd()));
  tops.set(folder, top);
  return top;
}

export async function siteAt({ file, line, function: name }: GameFrame): Promise<Site> {
  const path = realPathOf(file);
  const top = await repositoryAround(dirname(path));
  const text = await readTextFile(path).catch(() => '');
  return {
    file: isInside(top, path) ? relative(top, path) : path,
    line,
    function: withoutClosures(name) || null,
    source: text.split('\n')[line - 1]?.trim() ?? null,
  };
}

/** A source file that was changed after a program was built may have its lines elsewhere. */
export function isNewer(file: string, program: string): boolean {
  const changedAt = (path: string): number => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
  return changedAt(file) > changedAt(program);
}

export function placeOf({ file, line, lastLine, function: name }: Site): string {
  return `${file}:${line}${lastLine ? `–${lastLine}` : ''}${name ? `, in ${name}` : ''}`;
}

const QUOTED = { linesAround: 4, linesMax: 40, width: 4000 };

/** The build may be of another revision than the checkout, so the lines around are shown only where the line itself is the same. */
export async function quoteOf(site: Site): Promise<Quote> {
  const { file, line, lastLine = line, source } = site;
  const top = await git('.', 'rev-parse', '--show-toplevel').catch(() => '.');
  const all = (await readTextFile(resolve(top, file)).catch(() => '')).split(/\r?\n/);
  const first = Math.max(1, line - QUOTED.linesAround);
  const around = all.slice(first - 1, Math.min(lastLine + QUOTED.linesAround, first + QUOTED.linesMax));
  const [from, texts] = all[line - 1]?.trim() === source ? [first, around] : [line, source === null ? [] : [source]];
  const lines = texts.map((text, index) => ({
    number: from + index,
    text: clip(masked(text), QUOTED.width),
    isGuilty: from + index >= line && from + index <= lastLine,
  }));
  return { title: placeOf(site), lines };
}
