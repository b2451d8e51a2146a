import { stripVTControlCharacters } from 'node:util';
import { printable } from '../base/wording.ts';

/** Room for a full backtrace between a panic and the end. */
const KEPT_BYTES = 256 * 1024;
const TAIL_LINES = 12;
const LINE_LENGTH_MAX = 300;
const PANIC = /\bpanicked at /;
/** Its place, its message, and the two sides of a failed assertion. */
const PANIC_LINES = 4;
const BACKTRACE =
  /^(stack backtrace:|\s+\d+: |\s+at |\s+\[\.\.\. omitted|note: (Some details|run with `RUST_BACKTRACE))/;

/** The end of what a process has printed on one stream. */
export class OutputTail {
  readonly #pieces: Buffer[] = [];
  #size = 0;

  add(text: Buffer): void {
    this.#pieces.push(text);
    this.#size += text.length;
    while (this.#size > KEPT_BYTES && this.#pieces.length > 1) this.#size -= this.#pieces.shift()?.length ?? 0;
  }

  /** Made safe to print. A Rust panic is there without its backtrace. */
  lines(): string[] {
    const all = stripVTControlCharacters(Buffer.concat(this.#pieces).toString()).split(/\r?\n/);
    const panicAt = all.findIndex((line) => PANIC.test(line));
    const isFrame = (line: string, index: number): boolean => panicAt >= 0 && index > panicAt && BACKTRACE.test(line);
    const telling = all.filter(
      (line, index) => line.trim() !== '' && !line.startsWith('LISTENING:') && !isFrame(line, index),
    );
    return lastLines(telling, TAIL_LINES).map((line) =>
      printable(line.replaceAll('\t', '  ').slice(0, LINE_LENGTH_MAX)),
    );
  }
}

/** The last `count` lines, or the last panic and as many as fit after it. */
export function lastLines(lines: string[], count: number): string[] {
  const panicAt = lines.findLastIndex((line) => PANIC.test(line));
  if (panicAt < 0 || panicAt >= lines.length - count) return lines.slice(-count);
  return [...lines.slice(panicAt, panicAt + PANIC_LINES), '…', ...lines.slice(PANIC_LINES + 1 - count)];
}
