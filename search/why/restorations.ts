// The ways to give a run back what its reference had: a file, some lines of one, or a variable.

import { readFile } from 'node:fs/promises';
import { dirname, relative } from 'node:path';
import { isInside, realPathOf } from '../../base/paths.ts';
import { masked } from '../../base/secrets.ts';
import { printable } from '../../base/wording.ts';
import type { Build } from '../../builds/build.ts';
import { checkoutOf, pathOf } from '../../builds/files/roots.ts';
import { git, gitBytes } from '../../builds/git.ts';
import type { Site } from '../../builds/sites.ts';
import { isHarmless } from '../../builds/variables.ts';
import type { RunSpec } from '../../replayer/spec.ts';
import { sha256OfBytes, startStateOf } from '../../store/start-state.ts';
import type { Tape } from '../../store/tape.ts';
import { type StartDifference, UNKNOWN_VALUE } from '../../verdict/start.ts';
import { type LineEdit, lineEditsBetween } from './line-edits.ts';
import { linesOf, textOfLine } from './lines.ts';

export interface Restoration {
  difference: StartDifference;
  /** For a file: what it held, or null if it was absent. */
  bytes?: Buffer | null;
  /** For a text: its lines now, and the change to undo. */
  text?: { lines: string[]; edit: LineEdit };
}

const COMMITS_SEARCHED = 50;

/** None where what the reference had is unknown. */
export async function restorationsOf(difference: StartDifference, reference: Tape): Promise<Restoration[]> {
  const { kind, name, expected, path } = difference;
  if (kind === 'variable')
    return expected !== UNKNOWN_VALUE && isHarmless(name, expected ?? '') ? [{ difference }] : [];
  if (path === undefined) return [];
  const bytes = expected === null ? null : await earlierBytes(difference, path, reference);
  if (bytes === undefined) return [];
  const now = bytes && (await readFile(path).catch(() => null));
  if (!bytes || !now || bytes.includes(0) || now.includes(0)) return [{ difference, bytes }];
  const lines = linesOf(now);
  const edits = lineEditsBetween(linesOf(bytes), lines);
  return edits?.map((edit) => ({ difference, text: { lines, edit } })) ?? [{ difference, bytes }];
}

/** From where the reference read them, or from the history. Only bytes with the right hash count. */
async function earlierBytes(
  { name, expected, commit: known }: StartDifference,
  path: string,
  reference: Tape,
): Promise<Buffer | undefined> {
  const { start, files } = await startStateOf(reference);
  const [real, { gitCommit }] = [realPathOf(path), reference.header.server];
  const top = checkoutOf(real) ?? dirname(real);
  const inCommit = (commit: string) => () => gitBytes(top, 'cat-file', '--filters', `${commit}:${relative(top, real)}`);
  const recorded = gitCommit && /^[0-9a-f]+$/.test(gitCommit) ? [gitCommit] : [];
  if (known) return inCommit(known)().catch(() => undefined);
  const own = pathOf(files.has(name) ? name : `./${name}`, start?.roots ?? {});
  const log = ['--literal-pathspecs', 'log', '--all', '--format=%H', `-${COMMITS_SEARCHED}`];
  const history = await git(top, ...log, '--', real).catch(() => '');
  const sources = [() => readFile(own ?? real), ...[...recorded, ...history.split('\n').filter(Boolean)].map(inCommit)];
  for (const source of sources) {
    const bytes = await source().catch(() => undefined);
    if (bytes && sha256OfBytes(bytes) === expected) return bytes;
  }
  return undefined;
}

export function planWith(restorations: Restoration[]): Pick<RunSpec, 'env' | 'replaced'> {
  const env: NodeJS.ProcessEnv = {};
  const replaced = new Map<string, Buffer | null>();
  const texts = new Map<string, string[]>();
  // From the last, so that no edit moves the lines of another.
  for (const { difference, bytes = null, text } of restorations.toReversed()) {
    const { name, expected, path } = difference;
    if (path === undefined) env[name] = expected ?? undefined;
    else if (text) texts.set(path, undone(texts.get(path) ?? text.lines, text.edit));
    else replaced.set(path, bytes);
  }
  for (const [path, lines] of texts) replaced.set(path, Buffer.from(lines.join(''), 'latin1'));
  return { env, replaced };
}

function undone(lines: string[], { at, removed, added }: LineEdit): string[] {
  return lines.toSpliced(at, added === undefined ? 0 : 1, ...(removed === undefined ? [] : [removed]));
}

/** Every line has changed, as with a new column, and several are `needed`. An innocent one then breaks the old form too. */
export function hasNewForm(file: StartDifference, all: Restoration[], needed: Restoration[]): boolean {
  const textsIn = (some: Restoration[]) => some.flatMap(({ difference, text }) => (difference === file && text) || []);
  const texts = textsIn(all);
  const changed = new Set(texts.flatMap(({ edit }) => (edit.added === undefined ? [] : [edit.at])));
  const isAllNew = !!texts[0]?.lines.every((line, at) => changed.has(at) || line.trim() === '');
  return isAllNew && new Set(textsIn(needed).map(({ edit }) => edit.at)).size > 1;
}

/** From the top of the server's checkout, which may hold the file in a submodule, or else of the file's own. */
export function shownPathOf(path: string, build: Build): string {
  const real = realPathOf(path);
  const tops = [build.kind === 'process' ? realPathOf(build.command.cwd) : real, real].map(checkoutOf);
  return relative(tops.find((top) => top && isInside(top, real)) ?? realPathOf('.'), real);
}

/** A removed line is a site of its own only if no other line has taken its place. */
export function sitesOf(restorations: Restoration[], build: Build): Site[] {
  const sites = new Map<string, Site>();
  for (const { difference, text } of restorations) {
    if (!text || difference.path === undefined) continue;
    const [file, { at, added, removed = '' }] = [shownPathOf(difference.path, build), text.edit];
    const shown = printable(masked(textOfLine(added ?? removed)));
    const source = added === undefined ? `(removed) ${shown}` : shown;
    sites.set(`${file}:${at}`, { file, line: at + 1, function: null, source });
  }
  return [...sites.values()];
}
