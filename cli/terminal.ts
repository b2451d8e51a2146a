import { once } from 'node:events';
import { styleText } from 'node:util';
import { codeOf, messageOf } from '../base/error.ts';
import { cannotWrite, writeToStdout } from '../base/output.ts';
import type { Reporter } from '../base/reporter.ts';
import { printable, type TextStyle } from '../base/wording.ts';
import { EXIT } from './exit.ts';

const PROGRESS_INTERVAL_MS = { terminal: 100, log: 5000 };
/** Stands for the escape character in our own colours, so that any other can be shown as text. */
const OWN_ESCAPE = `<${Math.random()}>`;

/** Results go to stdout; notices and progress go to stderr. */
export class Terminal implements Reporter {
  readonly #interruption = new AbortController();
  readonly signal: AbortSignal = this.#interruption.signal;
  /** Some of the result did not reach stdout. */
  hasLostOutput = false;
  #shownAt = performance.now();
  #hasProgressLine = false;
  #ignoresCtrlC = false;

  constructor() {
    // A closed pipe, as under `| head`, must not end a recording.
    process.stderr.on('error', () => undefined);
    process.stdout.on(
      'error',
      (error) => codeOf(error) === 'EPIPE' || this.#loseOutput(cannotWrite('the output', error)),
    );
  }

  /** The first Ctrl-C aborts `signal`, so that work can end in good order. Only the third ends the process. */
  handleInterrupts(): void {
    let count = 0;
    const interrupt = (signal: string): void => {
      if (this.#ignoresCtrlC && signal === 'SIGINT') return;
      // Under npm one Ctrl-C arrives twice: from the terminal, and passed on.
      if (++count > 2) process.exit(EXIT.interrupted);
      this.#interruption.abort();
    };
    for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, interrupt);
  }

  /** Until the result is disposed of, Ctrl-C is for another program in this terminal. */
  ignoreCtrlC(): Disposable {
    this.clearProgress();
    this.#ignoresCtrlC = true;
    return {
      [Symbol.dispose]: () => {
        this.#ignoresCtrlC = false;
      },
    };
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

  /** For people. Whatever it quotes stays text. */
  say(text: string): void {
    this.print(text.replace(/[^\n\t]+/g, printable).replaceAll(OWN_ESCAPE, '\x1b'));
  }

  /** For programs, byte for byte. */
  print(text: string): void {
    this.clearProgress();
    try {
      if (!this.hasLostOutput) writeToStdout(text);
    } catch (error) {
      this.#loseOutput(error);
    }
  }

  /** Resolves when a slow reader has taken what was printed. */
  async drained(): Promise<void> {
    const { stdout } = process;
    if (stdout.writable && stdout.writableNeedDrain) await once(stdout, 'drain').catch(() => undefined);
  }

  style(showsAll?: boolean): TextStyle {
    const paint: TextStyle['paint'] = (colour, text) =>
      styleText(['bold', colour], text).replaceAll('\x1b', OWN_ESCAPE);
    return { showsAll, paint: process.stdout.isTTY && process.stdout.hasColors() ? paint : undefined };
  }

  #loseOutput(error: unknown): void {
    if (!this.hasLostOutput) this.warn(messageOf(error));
    this.hasLostOutput = true;
  }
}
