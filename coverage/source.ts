// The game's source, with its points.

import { basename, dirname, relative } from 'node:path';
import { isInside, realPathOf } from '../base/paths.ts';
import { readTextFile } from '../base/text-file.ts';
import { checkoutOf } from '../builds/files/roots.ts';
import type { GameSource } from '../builds/traced/source.ts';
import { isWord, type Outline, outlineOf, type Point } from './outline.ts';

export interface SourceFile extends Omit<Outline, 'text'> {
  path: string;
  /** From the top of the checkout. */
  name: string;
  lines: string[];
}

export interface CoveredSource {
  /** The top of the checkout, and the folder of the server's own crate. */
  top: string;
  crate: string;
  /** Of the server's own crates. */
  files: SourceFile[];
  /** By number. */
  points: Point[];
  /** The paths of all that went into the build, also build scripts and what `include_str!` took. */
  inputs: string[];
  /** The traced build has the settings of the user's binary, and its points can change nothing. */
  isBuiltAlike?: boolean;
  runsCodeToBuild: boolean;
}

/** Enough for a path that `concat!` and `env!` put together. */
const INCLUDE_TOKENS = 16;

export const moduleOf = (path: string): string =>
  basename(path) === 'mod.rs' ? basename(dirname(path)) : basename(path, '.rs');

/** `copies` are to be compiled in place of the files. */
export async function readSource({
  root,
  crate,
  files: inputs,
  runsCodeToBuild,
}: GameSource): Promise<CoveredSource & { copies: Map<string, string> }> {
  const top = realPathOf(checkoutOf(root) ?? root);
  const source = {
    top,
    crate: realPathOf(crate),
    files: [] as SourceFile[],
    points: [] as Point[],
    inputs,
    runsCodeToBuild,
    copies: new Map<string, string>(),
  };
  for (const path of inputs.filter((file) => file.endsWith('.rs') && isInside(top, file))) {
    const own = await readTextFile(path);
    const { text, ...outline } = await outlineOf(own, moduleOf(path), source.points.length);
    source.files.push({ ...outline, path, name: relative(top, path), lines: own.split('\n') });
    source.points = source.points.concat(outline.points);
    source.copies.set(path, text);
  }
  return source;
}

/** A server that holds the text of a source file would get that of the copy. */
export const holdsOwnSource = ({ tokens }: SourceFile): boolean =>
  tokens.some(
    ({ text }, index) =>
      /^include_(str|bytes)$/.test(text) &&
      tokens.slice(index, index + INCLUDE_TOKENS).some((one) => /\.rs"#*$/.test(one.text)),
  );

/** Each line that can run, with its parts. It has run if any of them has. */
export function codeLinesOf({ tokens }: Pick<SourceFile, 'tokens'>): Map<number, Set<number>> {
  const lines = new Map<number, Set<number>>();
  for (const token of tokens)
    if (token.part >= 0 && isWord(token))
      lines.set(token.line, (lines.get(token.line) ?? new Set<number>()).add(token.part));
  return lines;
}
