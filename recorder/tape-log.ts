import type { StepReport } from '../builds/shim/channel.ts';
import { encodeClock, type StepClock } from '../store/clock.ts';
import type { TapeSummary } from '../store/metadata.ts';
import { type Exit, type Note, noteRecord } from '../store/note.ts';
import { PanicScanner } from '../store/panic-scanner.ts';
import { isSamePanic } from '../store/panics.ts';
import { NO_DATA, type RecordKind } from '../store/record.ts';
import type { StartWriter } from '../store/start-state.ts';
import type { TapeWriter } from '../store/writer.ts';

/** How much log is still taken while the writer is behind. A lost line would read as a difference between two logs. */
const LOG_BYTES_BEHIND_MAX = 4 * 1024 * 1024;
const ATTACHMENT_BYTES_MAX = 512 * 1024;
/** Of different places. */
const PANICS_MAX = 64;

/** Writes what happens on one connection to a tape, each record with its time. Recordings and runs both use it. */
export class TapeLog {
  readonly writer: TapeWriter;
  /** The shim's clock at step 0. */
  firstClockUs = 0;
  #startedAt = performance.now();
  readonly #panics = new PanicScanner(({ step, ...panic }) => {
    const { panics = [] } = this.summary;
    if (
      panics.length < PANICS_MAX &&
      panics.every((known) => known.place !== panic.place || !isSamePanic(known, panic))
    )
      this.note({ type: 'panic', ...panic }, step);
  });
  #lastUs = 0;
  #logBytesBehind = 0;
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
    this.#panics.add(text, step);
  }

  /** A save is written a piece at a time, so that frames never queue behind it. */
  readonly writeStart: StartWriter = async (note, bytes = NO_DATA) => {
    this.note(note);
    for (let at = 0; at < bytes.length; at += ATTACHMENT_BYTES_MAX) {
      await this.writer.blocksStored();
      this.append('attachment', this.summary.steps, bytes.subarray(at, at + ATTACHMENT_BYTES_MAX));
    }
  };

  /** For the snapshot that comes next. It takes the time of the record before it, which costs no bytes. */
  clock(clock: StepClock): void {
    this.writer.append({ kind: 'clock', step: this.summary.steps, timeUs: this.#lastUs, data: encodeClock(clock) });
  }

  noteReport(step: number, { clockUs, isInexact, length }: StepReport): void {
    if (step === 0) this.firstClockUs = clockUs;
    else this.#periodUs = Math.round((clockUs - this.firstClockUs) / step);
    if (length || (isInexact && this.summary.outranThreadAt === undefined))
      this.note({ type: 'outran-thread', length }, step);
  }

  /** The records from here on come no sooner than this. */
  skipTo(timeUs: number): void {
    this.#startedAt = Math.min(this.#startedAt, performance.now() - timeUs / 1000);
  }

  /** Ends the tape, although the connection goes on. */
  cut(reason: string): void {
    this.writer.cut(reason, this.#nowUs());
  }

  async close(exit: Exit | undefined): Promise<void> {
    this.#panics.end();
    if (this.#periodUs !== undefined) this.note({ type: 'period', periodUs: this.#periodUs });
    if (exit) this.note({ type: 'exit', ...exit });
    await this.writer.close();
  }

  #nowUs(): number {
    this.#lastUs = Math.round((performance.now() - this.#startedAt) * 1000);
    return this.#lastUs;
  }
}
