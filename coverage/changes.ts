// What a branch has changed since a commit, as lines that a run can be said to have reached or not.

import { dirname, join, relative, resolve } from 'node:path';
import { isFile, realPathOf } from '../base/paths.ts';
import { masked } from '../base/secrets.ts';
import { decodeText } from '../base/text-file.ts';
import { clip } from '../base/wording.ts';
import { git, gitBytes, gitFiles } from '../builds/git.ts';
import { partsUsing } from './constants.ts';
import { type Edits, editsOf, type FilePair } from './edits.ts';
import { isWord, outlineOf, type Token, UNMEASURED } from './outline.ts';
import { type CoveredSource, codeLinesOf, moduleOf, type SourceFile } from './source.ts';

/** A line, or with null a whole file. `file` counts from the top of the checkout. */
export interface Place {
  file: string;
  line: number | null;
  /** The line's text. */
  source: string | null;
}

export interface ChangedLine extends Place {
  line: number;
  /** The change has run if any of these parts of the code has. */
  parts: number[];
  /** The same for the line as a whole. Empty for a line that only stands where others were taken out. */
  lineParts: number[];
  /** Even if none of those has: it is also used where nothing is measured. */
  mayHaveRun?: boolean;
}

export interface BranchChanges {
  lines: ChangedLine[];
  /** Changed code that no point can stand beside. */
  unmeasured: Place[];
  /** The changed files that the compiler did not read. */
  otherFiles: string[];
}

const SOURCE_WIDTH = 200;
const MANIFEST = /(^|\/)(Cargo\.(toml|lock)|(\.cargo\/config|rust-toolchain)(\.toml)?)$/;

export async function changesSince(commit: string, source: CoveredSource): Promise<BranchChanges> {
  const { top, files, inputs } = source;
  const renames = await changedFiles(commit, top);
  const pairs: FilePair[] = [];
  for (const [name, oldName] of renames) {
    const after = files.find((file) => file.name === name);
    if (!after && (isFile(join(top, name)) || !name.endsWith('.rs'))) continue;
    const old =
      oldName === null ? '' : decodeText(await gitBytes(top, 'cat-file', 'blob', `${commit}:${oldName}`), oldName);
    pairs.push({ before: (await outlineOf(old, moduleOf(join(top, name)))).tokens, after: after?.tokens ?? [] });
  }
  const [edits, changes]: [Edits, BranchChanges] = [editsOf(pairs), { lines: [], unmeasured: [], otherFiles: [] }];
  for (const name of renames.keys()) {
    const path = realPathOf(join(top, name));
    if (!isFile(path) || files.some((file) => file.path === path)) continue;
    const includers = inputs.includes(path) ? files.flatMap((file) => tokensIncluding(path, file)) : [];
    for (const token of includers) edits.changed.add(token);
    if (includers.length > 0) continue;
    if (inputs.includes(path) || MANIFEST.test(name)) changes.unmeasured.push({ file: name, line: null, source: null });
    else changes.otherFiles.push(relative(top, path));
  }
  for (const file of files) addLines(changes, file, edits, files);
  return changes;
}

/** Each with its name in the commit, or null if it is new. Files that are not committed count too. */
async function changedFiles(commit: string, cwd: string): Promise<Map<string, string | null>> {
  const words = (await git(cwd, 'diff', '--name-status', '--find-renames', '--no-ext-diff', '-z', commit, '--')).split(
    '\0',
  );
  const names = new Map<string, string | null>();
  for (const name of await gitFiles(cwd, '--others', '--exclude-standard')) names.set(name, null);
  while (words.length > 1) {
    const [status = '', name = ''] = words.splice(0, 2);
    names.set(status.startsWith('R') ? (words.shift() as string) : name, status === 'A' ? null : name);
  }
  return names;
}

function tokensIncluding(path: string, file: SourceFile): Token[] {
  return file.tokens.filter(
    ({ text }, index) =>
      file.tokens[index - 3]?.text.startsWith('include_') &&
      realPathOf(resolve(dirname(file.path), text.slice(1, -1))) === path,
  );
}

function addLines(
  { lines, unmeasured }: BranchChanges,
  file: SourceFile,
  { changed, removals, bereft }: Edits,
  files: SourceFile[],
): void {
  const byLine = new Map<number, Token[]>();
  for (const token of file.tokens)
    if (changed.has(token)) byLine.set(token.line, [...(byLine.get(token.line) ?? []), token]);
  const own = removals.filter(([left]) => file.tokens.includes(left));
  const beyond = new Set(file.tokens.flatMap((token) => (bereft.has(token) ? token.line : [])));
  if (byLine.size + own.length + beyond.size === 0) return;
  const placeAt = (line: number) => ({
    file: file.name,
    line,
    source: clip(masked(file.lines[line - 1]?.trim() ?? ''), SOURCE_WIDTH),
  });
  const [code, constants, added] = [codeLinesOf(file), new Set<Token['constant']>(), [] as ChangedLine[]];
  for (const [left, right] of own) {
    if (byLine.has(right.line) || byLine.has(left.line)) continue;
    if (left.constant && left.constant === right.constant) byLine.set(right.line, [right]);
    else if (left.function && left.function === right.function && left.part >= 0 && right.part >= 0)
      added.push({ ...placeAt(right.line), parts: [left.part, right.part], lineParts: [] });
  }
  for (const [line, all] of byLine) {
    const tokens = all.some(isWord) ? all.filter(isWord) : all;
    const [parts, lineParts] = [tokens.flatMap(({ part }) => (part >= 0 ? part : [])), code.get(line)];
    const constant = tokens.find((token) => token.constant)?.constant;
    if (constant && !constants.has(constant)) {
      constants.add(constant);
      const uses = partsUsing(constant, files);
      const known = uses.filter((part) => part >= 0);
      if (known.length > 0)
        added.push({ ...placeAt(line), parts: known, lineParts: known, mayHaveRun: known.length < uses.length });
      else beyond.add(line);
    } else if (lineParts && parts.length > 0) added.push({ ...placeAt(line), parts, lineParts: [...lineParts] });
    else if (tokens.some((token) => token.part === UNMEASURED && isWord(token))) beyond.add(line);
  }
  for (const line of [...beyond].sort((left, right) => left - right)) unmeasured.push(placeAt(line));
  for (const line of added.sort((left, right) => left.line - right.line)) lines.push(line);
}
