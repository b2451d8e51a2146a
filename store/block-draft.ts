import { NO_DATA, recordSize, type TapeRecord } from './record.ts';

/** Blocks end on multiples of this step, so that equal stretches of two tapes have equal digests. */
export const BLOCK_STEPS = 256;
export const BLOCK_RECORDS_MAX = 65_536;
export const BLOCK_BYTES = 8 * 1024 * 1024;
/** Of the length in front of each snapshot. */
export const LENGTH_SIZE = 4;

const SPARES_MAX = 4;
/** Left to the garbage collector, spent buffers pile up to many times what is in use. */
const spares: Buffer[] = [];

/** Records on their way into one block. Snapshots are copied, so that what they arrived in can be freed at once. */
export class BlockDraft {
  readonly records: TapeRecord[] = [];
  readonly firstRecord: number;
  readonly firstStep: number;
  steps = 0;
  bytes = 0;
  readonly #stepsMax: number;
  #buffer = NO_DATA;
  #filled = 0;

  /** `stepsMax` must divide `BLOCK_STEPS`. */
  constructor(firstRecord: number, firstStep: number, stepsMax: number = BLOCK_STEPS) {
    this.#stepsMax = stepsMax;
    this.firstRecord = firstRecord;
    this.firstStep = firstStep;
  }

  get isFull(): boolean {
    const atBoundary = this.steps > 0 && (this.firstStep + this.steps) % this.#stepsMax === 0;
    return atBoundary || this.bytes >= BLOCK_BYTES || this.records.length >= BLOCK_RECORDS_MAX;
  }

  /** Every snapshot, each after its length. */
  get snapshots(): Buffer {
    return this.#buffer.subarray(0, this.#filled);
  }

  add(record: TapeRecord): void {
    this.records.push(record.kind === 'snapshot' ? { ...record, data: this.#keep(record.data) } : record);
    this.bytes += recordSize(record);
  }

  next(): BlockDraft {
    return new BlockDraft(this.firstRecord + this.records.length, this.firstStep + this.steps, this.#stepsMax);
  }

  /** Gives its buffer to a later draft. Nothing may read its records after this. */
  recycle(): void {
    if (this.#filled > 0 && spares.length < SPARES_MAX) spares.push(this.#buffer);
    [this.#buffer, this.#filled, this.records.length] = [NO_DATA, 0, 0];
  }

  #keep(payload: Buffer): Buffer {
    const end = this.#filled + LENGTH_SIZE + payload.length;
    if (this.steps++ === 0) this.#buffer = spares.pop() ?? NO_DATA;
    if (end > this.#buffer.length) {
      const { snapshots } = this;
      // Pages that are never written take no memory.
      this.#buffer = Buffer.allocUnsafeSlow(Math.max(end, Math.min(end * this.#stepsMax * 2, BLOCK_BYTES + end)));
      snapshots.copy(this.#buffer);
    }
    const start = this.#buffer.writeUInt32BE(payload.length, this.#filled);
    this.#buffer.set(payload, start);
    this.#filled = end;
    return this.#buffer.subarray(start, end);
  }
}
