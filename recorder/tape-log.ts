import type { TapeSummary } from '../store/metadata.ts';
import { type Exit, type Note, noteRecord } from '../store/note.ts';
import type { RecordKind } from '../store/record.ts';
import type { TapeWriter } from '../store/writer.ts';

/** Writes what happens on one connection to a tape, each record with its time. Recordings and runs both use it. */
export class TapeLog {
  readonly writer: TapeWriter;
  readonly #startedAt = performance.now();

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

  /** What the server printed. It is dropped while the writer is behind, since frames matter more. */
  log(text: Buffer): void {
    if (!this.writer.isBehind) this.append('log', this.summary.steps, text);
  }

  /** Ends the tape, although the connection goes on. */
  cut(reason: string): void {
    this.writer.cut(reason, this.#nowUs());
  }

  async close(exit: Exit | undefined): Promise<void> {
    if (exit) this.note({ type: 'exit', ...exit });
    await this.writer.close();
  }

  #nowUs(): number {
    return Math.round((performance.now() - this.#startedAt) * 1000);
  }
}
