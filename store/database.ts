import { BLOCK_RECORDS_MAX } from './block.ts';
import { appendCrc, parseJson, stripCrc } from './checksum.ts';
import { damage } from './error.ts';
import { decodeRecords, encodeRecords } from './record.ts';
import type { JournalEntry } from './sink.ts';

export type Database = import('level').Level<string, Buffer>;

/** Blocks sort before journal entries, and each sort by their first record. */
export const KEYS = {
  header: 'header',
  seal: 'seal',
  block: (firstRecord: number): string => `block:${firstRecord.toString(16).padStart(12, '0')}`,
  journal: (firstRecord: number): string => `journal:${firstRecord.toString(16).padStart(12, '0')}`,
};

export async function openDatabase(path: string, createIfMissing: boolean): Promise<Database> {
  // Loaded here, so that a command on a .srtape file does not pay for the native module.
  const { Level } = await import('level');
  const options = { createIfMissing, compression: false, cacheSize: 0, writeBufferSize: 8 * 1024 * 1024 };
  const database = new Level<string, Buffer>(path, { valueEncoding: 'buffer', ...options });
  await database.open();
  return database;
}

export function encodeJsonValue(content: object): Buffer {
  return appendCrc(Buffer.from(JSON.stringify(content)));
}

export function decodeJsonValue(value: Buffer): unknown {
  return parseJson(stripCrc(value)?.toString() ?? '');
}

// A value repeats its own position, because LevelDB does not check its keys either.
const POSITION_SIZE = 6;

export function encodeJournalEntry({ firstRecord, records }: JournalEntry): Buffer {
  const position = Buffer.alloc(POSITION_SIZE);
  position.writeUIntBE(firstRecord, 0, POSITION_SIZE);
  return appendCrc(position, encodeRecords(records));
}

export function decodeJournalEntry(value: Buffer): JournalEntry {
  const body = stripCrc(value);
  if (!body || body.length < POSITION_SIZE) throw damage('a journal entry fails its checksum');
  const records = decodeRecords(body.subarray(POSITION_SIZE), BLOCK_RECORDS_MAX);
  return { firstRecord: body.readUIntBE(0, POSITION_SIZE), records };
}
