import { writeSync } from 'node:fs';
import { type FileHandle, open, readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { appendCrc, stripCrc } from './checksum.ts';

/** How much an unsealed tape's database is known to hold. */
export interface Progress {
  records: number;
  steps: number;
}

const FILE_NAME = 'progress';
const COUNT_SIZE = 6;

/** LevelDB drops a damaged log's tail without a word. This count, kept outside it, is how a reader notices. */
export class ProgressFile {
  readonly #path: string;
  #file: FileHandle | undefined;

  constructor(folder: string) {
    this.#path = join(folder, FILE_NAME);
  }

  async write({ records, steps }: Progress): Promise<void> {
    const counts = Buffer.alloc(2 * COUNT_SIZE);
    counts.writeUIntBE(records, 0, COUNT_SIZE);
    counts.writeUIntBE(steps, COUNT_SIZE, COUNT_SIZE);
    const bytes = appendCrc(counts);
    this.#file ??= await open(this.#path, 'w');
    // Sixteen bytes into the page cache take less time than a trip through the thread pool.
    writeSync(this.#file.fd, bytes, 0, bytes.length, 0);
  }

  async close(): Promise<void> {
    await this.#file?.close();
  }

  async remove(): Promise<void> {
    await this.close();
    await rm(this.#path, { force: true });
  }
}

/** Zero where the file is missing or damaged, which loses a check and no record. */
export async function readProgress(folder: string): Promise<Progress> {
  const counts = await readFile(join(folder, FILE_NAME)).then(stripCrc, () => undefined);
  if (counts?.length !== 2 * COUNT_SIZE) return { records: 0, steps: 0 };
  return { records: counts.readUIntBE(0, COUNT_SIZE), steps: counts.readUIntBE(COUNT_SIZE, COUNT_SIZE) };
}
