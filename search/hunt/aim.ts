// What a hunt knows of the game's source: the branch's lines that nothing has run yet, and the code around those.

import type { ChangedLine } from '../../coverage/changes.ts';
import { type Item, pointOf } from '../../coverage/outline.ts';
import type { CoveredSource } from '../../coverage/source.ts';

/** A stage near such a line gets so many times the steps. */
const NEAR_WEIGHT = 8;

/** A function, or a type by its name. */
export type Subject = string | Item | undefined;

export class Aim {
  /** Those that neither a tape nor the hunt has run. */
  readonly open: Set<ChangedLine>;
  readonly source: CoveredSource | undefined;
  /** The functions with an open line and those that call them, and all the words in these. */
  #near = new Set<Subject>();
  readonly #points = new Map<Subject, number[]>();
  readonly #words = new Map<Item, Set<Subject>>();

  constructor(source: CoveredSource | undefined, lines: ChangedLine[]) {
    [this.source, this.open] = [source, new Set(lines)];
    for (const { function: own, number } of source?.points ?? [])
      this.#points.set(own, [...this.pointsOf(own), number]);
    for (const { function: own, text } of source?.files.flatMap((file) => file.tokens) ?? [])
      if (own) this.#words.set(own, (this.#words.get(own) ?? new Set()).add(text));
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

  weightOf(subject: Subject): number {
    return this.#near.has(subject) ? NEAR_WEIGHT : 1;
  }

  pointsOf(subject: Subject): number[] {
    return this.#points.get(subject) ?? [];
  }

  /** Whether a function's text has a name in it, as a word or in quotes. */
  names(subject: Subject, other: Subject): boolean {
    const name = typeof other === 'object' ? other.name : other;
    const words = typeof subject === 'object' ? this.#words.get(subject) : undefined;
    return (
      name !== undefined && !!words && [name, `"${name}"`, name.replaceAll(' ', '')].some((word) => words.has(word))
    );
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
    this.#near = new Set([...own, ...callers].flatMap((item) => [item, ...(this.#words.get(item) ?? [])]));
  }
}
