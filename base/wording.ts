export interface TextStyle {
  /** Everything, and not only what fits on one screen. */
  showsAll?: boolean;
  /** The flag that shows everything, if it is not `--all`. */
  flagForAll?: string;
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
  return rest === 0
    ? shown
    : [...shown, `  … and ${rest} more${style.showsAll ? '' : ` (${style.flagForAll ?? '--all'} shows them)`}`];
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

/** The commands that a report ends with. */
export function nextLines(commands: string[]): string[] {
  return commands.map((command, index) => `${index === 0 ? 'Next:' : '     '} ${command}`);
}

export function describeMoment(step: number, tick: number | bigint | null): string {
  return tick === null ? `step ${step}` : `tick ${tick} (step ${step})`;
}

/** Escapes what a terminal would obey, or what would reorder a line, so that text from the wire stays text. */
export function printable(text: string): string {
  return text.replace(/[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu, escaped);
}

/** Also escapes what cannot be seen, or looks like a plain space. JSON stays valid. */
export function visible(text: string): string {
  return printable(text).replace(/(?! )[\p{Cf}\p{Co}\p{Zs}\p{Default_Ignorable_Code_Point}]/gu, escaped);
}

function escaped(character: string): string {
  return character.replace(/./gs, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);
}
