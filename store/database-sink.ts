import { mkdir, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { causeOf, SrTapeError } from '../base/error.ts';
import { type Database, encodeJournalEntry, encodeJsonValue, KEYS, openDatabase } from './database.ts';
import { databasePath, thisWriter, writeAnnotations, writeManifest } from './folder.ts';
import { type Annotations, emptySummary, type TapeHeader, type TapeSummary } from './metadata.ts';
import { type Progress, ProgressFile } from './progress.ts';
import type { JournalEntry, TapeSink } from './sink.ts';

/** Writes a tape into the store: a LevelDB database, and a manifest beside it. */
export class DatabaseSink implements TapeSink {
  readonly #folder: string;
  readonly #header: TapeHeader;
  readonly #database: Database;
  readonly #progress: ProgressFile;

  private constructor(folder: string, header: TapeHeader, database: Database) {
    this.#folder = folder;
    this.#header = header;
    this.#database = database;
    this.#progress = new ProgressFile(folder);
  }

  static async create(storePath: string, header: TapeHeader): Promise<DatabaseSink> {
    const folder = join(storePath, header.id);
    const draft = `${folder}.part`;
    try {
      // The folder takes its name only once it opens as a tape, so a kill at any moment leaves none that does not.
      await mkdir(draft, { recursive: true });
      const database = await openDatabase(databasePath(draft), true);
      await database.put(KEYS.header, encodeJsonValue(header)).finally(() => database.close());
      await writeManifest(draft, { header, summary: emptySummary(), writer: thisWriter() });
      await rename(draft, folder);
      return new DatabaseSink(folder, header, await openDatabase(databasePath(folder), false));
    } catch (error) {
      await rm(draft, { recursive: true, force: true }).catch(() => undefined);
      throw new SrTapeError('unwritable', `Cannot write a tape in ${storePath}: ${causeOf(error)}.`);
    }
  }

  async putJournal(entries: JournalEntry[], stored: Progress): Promise<void> {
    for (const entry of entries) await this.#database.put(KEYS.journal(entry.firstRecord), encodeJournalEntry(entry));
    await this.#progress.write(stored);
  }

  async putBlock(firstRecord: number, block: Buffer, replaces: number[]): Promise<void> {
    await this.#database.batch([
      { type: 'put', key: KEYS.block(firstRecord), value: block },
      ...replaces.map((position) => ({ type: 'del' as const, key: KEYS.journal(position) })),
    ]);
  }

  async seal(summary: TapeSummary, annotations: Annotations): Promise<void> {
    if (annotations.moves.length > 0 || annotations.settledSteps > 0) await writeAnnotations(this.#folder, annotations);
    await this.#database.put(KEYS.seal, encodeJsonValue(summary), { sync: true });
    await this.#compact();
    await this.#database.close();
    await writeManifest(this.#folder, { header: this.#header, summary, writer: null });
    await this.#progress.remove();
  }

  async close(): Promise<void> {
    await Promise.all([this.#database.close(), this.#progress.close()]);
  }

  /** Drops the deleted journal, and spares every reader a replay of the log. */
  async #compact(): Promise<void> {
    const compact: unknown = Reflect.get(this.#database, 'compactRange');
    // `level` leaves this method of its Node build out of its types.
    if (typeof compact === 'function') await compact.call(this.#database, 'a', 'z');
  }
}
