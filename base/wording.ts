import { formatJson } from '../wire/json-write.ts';
import { type Integer, type Value, WireMap } from '../wire/value.ts';

export interface TextStyle {
  /** Everything, and not only what fits on one screen. */
  showsAll?: boolean;
  /** Colours a verdict. The words say the same without it. */
  paint?(colour: 'green' | 'red' | 'yellow', text: string): string;
}

export function clip(text: string, width: number): string {
  const characters = [...text];
  return characters.length <= width ? text : `${characters.slice(0, width - 1).join('')}…`;
}

/** The first `most` lines, and one that counts the rest. */
export function fold(lines: string[], most: number, style: TextStyle, unlisted = 0): string[] {
  const shown = style.showsAll || lines.length <= most + 1 ? lines : lines.slice(0, most);
  const rest = lines.length - shown.length + unlisted;
  return rest === 0 ? shown : [...shown, `  … and ${rest} more${style.showsAll ? '' : ' (--all shows them)'}`];
}

/** Columns as wide as their widest cell. */
export function table(rows: string[][], indent = ''): string[] {
  const widths: number[] = [];
  for (const row of rows)
    for (const [column, cell] of row.entries()) widths[column] = Math.max(widths[column] ?? 0, cell.length);
  return rows.map((row) =>
    `${indent}${row.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join('  ')}`.trimEnd(),
  );
}

export function describeMoment(step: number, tick: Integer | null): string {
  return tick === null ? `step ${step}` : `tick ${tick} (step ${step})`;
}

/** An input's action alone, where it has one: `MoveNorth`, or `Interact {"verb":"Talk"}`. */
export function describeInput(input: Value): string {
  const action = (input instanceof WireMap ? input.get('action') : undefined) ?? input;
  const bare = (value: Value): string =>
    typeof value === 'string' ? formatJson(value).slice(1, -1) : formatJson(value);
  const [variant, ...others] = action instanceof WireMap ? action.entries : [];
  return variant && others.length === 0 ? variant.map(bare).join(' ') : bare(action);
}

/** A word as a shell needs it, for a command that can be pasted. */
export function shellWord(word: string): string {
  if (/^[\w@%+=:,./-]+$/.test(word)) return word;
  return /["$`\\!]/.test(word) ? `'${word.replaceAll("'", "'\\''")}'` : `"${word}"`;
}
