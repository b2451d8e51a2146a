import { existsSync } from 'node:fs';
import { quote } from 'shlex';
import { printable } from './wording.ts';

/** A word as a shell needs it, for a command that can be pasted. */
export function shellWord(word: string): string {
  // cmd.exe knows only double quotes.
  if (process.platform === 'win32' && !word.includes('"')) return quote(word).replace(/^'.*'$/s, () => `"${word}"`);
  if (printable(word) === word) return quote(word);
  // Not every sh knows $'…'. A substitution drops its last line ends, so those follow it as they are.
  const [, body = '', lineEnds = ''] = /^(.*?)(\n*)$/s.exec(word) ?? [];
  const inOctal = (character: string): string =>
    Array.from(Buffer.from(character), (byte) => `\\0${byte.toString(8).padStart(3, '0')}`).join('');
  const escaped = Array.from(body, (one) => (one === '\\' || printable(one) !== one ? inOctal(one) : one)).join('');
  return `"$(printf %b ${quote(escaped)})"${lineEnds && quote(lineEnds)}`;
}

/** A command to paste. A file whose name starts with a dash is spelt so that it is not taken for a flag. */
export function shellLine(words: string[]): string {
  const isDashedFile = (word: string): boolean => word.startsWith('-') && !/^--[a-z-]+$/.test(word) && existsSync(word);
  return words.map((word) => shellWord(isDashedFile(word) ? `./${word}` : word)).join(' ');
}

/** A word of a command line, with its quotes. */
export const QUOTED_WORD = /(?:"[^"]*"|'[^']*'|\S)+/g;

/** Splits as a shell would, for quotes and spaces alone. */
export function splitWords(line: string): string[] {
  return (line.match(QUOTED_WORD) ?? []).map((word) => word.replace(/"([^"]*)"|'([^']*)'/g, '$1$2'));
}
