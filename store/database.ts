import { constants } from 'node:fs';
import { chmod, copyFile, mkdir, readdir, readFile, writeFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { causeOf, SrTapeError } from '../base/error.ts';
import { checkedBlockSize } from './block.ts';
import { BLOCK_RECORDS_MAX } from './block-draft.ts';
import { compressAtOnce, inflate } from './brotli.ts';
import { appendCrc, damage, parseJson, stripCrc } from './checksum.ts';
import { decodeRecords, encodeRecords } from './record.ts';
import { release } from './release.ts';
import type { JournalEntry } from './sink.ts';

export type Database = import('level').Level<string, Buffer>;

/** Blocks sort before journal entries, and each sort by their first record. */
export const KEYS = {
  header: 'header',
  seal: 'seal',
  block: (firstRecord: number): string => `block:${firstRecord.toString(16).padStart(12, '0')}`,
  journal: (firstRecord: number): string => `journal:${firstRecord.toString(16).padStart(12, '0')}`,
};

/** Loaded late, so that a command on a .srtape file does not pay for it. Importing CommonJS takes longer than this. */
function loadLevel(): typeof import('level') {
  try {
    return createRequire(import.meta.url)('level');
  } catch (error) {
    const [cause] = causeOf(error).split('\n');
    throw new SrTapeError('no-leveldb', `LevelDB does not load (${cause}). Install sr-tape again.`);
  }
}

const USUAL_BUFFER_BYTES = 4 * 1024 * 1024;

export async function openDatabase(
  path: string,
  createIfMissing: boolean,
  writeBufferSize: number = USUAL_BUFFER_BYTES,
): Promise<Database> {
  const { Level } = loadLevel();
  const options = { createIfMissing, compression: false, cacheSize: 0, writeBufferSize };
  const database = new Level<string, Buffer>(path, { valueEncoding: 'buffer', ...options });
  await database.open();
  return database;
}

/** Nothing is linked. Our LevelDB may give a new table the number of one that the recorder is writing, and overwrite it. */
export async function copyDatabase(from: string, to: string): Promise<string> {
  await mkdir(to);
  const copy = async (name: string): Promise<void> => {
    // Git takes this one file for text, and may convert its line end.
    if (name === 'CURRENT')
      return writeFile(join(to, name), `${(await readFile(join(from, name), 'latin1')).trim()}\n`);
    await copyFile(join(from, name), join(to, name), constants.COPYFILE_FICLONE);
    await chmod(join(to, name), 0o600);
  };
  // The list of tables goes first, so that each table on it is whole by the time it is copied.
  for (const pattern of [/^(CURRENT|MANIFEST-\d+)$/, /^\d+\.(log|ldb)$/]) {
    const names = (await readdir(from)).filter((name) => pattern.test(name));
    const failure = (await Promise.allSettled(names.map(copy))).find((result) => result.status === 'rejected');
    if (failure) throw failure.reason;
  }
  return to;
}

export function encodeJsonValue(content: object): Buffer {
  return appendCrc(Buffer.from(JSON.stringify(content)));
}

export function decodeJsonValue(value: Buffer): unknown {
  return parseJson(stripCrc(value)?.toString() ?? '');
}

// A value repeats its own position, because LevelDB does not check its keys either.
const POSITION_SIZE = 6;

/** No record starts with this byte. After it come the records' size, and the records in Brotli. */
const PACKED = 0xff;
const PACKED_HEAD_SIZE = 5;
/** From this size on, LevelDB takes longer over the bytes than the quickest Brotli does. */
const PACKED_BYTES_MIN = 256 * 1024;

export function encodeJournalEntry({ firstRecord, records }: JournalEntry): Buffer {
  const position = Buffer.alloc(POSITION_SIZE);
  position.writeUIntBE(firstRecord, 0, POSITION_SIZE);
  const bytes = encodeRecords(records);
  if (bytes.length < PACKED_BYTES_MIN) return appendCrc(position, bytes);
  const head = Buffer.alloc(PACKED_HEAD_SIZE, PACKED);
  head.writeUInt32BE(bytes.length, 1);
  const packed = compressAtOnce(bytes);
  release(bytes);
  return appendCrc(position, head, packed);
}

export async function decodeJournalEntry(value: Buffer, frameBytesMax: number): Promise<JournalEntry> {
  const body = stripCrc(value);
  if (!body || body.length < POSITION_SIZE) throw damage('a journal entry fails its checksum');
  let bytes = body.subarray(POSITION_SIZE);
  if (bytes[0] === PACKED && bytes.length > PACKED_HEAD_SIZE) {
    bytes = await inflate(bytes.subarray(PACKED_HEAD_SIZE), checkedBlockSize(bytes.readUInt32BE(1), frameBytesMax));
  }
  return { firstRecord: body.readUIntBE(0, POSITION_SIZE), records: decodeRecords(bytes, BLOCK_RECORDS_MAX) };
}
