import type { FileHandle } from 'node:fs/promises';
import type { BlockHeader } from './block.ts';
import { type Annotations, NO_ANNOTATIONS, type TapeHeader, type TapeSummary } from './metadata.ts';
import type { Progress } from './progress.ts';

export interface BlockEntry extends BlockHeader {
  offset: number;
  size: number;
}

/** Whatever could be read of a tape, and what was wrong with the rest. */
export class Contents implements AsyncDisposable {
  /** How messages name the tape. */
  readonly label: string;
  /** The file that holds the blocks. */
  readonly file: FileHandle;
  /** Those that pass their checksum, in order. */
  readonly blocks: BlockEntry[] = [];
  readonly problems: string[] = [];
  header: TapeHeader | undefined;
  /** Absent where the tape was never sealed. */
  summary: TapeSummary | undefined;
  annotations: Annotations = NO_ANNOTATIONS;
  /** What an unsealed tape is known to have held. */
  atLeast: Progress = { records: 0, steps: 0 };

  constructor(label: string, file: FileHandle) {
    this.label = label;
    this.file = file;
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.file.close();
  }
}

export async function readBytes(file: FileHandle, offset: number, size: number): Promise<Buffer> {
  const buffer = Buffer.allocUnsafe(size);
  const { bytesRead } = await file.read(buffer, 0, size, offset);
  return buffer.subarray(0, bytesRead);
}

export function describeSteps(first: number, end: number): string {
  if (end <= first) return `records at step ${first}`;
  return end - first === 1 ? `step ${first}` : `steps ${first} to ${end - 1}`;
}

/** Adds a problem for each stretch of records that should be there and is not. */
export function checkContinuity(contents: Contents): void {
  const { blocks, summary, problems } = contents;
  let [records, steps] = [0, 0];
  for (const block of blocks) {
    if (block.firstRecord > records) problems.push(`missing: ${describeSteps(steps, block.firstStep)}`);
    else if (block.firstRecord < records || block.firstStep !== steps) problems.push(`out of order at step ${steps}`);
    records = block.firstRecord + block.records;
    steps = block.firstStep + block.steps;
  }
  const expected = summary ?? contents.atLeast;
  if (records < expected.records) problems.push(`missing: ${describeSteps(steps, expected.steps)}`);
  else if (summary && (records > summary.records || steps !== summary.steps)) {
    problems.push('its records do not add up to its seal');
  }
}
