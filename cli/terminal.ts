import { styleText } from 'node:util';
import type { Reporter } from '../base/reporter.ts';
import { printable, type TextStyle } from '../base/wording.ts';

const PROGRESS_INTERVAL_MS = { terminal: 100, log: 5000 };

/** Results go to stdout; notices and progress go to stderr. */
export class Terminal implements Reporter {
  readonly #interruption = new AbortController();
  readonly signal: AbortSignal = this.#interruption.signal;
  #shownAt = performance.now();
  #hasProgressLine = false;

  constructor() {
    // A closed pipe, as under `| head`, must not end a recording.
    for (const stream of [process.stdout, process.stderr]) stream.on('error', () => undefined);
  }

  /** The first Ctrl-C aborts `signal`, so that work can end in good order. Only the third ends the process. */
  handleInterrupts(exitCode: number): void {
    let count = 0;
    const interrupt = (): void => {
      // Under npm one Ctrl-C arrives twice: from the terminal, and passed on.
      if (++count > 2) process.exit(exitCode);
      this.#interruption.abort();
    };
    for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, interrupt);
  }

  readonly warn = (message: string): void => {
    this.clearProgress();
    process.stderr.write(`${message.split('\n').map(printable).join('\n')}\n`);
  };

  readonly progress = (text: string): void => {
    const { isTTY, columns } = process.stderr;
    const now = performance.now();
    if (now - this.#shownAt < PROGRESS_INTERVAL_MS[isTTY ? 'terminal' : 'log']) return;
    this.#shownAt = now;
    this.#hasProgressLine = isTTY;
    process.stderr.write(isTTY ? `\r${printable(text).slice(0, (columns || 80) - 1)}\x1b[K` : `${printable(text)}\n`);
  };

  clearProgress(): void {
    if (this.#hasProgressLine) process.stderr.write('\r\x1b[K');
    this.#hasProgressLine = false;
  }

  print(text: string): void {
    this.clearProgress();
    process.stdout.write(text);
  }

  style(showsAll?: boolean): TextStyle {
    const hasColours = process.stdout.isTTY && process.stdout.hasColors();
    return { showsAll, paint: hasColours ? (colour, text) => styleText(['bold', colour], text) : undefined };
  }
}
