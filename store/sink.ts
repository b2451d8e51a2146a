import type { Annotations, TapeSummary } from './metadata.ts';
import type { Progress } from './progress.ts';
import type { TapeRecord } from './record.ts';

/** Consecutive records of one block. */
export interface JournalEntry {
  firstRecord: number;
  records: TapeRecord[];
}

/** Where a tape is written. Calls come one at a time, and none comes after one has failed but `close`. */
export interface TapeSink {
  /** Keeps records that have no block yet. A sink without this loses them if the process dies. It can fail after some entries. */
  putJournal?(entries: JournalEntry[], stored: Progress, onStored: (entry: JournalEntry) => void): Promise<void>;
  /** Stores a block in place of the journal entries that start at `replaces`. */
  putBlock(firstRecord: number, block: Buffer, replaces: number[]): Promise<void>;
  seal(summary: TapeSummary, annotations: Annotations): Promise<void>;
  close(): Promise<void>;
}
