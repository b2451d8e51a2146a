import { causeOf, SrTapeError } from '../base/error.ts';
import { countWhile } from '../base/sorted.ts';
import { Block } from './block.ts';
import { damage } from './checksum.ts';
import { type BlockEntry, type Contents, readBytes } from './contents.ts';
import { type Annotations, emptySummary, maskedHeader, type TapeHeader, type TapeSummary, tally } from './metadata.ts';
import { noteOf } from './note.ts';
import type { TapeRecord } from './record.ts';
import { release } from './release.ts';
import type { TapeSink } from './sink.ts';
import type { TapeBeginning } from './writer.ts';

export interface Mark {
  step: number;
  text: string;
}

const storedBytesOf = async (block: Block): Promise<Buffer> => block.bytes;

function damagedTape(label: string, problems: string[]): SrTapeError {
  const more = problems.length > 1 ? `, and ${problems.length - 1} more` : '';
  const advice = '"sr-tape verify" lists every problem, and "sr-tape recover" saves what is whole.';
  return new SrTapeError('damaged-tape', `The tape ${label} is damaged: ${problems[0]}${more}.\n${advice}`);
}

/** A tape with no known damage, as it stood when it was opened. It keeps one block's snapshots in memory. */
export class Tape implements AsyncDisposable {
  /** The id, or the path of the file. */
  readonly label: string;
  /** With its secrets masked, which a tape before format 4 may hold. */
  readonly header: TapeHeader;
  readonly storedHeader: TapeHeader;
  readonly annotations: Annotations;
  readonly blocks: readonly BlockEntry[];
  readonly summary: TapeSummary;
  readonly #contents: Contents;
  readonly #frameBytesMax: number;
  #cached: { entry: BlockEntry; snapshots: Promise<Buffer[]> } | undefined;

  private constructor(contents: Contents, header: TapeHeader, frameBytesMax: number) {
    this.label = contents.label;
    this.header = maskedHeader(header);
    this.storedHeader = header;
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

  /** Every record in order, from the block of `fromStep` on. */
  records(fromStep = 0): AsyncGenerator<TapeRecord> {
    return this.#walk(fromStep, (block) => block.records());
  }

  /** The same, but snapshots without their data, which is far quicker. */
  events(fromStep = 0): AsyncGenerator<TapeRecord> {
    return this.#walk(fromStep, (block) => block.events());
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
    const entry = this.blocks[countWhile(this.blocks, ({ firstStep, steps }) => firstStep + steps <= step)];
    if (entry && step >= 0) return entry;
    const range = this.steps === 0 ? 'no steps' : `steps 0 to ${this.steps - 1}`;
    throw new SrTapeError('no-such-step', `There is no step ${step}: ${this.label} has ${range}.`);
  }

  /** The stored block that starts on this step, if its snapshots have this digest. */
  async blockWith(firstStep: number, digest: string): Promise<Block | undefined> {
    const entry = firstStep < this.steps ? this.blockAt(firstStep) : undefined;
    return entry?.firstStep === firstStep && entry.digest === digest
      ? this.#read(entry, async (block) => block)
      : undefined;
  }

  /** For a pass over many blocks. Disposing of the result empties its buffers, so copy any that must outlive it. */
  async borrowSnapshots(entry: BlockEntry): Promise<Buffer[] & Disposable> {
    const snapshots = await this.#read(entry, (block) => block.snapshots());
    // They are all views of one buffer.
    return Object.assign(snapshots, { [Symbol.dispose]: () => snapshots[0] && release(snapshots[0]) });
  }

  async snapshot(step: number): Promise<Buffer> {
    const entry = this.blockAt(step);
    if (this.#cached?.entry !== entry)
      this.#cached = { entry, snapshots: this.#read(entry, (block) => block.snapshots()) };
    return (await this.#cached.snapshots)[step - entry.firstStep] as Buffer;
  }

  /** Copies the stored blocks: as they are, unless `bytesOf` gives others. */
  async copyTo(
    sink: TapeSink,
    destination: string,
    annotations = this.annotations,
    bytesOf = storedBytesOf,
  ): Promise<void> {
    try {
      await this.#copyBlocks(this.blocks, sink, bytesOf);
      await sink.seal(this.summary, annotations);
    } catch (error) {
      if (error instanceof SrTapeError) throw error;
      throw new SrTapeError('unwritable', `Cannot write ${destination}: ${causeOf(error)}.`);
    } finally {
      await sink.close();
    }
  }

  /** All of it, for a tape that is to go on from its end. It must stay open until that one is sealed. */
  async asBeginning(): Promise<TapeBeginning> {
    const last = this.blockAt(this.steps - 1);
    const whole = this.blocks.slice(0, this.blocks.indexOf(last));
    const records: TapeRecord[] = [];
    for (const entry of this.blocks.slice(whole.length))
      records.push(...(await this.#read(entry, (block) => block.records())));
    const copyBlocks = (sink: TapeSink): Promise<void> => this.#copyBlocks(whole, sink, storedBytesOf);
    return { summary: this.summary, copyBlocks, firstRecord: last.firstRecord, firstStep: last.firstStep, records };
  }

  close(): Promise<void> {
    return this.#contents.file.close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  async #copyBlocks(blocks: readonly BlockEntry[], sink: TapeSink, bytesOf: typeof storedBytesOf): Promise<void> {
    for (const entry of blocks) {
      const bytes = await this.#read(entry, bytesOf);
      await sink.putBlock(entry.firstRecord, bytes, []);
      release(bytes);
    }
  }

  async *#walk(fromStep: number, read: (block: Block) => Promise<TapeRecord[]>): AsyncGenerator<TapeRecord> {
    for (const entry of this.blocks) {
      if (entry.firstStep + entry.steps >= fromStep) yield* await this.#read(entry, read);
    }
  }

  async #addUpRecords(): Promise<void> {
    for await (const record of this.events()) tally(this.summary, record);
    for (const entry of this.blocks) this.summary.bytes += entry.snapshotBytes;
  }

  async #read<Result>(entry: BlockEntry, use: (block: Block) => Promise<Result>): Promise<Result> {
    try {
      return await use(await loadBlock(this.#contents, entry, this.#frameBytesMax));
    } catch (error) {
      throw error instanceof SrTapeError ? damagedTape(this.label, [error.message]) : error;
    }
  }
}

export async function loadBlock({ file }: Contents, entry: BlockEntry, frameBytesMax: number): Promise<Block> {
  const block = new Block(await readBytes(file, entry.offset, entry.size), frameBytesMax);
  if (block.header.digest === entry.digest && block.header.firstRecord === entry.firstRecord) return block;
  throw damage('it was overwritten while it was being read');
}
