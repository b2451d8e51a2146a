import { Block } from './block.ts';
import { type BlockEntry, type Contents, readBytes } from './contents.ts';
import { causeOf, StoreError } from './error.ts';
import { type Annotations, emptySummary, type TapeHeader, type TapeSummary, tally } from './metadata.ts';
import { noteOf } from './note.ts';
import type { TapeRecord } from './record.ts';
import type { TapeSink } from './sink.ts';

export interface Mark {
  step: number;
  text: string;
}

interface Inflated {
  entry: BlockEntry;
  snapshots: Promise<Buffer[]>;
}

export function damagedTape(label: string, problems: string[]): StoreError {
  const more = problems.length > 1 ? `, and ${problems.length - 1} more` : '';
  const advice = '"sr-tape verify" lists every problem, and "sr-tape recover" saves what is whole.';
  return new StoreError('damaged-tape', `The tape ${label} is damaged: ${problems[0]}${more}.\n${advice}`);
}

/** A tape with no known damage, as it stood when it was opened. At most two blocks' data is in memory at a time. */
export class Tape implements AsyncDisposable {
  /** The id, or the path of the file. */
  readonly label: string;
  readonly header: TapeHeader;
  readonly annotations: Annotations;
  readonly blocks: readonly BlockEntry[];
  readonly summary: TapeSummary;
  readonly #contents: Contents;
  readonly #frameBytesMax: number;
  #cached: Inflated | undefined;
  #ahead: Inflated | undefined;

  private constructor(contents: Contents, header: TapeHeader, frameBytesMax: number) {
    this.label = contents.label;
    this.header = header;
    this.summary = contents.summary ?? emptySummary();
    this.annotations = contents.annotations;
    this.blocks = contents.blocks;
    this.#contents = contents;
    this.#frameBytesMax = frameBytesMax;
  }

  static async open(contents: Contents, frameBytesMax: number): Promise<Tape> {
    try {
      if (contents.problems.length > 0 || !contents.header) throw damagedTape(contents.label, contents.problems);
      const tape = new Tape(contents, contents.header, frameBytesMax);
      if (!contents.summary) await tape.#addUpRecords();
      return tape;
    } catch (error) {
      await contents.file.close();
      throw error;
    }
  }

  get steps(): number {
    return this.summary.steps;
  }

  /** Every record in order. */
  async *records(): AsyncGenerator<TapeRecord> {
    for (const entry of this.blocks) yield* await this.#read(entry, (block) => block.records());
  }

  /** Every record from the block of `fromStep` on, but snapshots without their data. Far quicker than `records`. */
  async *events(fromStep = 0): AsyncGenerator<TapeRecord> {
    for (const entry of this.blocks) {
      if (entry.firstStep + entry.steps >= fromStep) yield* await this.#read(entry, (block) => block.events());
    }
  }

  async marks(): Promise<Mark[]> {
    const marks: Mark[] = [];
    if (this.summary.marks === 0) return marks;
    for await (const record of this.events()) {
      const note = noteOf(record);
      if (note?.type === 'mark') marks.push({ step: record.step, text: note.text });
    }
    return marks;
  }

  blockAt(step: number): BlockEntry {
    let [low, high] = [0, this.blocks.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      const { firstStep, steps } = this.blocks[middle] as BlockEntry;
      if (firstStep + steps <= step) low = middle + 1;
      else high = middle;
    }
    const entry = this.blocks[low];
    if (entry && step >= 0) return entry;
    const range = this.steps === 0 ? 'no steps' : `steps 0 to ${this.steps - 1}`;
    throw new StoreError('no-such-step', `There is no step ${step}: ${this.label} has ${range}.`);
  }

  /** A reader that goes from one block to the next finds the one after that already being inflated. */
  snapshotsOf(entry: BlockEntry): Promise<Buffer[]> {
    if (this.#cached?.entry === entry) return this.#cached.snapshots;
    const inflate = (block: BlockEntry): Inflated => ({
      entry: block,
      snapshots: this.#read(block, (read) => read.snapshots()),
    });
    const [last, end] = [this.#cached?.entry, entry.firstStep + entry.steps];
    this.#cached = this.#ahead?.entry === entry ? this.#ahead : inflate(entry);
    const isInOrder = last !== undefined && last.firstStep + last.steps === entry.firstStep;
    this.#ahead = isInOrder && end < this.steps ? inflate(this.blockAt(end)) : undefined;
    // A failure is reported to whoever comes to need that block.
    this.#ahead?.snapshots.catch(() => undefined);
    return this.#cached.snapshots;
  }

  async snapshot(step: number): Promise<Buffer> {
    const entry = this.blockAt(step);
    return (await this.snapshotsOf(entry))[step - entry.firstStep] as Buffer;
  }

  /** Copies the stored blocks as they are, so that every copy of a tape has the same bytes. */
  async copyTo(sink: TapeSink, destination: string): Promise<void> {
    try {
      for (const entry of this.blocks) {
        await sink.putBlock(entry.firstRecord, await this.#read(entry, async (block) => block.bytes), []);
      }
      await sink.seal(this.summary, this.annotations);
    } catch (error) {
      if (error instanceof StoreError) throw error;
      throw new StoreError('unwritable', `Cannot write ${destination}: ${causeOf(error)}.`);
    } finally {
      await sink.close();
    }
  }

  close(): Promise<void> {
    return this.#contents.file.close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  async #addUpRecords(): Promise<void> {
    for await (const record of this.events()) tally(this.summary, record);
    for (const entry of this.blocks) this.summary.bytes += entry.snapshotBytes;
  }

  async #read<Result>(entry: BlockEntry, use: (block: Block) => Promise<Result>): Promise<Result> {
    try {
      return await use(await loadBlock(this.#contents, entry, this.#frameBytesMax));
    } catch (error) {
      throw error instanceof StoreError ? damagedTape(this.label, [error.message]) : error;
    }
  }
}

export async function loadBlock({ file }: Contents, entry: BlockEntry, frameBytesMax: number): Promise<Block> {
  const block = new Block(await readBytes(file, entry.offset, entry.size), frameBytesMax);
  if (block.header.digest === entry.digest && block.header.firstRecord === entry.firstRecord) return block;
  throw new StoreError('damaged-tape', 'it was overwritten while it was being read');
}
