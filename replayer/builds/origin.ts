import type { ServerOrigin } from '../../store/metadata.ts';
import { splitWords } from './build.ts';

/** The arguments that can change what a server simulates. Nothing where they are unknown. */
export function startOf({ command, args }: ServerOrigin): string[] | undefined {
  if (args === null) return undefined;
  const inCommand = (command ?? '').match(/(?<=\s)(--test-mode|--seed[\s=]+\S+)(?=\s|$)/g) ?? [];
  const words = [...inCommand.flatMap(splitWords), ...args].flatMap((word) => word.split(/(?<=^--[\w-]+)=/));
  return words.filter((word, index) => word !== '--' && word !== '--port' && words[index - 1] !== '--port');
}

export function startsAlike(left: ServerOrigin, right: ServerOrigin): boolean {
  const [first, second] = [startOf(left), startOf(right)];
  const flagsOf = (words: string[]): string =>
    words
      .join('\0')
      .split(/(?:^|\0)(?=--)/)
      .sort()
      .join('\n');
  return first !== undefined && second !== undefined && flagsOf(first) === flagsOf(second);
}

export function isSameBuild(left: ServerOrigin, right: ServerOrigin): boolean {
  const isSameProgram =
    left.binaryHash !== null && left.binaryHash === right.binaryHash && left.command === right.command;
  return isSameProgram && startsAlike(left, right);
}

/** What to give --server-args to start a server as this one was. */
export function serverArgsFor(origin: ServerOrigin): string | undefined {
  const words = startOf(origin)?.map((word) => (/\s/.test(word) ? `"${word}"` : word));
  return words && [...words, '--port', '0'].join(' ');
}
