import { writeFileSync } from 'node:fs';
import { open, readdir, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { causeOf, hasCode, isDiskFull, SrTapeError } from '../base/error.ts';
import { ScratchFolder } from '../base/scratch.ts';
import { Block, encodeBlock } from './block.ts';
import { BlockDraft } from './block-draft.ts';
import { Contents, checkContinuity } from './contents.ts';
import { copyDatabase, type Database, decodeJournalEntry, decodeJsonValue, KEYS, openDatabase } from './database.ts';
import { databasePath, type Manifest, readAnnotations, readManifest } from './folder.ts';
import { isHeader, isSummary, NO_ANNOTATIONS } from './metadata.ts';
import { type Progress, readProgress } from './progress.ts';
import { NO_DATA } from './record.ts';
import { release } from './release.ts';
import type { JournalEntry } from './sink.ts';

const ATTEMPTS_MAX = 40;
const ENTRIES_AT_ONCE = 1000;
const BYTES_PER_OPENING = 8 * 1024 * 1024;

/**
 * Reads a stored tape, carrying on past damage. LevelDB allows one process and writes when it opens, so
 * this works on a private copy, and moves the blocks to a nameless file. The caller disposes of the result.
 */
export async function readTapeFolder(folder: string, label: string, frameBytesMax: number): Promise<Contents> {
  for (let attempt = 1; ; attempt++) {
    const filesBefore = await listFiles(folder);
    const contents = await readOnce(folder, label, frameBytesMax);
    // A recorder can replace files in the middle of our copy, which looks like damage.
    const mayHaveRaced = contents.problems.length > 0 && filesBefore !== (await listFiles(folder));
    if (!mayHaveRaced || attempt === ATTEMPTS_MAX) return contents;
    await contents.file.close();
    await delay(attempt * 2);
  }
}

async function listFiles(folder: string): Promise<string> {
  const names = await readdir(databasePath(folder)).catch(() => []);
  const manifestLogs = names.filter((name) => name.startsWith('MANIFEST'));
  const sizes = await Promise.all(
    manifestLogs.map((name) => stat(join(databasePath(folder), name)).then(({ size }) => size, String)),
  );
  return [...names, ...sizes].join();
}

async function readOnce(folder: string, label: string, frameBytesMax: number): Promise<Contents> {
  const problems: string[] = [];
  const noteDamage = (error: unknown): undefined => {
    if (!hasCode(error, 'damaged-tape')) throw error;
    problems.push(causeOf(error));
  };
  // The counts come first: the database that we then copy holds at least that much.
  const progress = await readProgress(folder);
  const manifest = await readManifest(folder, label).catch(noteDamage);
  const annotations = (await readAnnotations(folder).catch(noteDamage)) ?? NO_ANNOTATIONS;
  using scratch = new ScratchFolder();
  const contents = new Contents(label, await open(join(scratch.path, 'blocks'), 'w+'));
  contents.annotations = annotations;
  contents.atLeast = manifest?.writer === null ? manifest.summary : progress;
  contents.problems.push(...problems);
  const reader = new DatabaseReader(contents, frameBytesMax);
  try {
    await reader.read(await copyDatabase(databasePath(folder), join(scratch.path, 'db')));
  } catch (error) {
    const fault = environmentError(error, label);
    if (fault) {
      await contents.file.close();
      throw fault;
    }
    contents.problems.push(`its database cannot be read: ${causeOf(error).replaceAll(`${scratch.path}/`, '')}`);
  }
  await reader.finishBlock();
  checkAgainstManifest(contents, manifest);
  checkContinuity(contents);
  return contents;
}

/** A failure that says nothing about the tape. Calling it damage could get a sound tape deleted. */
function environmentError(error: unknown, label: string): SrTapeError | undefined {
  const cause = causeOf(error);
  if (error instanceof SrTapeError && error.code === 'no-leveldb') return error;
  if (isDiskFull(error))
    return new SrTapeError('no-scratch', `Cannot read ${label}: the temporary folder is full. Set TMPDIR to another.`);
  const isEnvironment = /permission denied|too many open files|file too large|quota exceeded|allocate memory/i.test(
    cause,
  );
  return isEnvironment ? new SrTapeError('unreadable-store', `Cannot read ${label}: ${cause}.`) : undefined;
}

function checkAgainstManifest(contents: Contents, manifest: Manifest | undefined): void {
  const { problems } = contents;
  const differs = (left: object, right: object): boolean => JSON.stringify(left) !== JSON.stringify(right);
  if (!contents.header) problems.push('its database has no header');
  if (!manifest) return;
  if (contents.header && differs(contents.header, manifest.header)) problems.push("its database is another tape's");
  contents.header ??= manifest.header;
  if (manifest.writer) return;
  if (!contents.summary || differs(contents.summary, manifest.summary)) problems.push('its database has lost its seal');
  contents.summary ??= manifest.summary;
}

/** Collects a database's blocks, and makes blocks of the journal that an unsealed tape ends with. */
class DatabaseReader {
  readonly #contents: Contents;
  readonly #frameBytesMax: number;
  #draft: BlockDraft | undefined;
  #size = 0;
  #lastKey: Buffer | undefined;

  constructor(contents: Contents, frameBytesMax: number) {
    this.#contents = contents;
    this.#frameBytesMax = frameBytesMax;
  }

  /** LevelDB keeps each table that it has read mapped in memory until it closes, so a long tape takes several openings. */
  async read(path: string): Promise<void> {
    for (let hasMore = true; hasMore; ) {
      await using database = await openDatabase(path, false);
      try {
        hasMore = await this.#readSome(database, ENTRIES_AT_ONCE);
      } catch (error) {
        // LevelDB reports a damaged table only at the end, and drops the whole entries that it was fetching then.
        await this.#readSome(database, 1).catch(() => undefined);
        throw error;
      }
    }
  }

  /** Gives whether more may follow. */
  async #readSome(database: Database, atOnce: number): Promise<boolean> {
    const after = this.#lastKey;
    const options = { highWaterMarkBytes: 1024 * 1024, ...(after && { gt: after }) };
    const iterator = database.iterator<Buffer, Buffer>({ keyEncoding: 'buffer', valueEncoding: 'buffer', ...options });
    let bytes = 0;
    for (let entries = await iterator.nextv(atOnce); entries.length > 0; entries = await iterator.nextv(atOnce)) {
      for (const [key, value] of entries) {
        bytes += value.length;
        await this.#take(key.toString(), value).catch((error: unknown) => {
          if (!(error instanceof SrTapeError)) throw error;
          this.#contents.problems.push(error.message);
        });
      }
      this.#lastKey = entries.at(-1)?.[0];
      // A damaged key may be out of order, and a new start from it could loop forever.
      if (bytes > BYTES_PER_OPENING && this.#lastKey?.compare(after ?? NO_DATA) === 1) return true;
    }
    return false;
  }

  async finishBlock(): Promise<void> {
    const draft = this.#draft;
    this.#draft = undefined;
    if (draft) this.#addBlock(await encodeBlock(draft));
  }

  async #take(key: string, value: Buffer): Promise<void> {
    if (key.startsWith('block:')) return this.#addBlock(value);
    if (key.startsWith('journal:')) return this.#addJournal(await decodeJournalEntry(value, this.#frameBytesMax));
    const content = decodeJsonValue(value);
    if (key === KEYS.header && isHeader(content)) this.#contents.header = content;
    else if (key === KEYS.seal && isSummary(content)) this.#contents.summary = content;
    else this.#contents.problems.push('its database holds an entry that fails its checksum');
  }

  #addBlock(bytes: Buffer): void {
    const { header } = new Block(bytes, this.#frameBytesMax);
    // A turn of the event loop for each block would take longer than the writes.
    writeFileSync(this.#contents.file.fd, bytes);
    this.#contents.blocks.push({ ...header, offset: this.#size, size: bytes.length });
    this.#size += bytes.length;
    release(bytes);
  }

  async #addJournal({ firstRecord, records }: JournalEntry): Promise<void> {
    for (const [index, record] of records.entries()) {
      const position = firstRecord + index;
      const end = this.#end();
      if (position < end.records) continue;
      if (position > end.records) await this.finishBlock();
      // After a gap, only the records themselves can say which step they have reached.
      const stepAfterGap = (): number => (records.find(({ kind }) => kind === 'snapshot') ?? record).step;
      this.#draft ??= new BlockDraft(position, position > end.records ? stepAfterGap() : end.steps);
      this.#draft.add(record);
      if (this.#draft.isFull) await this.finishBlock();
    }
  }

  #end(): Progress {
    const draft = this.#draft;
    if (draft) return { records: draft.firstRecord + draft.records.length, steps: draft.firstStep + draft.steps };
    const { firstRecord = 0, records = 0, firstStep = 0, steps = 0 } = this.#contents.blocks.at(-1) ?? {};
    return { records: firstRecord + records, steps: firstStep + steps };
  }
}
