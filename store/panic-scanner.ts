import { type LoggedPanic, panicsIn } from './panics.ts';

/** Finds panics in a log that comes in pieces of whole lines. A message can come in the piece after its place. */
export class PanicScanner {
  readonly #onPanic: (panic: LoggedPanic) => void;
  #open: { line: string; step: number } | undefined;

  constructor(onPanic: (panic: LoggedPanic) => void) {
    this.#onPanic = onPanic;
  }

  add(piece: Buffer | string, step: number): void {
    if (!this.#open && !piece.includes('panicked at ')) return;
    for (const line of piece.toString().split(/(?<=\n)/)) {
      this.#finish(line);
      if (line.includes('panicked at ') && panicsIn(line).length > 0) this.#open = { line, step };
    }
  }

  end(): void {
    this.#finish('');
  }

  #finish(next: string): void {
    if (!this.#open) return;
    const { line, step } = this.#open;
    this.#open = undefined;
    const [panic] = panicsIn(line + next);
    if (panic) this.#onPanic({ ...panic, step });
  }
}
