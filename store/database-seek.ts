import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { ScratchFolder } from '../base/scratch.ts';
import { Block } from './block.ts';
import { copyDatabase, type Database, decodeJsonValue, KEYS, openDatabase } from './database.ts';
import { databasePath, readManifest } from './folder.ts';
import { NO_DATA } from './record.ts';

/** One snapshot of a sealed tape, found by bisecting its blocks. It checks those that it reads, and no others. */
export async function seekSnapshot(folder: string, step: number, frameBytesMax: number): Promise<Buffer | undefined> {
  const { header, summary, writer } = await readManifest(folder, folder);
  if (writer || step >= summary.steps) return undefined;
  using scratch = new ScratchFolder();
  await using database = await openDatabase(await copyDatabase(databasePath(folder), join(scratch.path, 'db')), false);
  if (!isDeepStrictEqual(decodeJsonValue(await database.get(KEYS.header)), header)) return undefined;
  for (let [low, high] = [0, summary.records]; low < high; ) {
    const middle = Math.floor((low + high) / 2);
    const block = await blockWith(database, middle, frameBytesMax);
    const { firstRecord, records, firstStep, steps } = block.header;
    if (middle < firstRecord || middle >= firstRecord + records) return undefined;
    if (step < firstStep) high = firstRecord;
    else if (step >= firstStep + steps) low = firstRecord + records;
    else return (await block.snapshots())[step - firstStep];
  }
  return undefined;
}

async function blockWith(database: Database, record: number, frameBytesMax: number): Promise<Block> {
  const [bytes = NO_DATA] = await database.values({ lte: KEYS.block(record), reverse: true, limit: 1 }).all();
  return new Block(bytes, frameBytesMax);
}
