import { printable } from './wording.ts';

/** Text that Markdown shows as it is. */
export function markdownText(text: string): string {
  return printable(text).replace(/[\\`*[\]<>|&~@#]|(?<![A-Za-z0-9])_|_(?![A-Za-z0-9])/g, '\\$&');
}

/** Its fence is longer than any run of backticks in it. */
export function markdownCode(text: string): string {
  const fence = `\`${(text.match(/`+/g) ?? []).sort().at(-1) ?? ''}`;
  return fence.length > 1 ? `${fence} ${printable(text)} ${fence}` : fence + printable(text) + fence;
}

export function markdownTable(heading: string[], rows: string[][]): string {
  const line = (cells: string[]): string => `| ${cells.map(markdownText).join(' | ')} |\n`;
  return `${line(heading)}|${'---|'.repeat(heading.length)}\n${rows.map(line).join('')}`;
}
