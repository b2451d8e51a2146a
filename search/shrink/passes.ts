import { hash } from 'node:crypto';

/** One input, and the JSONL line on which it stands. */
export interface Placed<Input> {
  line: number;
  input: Input;
}

export interface Candidate<Input> {
  inputs: Placed<Input>[];
  lines: number;
}

export interface Trying<Input> {
  /** For each candidate: how many of its lines it takes to show the fault, or nothing if that does not show. */
  test(candidates: Candidate<Input>[]): Promise<(number | undefined)[]>;
  /** How many candidates `test` may get at once. The result is the same for any number. */
  jobs: number;
  onBetter?(best: Candidate<Input>): Promise<void>;
}

/** A shorter try idles for this long at its end, since the fault may wait for a timer. */
export const WAIT_LINES = 100;
/** A fault that needs a timer's phase survives a cut of whole periods, and those are mostly round. */
export const ROUND_PERIODS = [300, 100, 60, 10];
/** Where a fault needs this many parts of a script, or their time, finer cuts are mostly wasted. */
const NEEDED_PARTS = 4;

/** Delta debugging over inputs in time. `best` always shows the fault, so it can be taken at any moment. */
export class Reducer<Input> {
  best: Candidate<Input>;
  readonly #trying: Trying<Input>;
  readonly #failed = new Set<string>();
  readonly #ids: Map<Input, number>;

  /** Each input must be its own object. */
  constructor(start: Candidate<Input>, trying: Trying<Input>) {
    this.best = start;
    this.#trying = trying;
    this.#ids = new Map(start.inputs.map(({ input }, id) => [input, id]));
  }

  /** Whether the start shows the fault. If so, it is cut off after it. */
  start(): Promise<boolean> {
    return this.#adopt(this.best);
  }

  /** Ends when no one input can go, with its line or without, and no one idle line. */
  async reduce(): Promise<void> {
    await this.#tryLastInputs();
    await this.#cutStretches();
    for (let before: Candidate<Input> | undefined; before !== this.best; ) {
      const largest = before ? 1 : this.best.inputs.length;
      before = this.best;
      await this.#idleInputs(largest);
      await this.#closeUpIdleLines();
      await this.#sweep((index) => {
        const line = this.best.inputs[index]?.line;
        return line === undefined ? undefined : withoutLines(this.best, line, 1);
      });
    }
  }

  /** A fault often needs only what came just before it, and such short tries cost little. */
  async #tryLastInputs(): Promise<void> {
    const { inputs: all, lines } = this.best;
    const tail = lines - (all.at(-1)?.line ?? 0);
    for (let count = 1; count < 2 * all.length; count *= 2) {
      const kept = all.slice(-count);
      const steps = [...new Set(kept.map(({ line }) => line))];
      const closedUp = new Map(steps.map((line, index) => [line, index]));
      const inputs = kept.map(({ line, input }) => ({ line: closedUp.get(line) ?? 0, input }));
      const shorter = steps.length - 1 + tail;
      if (2 * shorter > lines || (await this.#adopt({ inputs, lines: shorter }))) return;
    }
  }

  /** Each cut makes every later try shorter, so all of these together cost a few whole runs. */
  async #cutStretches(): Promise<void> {
    for (let size = Math.ceil(this.best.lines / 2); size > 1; size = Math.ceil(size / 2)) {
      const before = this.best;
      const hasInputsFrom = (line: number): boolean => line <= (this.best.inputs.at(-1)?.line ?? -1);
      await this.#sweep((index) =>
        hasInputsFrom(index * size) ? withoutLines(this.best, index * size, size) : undefined,
      );
      if (this.best === before && before.lines > (NEEDED_PARTS - 1) * size) return;
    }
  }

  /** A removed input leaves its line idle, so the others keep their steps. */
  async #idleInputs(largest: number): Promise<void> {
    for (let size = largest; size > 0; size = size === 1 ? 0 : Math.ceil(Math.min(size, this.best.inputs.length) / 2)) {
      await this.#sweep((index) => {
        const { inputs, lines } = this.best;
        return index * size < inputs.length ? { inputs: inputs.toSpliced(index * size, size), lines } : undefined;
      });
    }
  }

  async #closeUpIdleLines(): Promise<void> {
    // Lines after the last input are cut by the test itself.
    for (let position = 0; position < this.best.inputs.length; position++) {
      const from = (this.best.inputs[position - 1]?.line ?? -1) + 1;
      const gap = (): number => (this.best.inputs[position]?.line ?? from) - from;
      const closes = (size: number): Promise<boolean> => this.#adopt(withoutLines(this.best, from, size));
      if (gap() <= 0 || (await closes(gap()))) continue;
      for (const period of ROUND_PERIODS) if (gap() > period) await closes(gap() - (gap() % period));
      if (gap() <= 0 || !(await closes(1))) continue;
      for (let size = gap(); size > 0; ) size = Math.min((await closes(size)) ? size : size >> 1, gap());
    }
  }

  /** Tries `without(0)`, `without(1)` and so on until there is none. After a success the same index names the next part. */
  async #sweep(without: (index: number) => Candidate<Input> | undefined): Promise<void> {
    for (let index = 0; ; ) {
      const candidates = Array.from({ length: this.#trying.jobs }, (_, ahead) => without(index + ahead) ?? []).flat();
      if (candidates.length === 0) return;
      index += (await this.#adoptFirst(candidates)) ?? candidates.length;
    }
  }

  async #adopt(candidate: Candidate<Input>): Promise<boolean> {
    return (await this.#adoptFirst([candidate])) !== undefined;
  }

  /** Gives the position of the first that shows the fault. */
  async #adoptFirst(candidates: Candidate<Input>[]): Promise<number | undefined> {
    const untried = candidates.filter((candidate) => !this.#failed.has(this.#keyOf(candidate)));
    const results = untried.length > 0 ? await this.#trying.test(untried) : [];
    for (const [index, candidate] of untried.entries())
      if (results[index] === undefined) this.#failed.add(this.#keyOf(candidate));
    const first = results.findIndex((lines) => lines !== undefined);
    const [candidate, lines] = [untried[first], results[first]];
    if (!candidate || lines === undefined) return undefined;
    this.best = { lines, inputs: candidate.inputs.filter(({ line }) => line < lines) };
    await this.#trying.onBetter?.(this.best);
    return candidates.indexOf(candidate);
  }

  #keyOf({ lines, inputs }: Candidate<Input>): string {
    return hash('sha1', `${lines} ${inputs.map(({ line, input }) => `${this.#ids.get(input)}@${line}`)}`);
  }
}

function withoutLines<Input>({ inputs, lines }: Candidate<Input>, from: number, count: number): Candidate<Input> {
  const kept = inputs.filter(({ line }) => line < from || line >= from + count);
  return {
    inputs: kept.map(({ line, input }) => ({ line: line < from ? line : line - count, input })),
    lines: Math.min(lines, Math.max(from, lines - count) + WAIT_LINES),
  };
}
