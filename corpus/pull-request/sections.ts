import { markdownCode, markdownText } from '../../base/markdown.ts';
import { clip, fold, printable, type TextStyle } from '../../base/wording.ts';

export interface SummaryItem {
  text: string;
  /** A line of the game's. */
  source?: string | undefined;
  command?: string;
}

export interface Section {
  title: string;
  /** It goes on from the title and a colon. */
  text: string;
  items: SummaryItem[];
  next?: { text: string; command: string };
}

const ITEMS_SHOWN = { terminal: 6, markdown: 20 };
const SOURCE_WIDTH = 108;

export function formatSections(sections: Section[], style: TextStyle): string[] {
  const linesOf = ({ text, source, command }: SummaryItem): string =>
    [`  ${text}`, source && `    | ${clip(printable(source), SOURCE_WIDTH)}`, command && `    ${printable(command)}`]
      .filter(Boolean)
      .join('\n');
  return sections.flatMap(({ title, text, items, next }) => [
    `${title}: ${printable(text)}`,
    ...fold(items.map(linesOf), ITEMS_SHOWN.terminal, style),
    ...(next ? [`  ${next.text}: ${printable(next.command)}`] : []),
  ]);
}

export function formatSectionsMarkdown(sections: Section[]): string {
  const linesOf = ({ text, source, command }: SummaryItem): string[] => [
    `  - ${markdownText(text)}`,
    ...[source, command].flatMap((code) => (code ? `    - ${markdownCode(code)}` : [])),
  ];
  const lines = sections.flatMap(({ title, text, items, next }) => [
    `- **${title}:** ${markdownText(text)}`,
    ...items.slice(0, ITEMS_SHOWN.markdown).flatMap(linesOf),
    ...(items.length > ITEMS_SHOWN.markdown ? [`  - and ${items.length - ITEMS_SHOWN.markdown} more`] : []),
    ...(next ? [`  - ${next.text}: ${markdownCode(next.command)}`] : []),
  ]);
  return `${lines.join('\n')}\n`;
}
