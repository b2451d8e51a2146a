// The lines of source behind a trace's addresses, under names that hold from one build to another.

import { readTextFile } from '../../base/text-file.ts';
import { type GameFrame, isGames } from '../../builds/frames.ts';
import { withoutClosures } from '../../builds/sites.ts';
import type { Moment, Write, WriterTrace } from './trace.ts';

export interface Line extends GameFrame {
  /** Its function and its text, which stay as lines move. */
  key: string;
}

/** Calls, innermost first, and when they were made. */
export interface Chain {
  time: number;
  lines: Line[];
}

export const chainKey = ({ lines }: Chain): string => lines.map(({ key }) => key).join('\n');

export class TracedLines {
  readonly #trace: WriterTrace;
  readonly #lines = new Map<number, Line[]>();

  private constructor(trace: WriterTrace) {
    this.#trace = trace;
  }

  static async of(trace: WriterTrace): Promise<TracedLines> {
    const [traced, files] = [new TracedLines(trace), new Map<string, string[] | undefined>()];
    const addresses = new Set([...trace.writes, ...trace.stacks.values()].flat().flatMap(({ stack }) => stack));
    const framesAt = await trace.program?.framesAt([...addresses]);
    for (const address of addresses) {
      const lines: Line[] = [];
      for (const { file = '', ...frame } of framesAt?.(address) ?? []) {
        if (!files.has(file))
          files.set(
            file,
            isGames({ ...frame, file }) ? (await readTextFile(file)).split('\n').map((text) => text.trim()) : undefined,
          );
        const [texts, name] = [files.get(file), withoutClosures(frame.function)];
        if (texts) lines.push({ ...frame, file, function: name, key: keyOf(name, texts, frame.line) });
      }
      traced.#lines.set(address, lines);
    }
    return traced;
  }

  /** Each chain that the game ran on a step. */
  chainsOn(step: number): Chain[] {
    return (this.#trace.stacks.get(step) ?? []).map((moment) => this.#chainAt(moment));
  }

  /** A command is applied later, so it may have come from any chain that led to its line. */
  chainsOf(write: Write): Chain[] {
    const { place, stack, step } = write;
    if (stack.length > 0) return [this.#chainAt(write)];
    const isPlace = ({ file, line }: Line): boolean =>
      line === place?.line && `/${file}`.endsWith(`/${place.file.replace(/^(\.*\/)+/, '')}`);
    const chains = this.chainsOn(step).filter(({ lines: [line] }) => line && isPlace(line));
    return [...new Map(chains.toReversed().map((chain) => [chainKey(chain), chain])).values()];
  }

  #chainAt({ time, stack }: Moment): Chain {
    return { time, lines: stack.flatMap((address) => this.#lines.get(address) ?? []) };
  }
}

/** Lines with one text in one function are numbered. */
function keyOf(name: string, texts: string[], line: number): string {
  let repeats = 0;
  for (let before = line - 2; before >= 0 && !/\bfn \w/.test(texts[before + 1] ?? ''); before--)
    repeats += Number(texts[before] === texts[line - 1]);
  return `${name.replace(/.*::/, '')} ${repeats} ${texts[line - 1]}`;
}
