import { quote } from 'shlex';

/** A word as a shell needs it, for a command that can be pasted. */
export function shellWord(word: string): string {
  // cmd.exe knows only double quotes.
  return process.platform === 'win32' && !word.includes('"')
    ? quote(word).replace(/^'.*'$/s, () => `"${word}"`)
    : quote(word);
}

/** Splits as a shell would, for quotes and spaces alone. */
export function splitWords(line: string): string[] {
  const words = line.match(/(?:"[^"]*"|'[^']*'|\S)+/g) ?? [];
  return words.map((word) => word.replace(/"([^"]*)"|'([^']*)'/g, '$1$2'));
}
