// The stacks that the shim notes as a server panics or dies. native/shim/held/crashes.c writes them.
import { readFile, rm } from 'node:fs/promises';

export interface CrashStack {
  step: number;
  /** Addresses in the program's file, innermost first. */
  addresses: number[];
}

const NOTE_BYTES = 1024;

/** In the order in which they came. The file is removed. */
export async function takeCrashStacks(path: string): Promise<CrashStack[]> {
  const bytes = await readFile(path).catch(() => Buffer.alloc(0));
  if (bytes.length > 0) await rm(path);
  const notes = Array.from({ length: bytes.length / NOTE_BYTES }, (_, index) => {
    const wordAt = (word: number): number => bytes.readUInt32LE(index * NOTE_BYTES + 4 * word);
    const addresses = Array.from({ length: wordAt(2) }, (_frame, depth) => wordAt(3 + depth));
    return { number: wordAt(0), step: wordAt(1), addresses };
  });
  return notes.sort((left, right) => left.number - right.number);
}
