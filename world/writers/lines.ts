// The lines of source behind a trace's addresses, under names that hold from one build to another.

import { resolve } from 'node:path';
import { isFile } from '../../base/paths.ts';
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

const WRITES_WHOLE = /\.(spawn\w*|insert_resource|init_resource)\b/;

export const chainKey = ({ lines }: Chain): string => lines.map(({ key }) => key).join('\n');

export class TracedLines {
  readonly #trace: WriterTrace;
  readonly #lines = new Map<number, Line[]>();

  /** Trimmed lines, by file. Nothing for a file that is not the game's. */
  readonly #files = new Map<string, string[] | undefined>();

  private constructor(trace: WriterTrace) {
    this.#trace = trace;
  }

  static async of(trace: WriterTrace): Promise<TracedLines> {
    const traced = new TracedLines(trace);
    const addresses = new Set([...trace.writes, ...trace.stacks.values()].flat().flatMap(({ stack }) => stack));
    const framesAt = await trace.program?.framesAt([...addresses]);
    for (const { place } of trace.writes.flat()) if (place) await traced.#read(place.file);
    for (const address of addresses) {
      const frames = (framesAt?.(address) ?? []).map(({ file, ...frame }) => ({
        ...frame,
        file: resolve(file ?? '/'),
      }));
      for (const { file } of frames) await traced.#read(file);
      traced.#lines.set(
        address,
        frames.flatMap((frame) => traced.#lineAt(frame)),
      );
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
    const chains = this.chainsOn(step).filter(
      ({ lines: [line] }) => line && line.file === place?.file && line.line === place.line,
    );
    if (chains.length > 0) return [...new Map(chains.toReversed().map((chain) => [chainKey(chain), chain])).values()];
    // Before the first update there is only Bevy's record of the last writer, who is innocent unless it wrote the whole value.
    const lines = place ? this.#lineAt({ ...place, function: '' }).filter(({ key }) => WRITES_WHOLE.test(key)) : [];
    return lines.length > 0 ? [{ time: 0, lines }] : [];
  }

  async #read(file: string): Promise<void> {
    if (this.#files.has(file)) return;
    const text = isGames({ file, function: '', line: 0 }) && isFile(file) ? await readTextFile(file) : undefined;
    this.#files.set(
      file,
      text?.split('\n').map((line) => line.trim()),
    );
  }

  #lineAt(frame: GameFrame): Line[] {
    const [texts, name] = [this.#files.get(frame.file), withoutClosures(frame.function)];
    return texts ? [{ ...frame, function: name, key: keyOf(name, texts, frame.line) }] : [];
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
