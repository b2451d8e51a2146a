import type { StepReport } from '../runtime/shim/channel.ts';
import { encodeClock, type StepClock } from '../store/clock.ts';
import type { TapeSummary } from '../store/metadata.ts';
import { type Exit, type Note, noteRecord } from '../store/note.ts';
import type { RecordKind } from '../store/record.ts';
import type { TapeWriter } from '../store/writer.ts';

/** How much log is still taken while the writer is behind. A lost line would read as a difference between two logs. */
const LOG_BYTES_BEHIND_MAX = 4 * 1024 * 1024;

/** Writes what happens on one connection to a tape, each record with its time. Recordings and runs both use it. */
export class TapeLog {
  readonly writer: TapeWriter;
  readonly #startedAt = performance.now();
  #lastUs = 0;
  #logBytesBehind = 0;
  #firstClockUs = 0;
  #periodUs: number | undefined;

  constructor(writer: TapeWriter) {
    this.writer = writer;
  }

  get summary(): TapeSummary {
    return this.writer.summary;
  }

  append(kind: RecordKind, step: number, data: Buffer): void {
    this.writer.append({ kind, step, timeUs: this.#nowUs(), data });
  }

  note(note: Note, step: number = this.summary.steps): void {
    this.writer.append(noteRecord(note, step, this.#nowUs()));
  }

  /** What the server printed. A flood of it is dropped while the writer is behind, since frames matter more. */
  log(text: Buffer, step: number = this.summary.steps): void {
    this.#logBytesBehind = this.writer.isBehind ? this.#logBytesBehind + text.length : 0;
    if (this.#logBytesBehind <= LOG_BYTES_BEHIND_MAX) this.append('log', step, text);
  }

  /** For the snapshot that comes next. It takes the time of the record before it, which costs no bytes. */
  clock(clock: StepClock): void {
    this.writer.append({ kind: 'clock', step: this.summary.steps, timeUs: this.#lastUs, data: encodeClock(clock) });
  }

  noteReport(step: number, { clockUs, outranThread }: StepReport): void {
    if (step === 0) this.#firstClockUs = clockUs;
    else this.#periodUs = Math.round((clockUs - this.#firstClockUs) / step);
    if (outranThread && this.summary.outranThreadAt === undefined) this.note({ type: 'outran-thread' }, step);
  }

  /** Ends the tape, although the connection goes on. */
  cut(reason: string): void {
    this.writer.cut(reason, this.#nowUs());
  }

  async close(exit: Exit | undefined): Promise<void> {
    if (this.#periodUs !== undefined) this.note({ type: 'period', periodUs: this.#periodUs });
    if (exit) this.note({ type: 'exit', ...exit });
    await this.writer.close();
  }

  #nowUs(): number {
    this.#lastUs = Math.round((performance.now() - this.#startedAt) * 1000);
    return this.#lastUs;
  }
}
