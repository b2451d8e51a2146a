import { mkdir, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { causeOf, SrTapeError } from '../base/error.ts';
import { nameAside } from './aside.ts';
import { type Database, encodeJournalEntry, encodeJsonValue, KEYS, openDatabase } from './database.ts';
import { databasePath, thisWriter, writeAnnotations, writeManifest } from './folder.ts';
import { type Annotations, emptySummary, type TapeHeader, type TapeSummary } from './metadata.ts';
import { type Progress, ProgressFile } from './progress.ts';
import type { JournalEntry, TapeSink } from './sink.ts';

/** A `live` tape is in the store from its start, and what it has survives a kill. Any other comes in whole or not at all. */
export interface NewTape {
  storePath: string;
  header: TapeHeader;
  order: number;
  isLive: boolean;
}

/** A tape that comes in whole is written in order, so a larger buffer would only take memory. */
const WHOLE_BUFFER_BYTES = 1024 * 1024;

/** Writes a tape into the store: a LevelDB database, and a manifest beside it. */
export class DatabaseSink implements TapeSink {
  readonly #folder: string;
  readonly #tape: NewTape;
  readonly #database: Database;
  readonly #progress: ProgressFile;

  private constructor(folder: string, tape: NewTape, database: Database) {
    this.#folder = folder;
    this.#tape = tape;
    this.#database = database;
    this.#progress = new ProgressFile(folder);
  }

  static async create(tape: NewTape): Promise<DatabaseSink> {
    const { storePath, header, order, isLive } = tape;
    const folder = join(storePath, header.id);
    const draft = nameAside(folder);
    try {
      await mkdir(draft, { recursive: true });
      if (!isLive)
        return new DatabaseSink(draft, tape, await openDatabase(databasePath(draft), true, WHOLE_BUFFER_BYTES));
      const database = await openDatabase(databasePath(draft), true);
      await database.put(KEYS.header, encodeJsonValue(header)).finally(() => database.close());
      // The folder takes its name only once it opens as a tape, so a kill at any moment leaves none that does not.
      await writeManifest(draft, { header, summary: emptySummary(), writer: thisWriter(), order });
      await rename(draft, folder);
      return new DatabaseSink(folder, tape, await openDatabase(databasePath(folder), false));
    } catch (error) {
      await rm(draft, { recursive: true, force: true }).catch(() => undefined);
      throw new SrTapeError('unwritable', `Cannot write a tape in ${storePath}: ${causeOf(error)}.`);
    }
  }

  async putJournal(entries: JournalEntry[], stored: Progress, onStored: (entry: JournalEntry) => void): Promise<void> {
    for (const entry of entries) {
      await this.#database.put(KEYS.journal(entry.firstRecord), encodeJournalEntry(entry));
      onStored(entry);
    }
    await this.#progress.write(stored);
  }

  async putBlock(firstRecord: number, block: Buffer, replaces: number[]): Promise<void> {
    await this.#database.batch([
      { type: 'put', key: KEYS.block(firstRecord), value: block },
      ...replaces.map((position) => ({ type: 'del' as const, key: KEYS.journal(position) })),
    ]);
  }

  async seal(summary: TapeSummary, annotations: Annotations): Promise<void> {
    if (annotations.moves.length > 0 || annotations.settledSteps > 0 || annotations.result)
      await writeAnnotations(this.#folder, annotations);
    const { storePath, header, order, isLive } = this.#tape;
    // Its key sorts after the blocks. Put before them, it has LevelDB merge each new table with the last.
    if (!isLive) await this.#database.put(KEYS.header, encodeJsonValue(header));
    await this.#database.put(KEYS.seal, encodeJsonValue(summary), { sync: true });
    await this.#compact();
    await this.#database.close();
    await writeManifest(this.#folder, { header, summary, writer: null, order });
    await this.#progress.remove();
    // This fails if another process has stored a tape with the same id meanwhile.
    if (!isLive) await rename(this.#folder, join(storePath, header.id));
  }

  async close(): Promise<void> {
    await Promise.all([this.#database.close(), this.#progress.close()]);
    if (!this.#tape.isLive) await rm(this.#folder, { recursive: true, force: true });
  }

  /** Drops the deleted journal, and spares every reader a replay of the log. Tables of blocks alone stay as they are. */
  async #compact(): Promise<void> {
    const compact: unknown = Reflect.get(this.#database, 'compactRange');
    // `level` leaves this method of its Node build out of its types.
    if (typeof compact === 'function') await compact.call(this.#database, KEYS.journal(0), KEYS.journal(2 ** 48 - 1));
  }
}
