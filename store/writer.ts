import { EventEmitter, once } from 'node:events';
import { causeOf } from '../base/error.ts';
import { encodeBlock, type TwinFinder } from './block.ts';
import { BlockDraft } from './block-draft.ts';
import { type Annotations, emptySummary, NO_ANNOTATIONS, type TapeSummary, tally } from './metadata.ts';
import { noteRecord } from './note.ts';
import type { TapeRecord } from './record.ts';
import type { JournalEntry, TapeSink } from './sink.ts';

/** A kill loses at most this, and the time of one write. */
const JOURNAL_DELAY_MS = 55;
const TIMER_SLACK_MS = 2;
/** Faster than this, a block is compressed in a hurry, so that it is stored before the journal is due. */
const FLOOD_BYTES_PER_MS = 64 * 1024;
const THROWAWAY_BLOCK_STEPS = 32;
/** For a source that can wait, no more than have their buffers used again. */
const BACKLOG_BLOCKS = 2;
const BACKLOG_BYTES = 10 * 1024 * 1024;

/** What a tape has before its writer takes a record: stored blocks, and then the records that follow those. */
export interface TapeBeginning {
  summary: TapeSummary;
  copyBlocks(sink: TapeSink): Promise<void>;
  firstRecord: number;
  firstStep: number;
  records: TapeRecord[];
}

export interface WriterOptions {
  beginning?: TapeBeginning;
  onFailure?(cause: string): void;
  /** Its source cannot wait, so blocks may be compressed in a hurry. The tape's size then depends on the machine. */
  isRealTime?: boolean;
  /** It is never stored, so time and memory count, and its size does not. */
  isThrowaway?: boolean;
  /** It is shown every block, in order. */
  twinOf?: TwinFinder;
}

interface Unstored {
  draft: BlockDraft;
  openedAt: number;
  journaled: { records: number; positions: number[] };
  /** When its oldest record that is not in the journal came. */
  waitingSince?: number;
}

/** Takes records without ever waiting or throwing, and stores them in order in the background. */
export class TapeWriter {
  readonly summary: TapeSummary;
  /** Why writing stopped, after a failure of the sink. */
  failure: string | undefined;
  /** How many steps a reader would find. `summary` also counts those that wait, or were lost. */
  storedSteps = 0;
  readonly #sink: Promise<TapeSink>;
  readonly #options: WriterOptions;
  #full: Unstored[] = [];
  #open: Unstored;
  #backlogBytes = 0;
  #blocksStored: Promise<void> = Promise.resolve();
  #lastWrite: Promise<void> = Promise.resolve();
  #journalTimer: NodeJS.Timeout | undefined;
  #accepting = true;
  #isClosing = false;
  readonly #backlog = new EventEmitter().setMaxListeners(0);

