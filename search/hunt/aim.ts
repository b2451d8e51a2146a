// What a hunt knows of the game's source: the branch's lines that nothing has run yet, and the code around those.

import type { ChangedLine } from '../../coverage/changes.ts';
import { type Item, pointOf } from '../../coverage/outline.ts';
import type { CoveredSource } from '../../coverage/source.ts';

/** A stage near such a line gets so many times the steps. */
const NEAR_WEIGHT = 8;

export class Aim {
  /** Those that neither a tape nor the hunt has run. */
  readonly open: Set<ChangedLine>;
  readonly source: CoveredSource | undefined;
  /** The functions with an open line and those that call them, and all the words in these. */
  #near = new Set<string | Item | undefined>();

  constructor(source: CoveredSource | undefined, lines: ChangedLine[]) {
    [this.source, this.open] = [source, new Set(lines)];
    this.#look();
  }

  /** The texts in the code around the open lines. An action that takes a text may need one of them. */
  get texts(): string[] {
    return [...this.#near].flatMap((word) =>
      typeof word === 'string' && /^"[^\\{"]{1,40}"$/.test(word) ? word.slice(1, -1) : [],
    );
  }

  functionOf(point: number): Item | undefined {
    return this.source?.points[point]?.function;
  }

  /** Of a function, or of a type by its name. */
  weightOf(subject: string | Item | undefined): number {
    return this.#near.has(subject) ? NEAR_WEIGHT : 1;
  }

  /** Gives the open lines that these parts of the code have run, which are then open no more. */
  close(parts: ReadonlyMap<number, number>, lastStep: number): ChangedLine[] {
    const reached = [...this.open].filter((line) =>
      line.parts.some((part) => (parts.get(part) ?? lastStep + 1) <= lastStep),
    );
    for (const line of reached) this.open.delete(line);
    if (reached.length > 0) this.#look();
    return reached;
  }

  #look(): void {
    const own = new Set(
      [...this.open].flatMap(({ parts }) => parts.flatMap((part) => this.functionOf(pointOf(part)) ?? [])),
    );
    const [names, tokens] = [
      new Set(Array.from(own, ({ name }) => name)),
      this.source?.files.flatMap((file) => file.tokens) ?? [],
    ];
    const callers = new Set(
      tokens.flatMap((token, index) =>
        names.has(token.text) && tokens[index + 1]?.text === '(' ? (token.function ?? []) : [],
      ),
    );
    const wordsIn = (functions: Set<Item>): string[] =>
      tokens.flatMap((token) => (token.function && functions.has(token.function) ? token.text : []));
    this.#near = new Set([...own, ...callers, ...wordsIn(own), ...wordsIn(callers)]);
  }
}
