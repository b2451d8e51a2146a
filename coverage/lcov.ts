// What several runs have reached between them.

import type { CoveredSource } from './source.ts';
import { codeLinesOf } from './source.ts';

/** The parts of the code that one tape ran. */
export interface TapeParts {
  file: string;
  parts: ReadonlySet<number>;
}

export interface FileCoverage {
  /** From the top of the checkout. */
  file: string;
  /** How many of its lines can run, and how many did. */
  lines: number;
  ran: number;
  /** Those that ran any of it. */
  tapes: string[];
}

/** In the lcov text, a line's count is the number of tapes that ran it. */
export function coverageByFile({ files }: CoveredSource, tapes: TapeParts[]): { files: FileCoverage[]; lcov: string } {
  const all = files.flatMap((source) => {
    const lines = Array.from(codeLinesOf(source), ([line, parts]) => ({
      line,
      by: tapes.filter((tape) => [...parts].some((part) => tape.parts.has(part))),
    }));
    const [reaching, ran] = [new Set(lines.flatMap(({ by }) => by)), lines.filter(({ by }) => by.length > 0).length];
    const record = [
      `SF:${source.name}`,
      ...lines.map(({ line, by }) => `DA:${line},${by.length}`),
      `LF:${lines.length}`,
      `LH:${ran}`,
    ];
    const own = {
      file: source.name,
      lines: lines.length,
      ran,
      tapes: tapes.filter((tape) => reaching.has(tape)).map(({ file }) => file),
    };
    return lines.length === 0 ? [] : { own, text: `TN:\n${record.join('\n')}\nend_of_record\n` };
  });
  return { files: all.map(({ own }) => own), lcov: all.map(({ text }) => text).join('') };
}

/** Tapes that could all go at once, and leave no code unrun. Of two that run the same, the earlier goes. */
export function needlessTapes(tapes: TapeParts[]): string[] {
  const counts = new Map<number, number>();
  const add = ({ parts }: TapeParts, count: number): void => {
    for (const part of parts) counts.set(part, (counts.get(part) ?? 0) + count);
  };
  for (const tape of tapes) add(tape, 1);
  return tapes.flatMap((tape) => {
    if ([...tape.parts].some((part) => counts.get(part) === 1)) return [];
    add(tape, -1);
    return tape.file;
  });
}