  /** Records can come while the sink is still opening. */
  constructor(sink: Promise<TapeSink>, options: WriterOptions = {}) {
    this.#sink = sink;
    this.#options = options;
    const { summary = emptySummary(), firstRecord = 0, firstStep = 0, records = [] } = options.beginning ?? {};
    this.summary = { ...summary };
    this.#open = unstored(
      new BlockDraft(firstRecord, firstStep, options.isThrowaway ? THROWAWAY_BLOCK_STEPS : undefined),
    );
    void this.#write(async (opened) => {
      await options.beginning?.copyBlocks(opened);
      this.storedSteps = firstStep;
    });
    for (const record of records) this.#add(record);
  }

  /** True while so much waits to be stored that the caller should pause, or `cut` the tape. */
  get isBehind(): boolean {
    const hasTooManyBlocks = !this.#options.isRealTime && this.#full.length > BACKLOG_BLOCKS;
    return this.#accepting && (this.#backlogBytes > BACKLOG_BYTES || hasTooManyBlocks);
  }

  async caughtUp(): Promise<void> {
    while (this.isBehind) await once(this.#backlog, 'change');
  }

  /** Resolves once every full block is stored. A source of much data that waits for this never makes the writer fall behind. */
  blocksStored(): Promise<void> {
    return this.#blocksStored;
  }

  append(record: TapeRecord): void {
    if (!this.#accepting) return;
    tally(this.summary, record);
    this.#add(record);
  }

  #add(record: TapeRecord): void {
    this.#open.draft.add(record);
    if (this.#open.draft.isFull) this.#closeBlock();
    this.#open.waitingSince ??= performance.now();
    this.#journalTimer ??= setTimeout(() => void this.#journal(JOURNAL_DELAY_MS), JOURNAL_DELAY_MS);
  }

  /** Ends the tape here, although the connection goes on. What came before is still stored. */
  cut(reason: string, timeUs: number): void {
    this.append(noteRecord({ type: 'cut', reason }, this.summary.steps, timeUs));
    this.#stopAccepting();
  }

  /** Resolves once a reader would find every record so far. */
  flush(): Promise<void> {
    return this.#isClosing ? this.#lastWrite : this.#journal(0);
  }

  /** Writes the journal if a record has waited for `ageMs`. In a flood, blocks are often stored sooner than that. */
  #journal(ageMs: number): Promise<void> {
    clearTimeout(this.#journalTimer);
    return this.#write(async (sink) => {
      // Set here and not above, so that a slow disk queues one flush and not one for each delay.
      this.#journalTimer = undefined;
      const blocks = [...this.#full, this.#open];
      const since = blocks.find(({ waitingSince }) => waitingSince !== undefined)?.waitingSince;
      if (since === undefined || !sink.putJournal) return;
      const dueInMs = since + ageMs - performance.now();
      if (dueInMs > TIMER_SLACK_MS) this.#journalTimer = setTimeout(() => void this.#journal(ageMs), dueInMs);
      else
        await sink.putJournal(blocks.flatMap(takeUnjournaled), { ...this.summary }, ({ records }) =>
          this.#countStored(records),
        );
    });
  }

  #countStored(records: TapeRecord[]): void {
    const last = records.findLast(({ kind }) => kind === 'snapshot');
    if (last) this.storedSteps = Math.max(this.storedSteps, last.step + 1);
  }

  /** Seals the tape. It never rejects: see `failure`. */
  async close(annotations: Annotations = NO_ANNOTATIONS): Promise<void> {
    this.#isClosing = true;
    this.#stopAccepting();
    if (this.#open.draft.records.length > 0) this.#closeBlock();
    await this.#blocksStored;
    clearTimeout(this.#journalTimer);
    // A server that died has a clock for the step that it never finished.
    this.summary.clockSteps &&= Math.min(this.summary.clockSteps, this.summary.steps);
    const complete = this.summary.closedBy !== null && this.summary.cutShort === null;
    await this.#write((sink) => sink.seal({ ...this.summary, complete }, annotations));
    this.summary.complete = complete && this.failure === undefined;
    await this.#sink.then((sink) => sink.close()).catch(() => undefined);
  }

  #closeBlock(): void {
    const block = this.#open;
    const { draft } = block;
    this.#full.push(block);
    this.#open = unstored(draft.next());
    this.#backlogBytes += draft.bytes;
    const isFlood = draft.bytes / (performance.now() - block.openedAt) > FLOOD_BYTES_PER_MS;
    const store = async (): Promise<void> => {
      const { isRealTime, isThrowaway, twinOf } = this.#options;
      const isHurried = isRealTime && (isFlood || this.#full.length > 1);
      const bytes = await encodeBlock(draft, isHurried ? 'hurried' : isThrowaway ? 'quickest' : 'usual', twinOf);
      await this.#write(async (sink) => {
        this.#full.shift();
        await sink.putBlock(draft.firstRecord, bytes, block.journaled.positions);
        this.#countStored(draft.records);
      });
      this.#backlogBytes -= draft.bytes;
      draft.recycle();
      this.#backlog.emit('change');
    };
    this.#blocksStored = this.#blocksStored.then(store).catch((error: unknown) => this.#fail(error));
  }

  /** After one failure LevelDB acknowledges writes that then vanish, so none follows it. */
  #write(action: (sink: TapeSink) => Promise<void>): Promise<void> {
    this.#lastWrite = this.#lastWrite
      .then(async () => (this.failure === undefined ? action(await this.#sink) : undefined))
      .catch((error: unknown) => this.#fail(error));
    return this.#lastWrite;
  }

  #fail(error: unknown): void {
    if (this.failure !== undefined) return;
    this.failure = causeOf(error).replace(/\.$/, '');
    this.#full = [];
    this.#stopAccepting();
    this.#options.onFailure?.(this.failure);
  }

  #stopAccepting(): void {
    this.#accepting = false;
    this.#backlog.emit('change');
  }
}

function unstored(draft: BlockDraft): Unstored {
  return { draft, openedAt: performance.now(), journaled: { records: 0, positions: [] } };
}

function takeUnjournaled(block: Unstored): JournalEntry[] {
  const { draft, journaled } = block;
  const records = draft.records.slice(journaled.records);
  block.waitingSince = undefined;
  if (records.length === 0) return [];
  const firstRecord = draft.firstRecord + journaled.records;
  journaled.records += records.length;
  journaled.positions.push(firstRecord);
  return [{ firstRecord, records }];
}
