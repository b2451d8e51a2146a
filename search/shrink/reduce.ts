/** One input, and the JSONL line on which it stands. */
export interface Placed<Input> {
  line: number;
  input: Input;
}

export interface Candidate<Input> {
  inputs: Placed<Input>[];
  lines: number;
}

/** Gives how many of a candidate's lines it takes to show the fault, or nothing if it does not show. */
export type Test<Input> = (candidate: Candidate<Input>) => Promise<number | undefined>;

/** Delta debugging over inputs in time. `best` always shows the fault, so it can be taken at any moment. */
export class Reducer<Input> {
  best: Candidate<Input>;
  readonly #test: Test<Input>;
  readonly #failed = new Set<string>();
  readonly #ids: Map<Input, number>;

  /** Each input must be its own object. */
  constructor(start: Candidate<Input>, test: Test<Input>) {
    this.best = start;
    this.#test = test;
    this.#ids = new Map(start.inputs.map(({ input }, id) => [input, id]));
  }

  /** Whether the start shows the fault. If so, it is cut off after it. */
  start(): Promise<boolean> {
    return this.#adopt(this.best);
  }

  /** Ends when no one input and no one idle line can go. */
  async reduce(): Promise<void> {
    await this.#tryLastInputs();
    for (let before: Candidate<Input> | undefined; before !== this.best; ) {
      before = this.best;
      await this.#removeInputs();
      await this.#closeUpIdleLines();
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

  async #removeInputs(): Promise<void> {
    for (
      let size = this.best.inputs.length;
      size > 0;
      size = size === 1 ? 0 : Math.ceil(Math.min(size, this.best.inputs.length) / 2)
    ) {
      for (let start = 0; start < this.best.inputs.length; ) {
        // A removed input leaves its line idle, so the others keep their steps.
        if (!(await this.#adopt({ ...this.best, inputs: this.best.inputs.toSpliced(start, size) }))) start += size;
      }
    }
  }

  async #closeUpIdleLines(): Promise<void> {
    for (let position = 0; position <= this.best.inputs.length; position++) {
      const gap = (): number => {
        const { inputs, lines } = this.best;
        return (inputs[position]?.line ?? lines) - (inputs[position - 1]?.line ?? -1) - 1;
      };
      // Lines after the last input are cut by the test itself.
      for (let size = position < this.best.inputs.length ? gap() : 0; size > 0; ) {
        const inputs = this.best.inputs.map((placed, index) =>
          index < position ? placed : { ...placed, line: placed.line - size },
        );
        const isShorter = await this.#adopt({ inputs, lines: this.best.lines - size });
        size = Math.min(isShorter ? size : size >> 1, position < this.best.inputs.length ? gap() : 0);
      }
    }
  }

  async #adopt(candidate: Candidate<Input>): Promise<boolean> {
    const key = `${candidate.lines} ${candidate.inputs.map(({ line, input }) => `${this.#ids.get(input)}@${line}`)}`;
    const lines = this.#failed.has(key) ? undefined : await this.#test(candidate);
    if (lines === undefined) this.#failed.add(key);
    else this.best = { lines, inputs: candidate.inputs.filter(({ line }) => line < lines) };
    return lines !== undefined;
  }
}
