/** Whole lines of a server's output. `step` is known where the shim has marked the stream. */
export type LogListener = (text: Buffer, step: number | undefined) => void;

const MARK = { start: '\x1esr', size: 12, none: 'ffffffff', pattern: /^.sr([0-9a-f]{8}).$/s };
const LINE_BYTES_MAX = 64 * 1024;
const EARLY_BYTES_MAX = 1024 * 1024;

/** Cuts one output stream into lines, and takes out the marks that the shim writes as each step begins. */
export class LogStream {
  readonly #listener: LogListener;
  /** A line without its end, or a mark without its end, as Latin-1. */
  #rest = '';
  #step: number | undefined;

  constructor(listener: LogListener) {
    this.#listener = listener;
  }

  push(chunk: Buffer): void {
    let text = this.#rest + chunk.toString('latin1');
    for (let at = text.indexOf(MARK.start); at >= 0; at = text.indexOf(MARK.start, at)) {
      const digits = MARK.pattern.exec(text.slice(at, at + MARK.size))?.[1];
      if (digits === undefined) {
        at++;
        continue;
      }
      const unfinished = this.#passLines(text.slice(0, at));
      [text, at] = [unfinished + text.slice(at + MARK.size), unfinished.length];
      this.#step = digits === MARK.none ? undefined : Number.parseInt(digits, 16);
    }
    this.#rest = this.#passLines(text);
    if (this.#rest.length > LINE_BYTES_MAX) this.#passRest(this.#rest.length - MARK.size);
  }

  end(): void {
    if (this.#rest !== '') this.#passRest(this.#rest.length);
  }

  /** Gives what follows the last line end. */
  #passLines(text: string): string {
    const end = text.lastIndexOf('\n') + 1;
    if (end > 0) this.#listener(Buffer.from(text.slice(0, end), 'latin1'), this.#step);
    return text.slice(end);
  }

  #passRest(size: number): void {
    this.#listener(Buffer.from(this.#rest.slice(0, size), 'latin1'), this.#step);
    this.#rest = this.#rest.slice(size);
  }
}

/** Keeps what a server prints while nobody listens. */
export class EarlyLog {
  readonly #lines: Parameters<LogListener>[] = [];
  #size = 0;
  #listener: LogListener | undefined;

  add(text: Buffer, step: number | undefined): void {
    if (this.#listener) {
      this.#listener(text, step);
      return;
    }
    this.#lines.push([text, step]);
    this.#size += text.length;
    while (this.#size > EARLY_BYTES_MAX) this.#size -= this.#lines.shift()?.[0].length ?? 0;
  }

  follow(listener: LogListener | undefined): void {
    this.#listener = listener;
    this.#size = 0;
    for (const line of this.#lines.splice(0)) this.add(...line);
  }
}
