import { SrTapeError } from '../base/error.ts';
import { logBytesMasker } from '../base/secrets.ts';
import { type BlockEntry, type Contents, describeSteps } from './contents.ts';
import { noteOf, noteRecord } from './note.ts';
import type { RecordKind, TapeRecord } from './record.ts';
import { loadBlock } from './tape.ts';
import type { TapeWriter } from './writer.ts';

const PROBLEMS_MAX = 100;

/** Inflates every block, and gives those that are whole. The rest go into `contents.problems`. */
async function* wholeBlocks(contents: Contents, frameBytesMax: number): AsyncGenerator<[BlockEntry, TapeRecord[]]> {
  for (const entry of contents.blocks) {
    try {
      yield [entry, await (await loadBlock(contents, entry, frameBytesMax)).records()];
    } catch (error) {
      if (!(error instanceof SrTapeError)) throw error;
      contents.problems.push(`${describeSteps(entry.firstStep, entry.firstStep + entry.steps)}: ${error.message}`);
      if (contents.problems.length >= PROBLEMS_MAX) return;
    }
  }
}

/** Adds the problems that only reading every record can show, and gives the number of steps read. */
export async function checkEveryRecord(contents: Contents, frameBytesMax: number): Promise<number> {
  let steps = 0;
  for await (const [entry] of wholeBlocks(contents, frameBytesMax)) steps += entry.steps;
  return steps;
}

export interface Salvage {
  /** Steps from 0 up to the first gap. These replay. */
  steps: number;
  /** Whole steps after a gap. They can be shown, but not replayed: inputs before them are gone. */
  strandedSteps: number;
  /** What is gone, in words. */
  lost: string[];
}

const UNCOUNTED: Partial<Record<RecordKind, RecordKind>> = { snapshot: 'uncounted-snapshot', input: 'uncounted-input' };

/** Writes every whole record of a tape to `writer`. */
export async function salvage(contents: Contents, frameBytesMax: number, writer: TapeWriter): Promise<Salvage> {
  const lost: string[] = [];
  const maskedBytes = logBytesMasker();
  let strandedSteps = 0;
  let next = { record: 0, step: 0, timeUs: 0 };
  const noteLoss = (what: string): void => {
    lost.push(what);
    writer.append(noteRecord({ type: 'cut', reason: `it was recovered without ${what}` }, next.step, next.timeUs));
  };
  for await (const [entry, records] of wholeBlocks(contents, frameBytesMax)) {
    if (entry.firstRecord < next.record) continue;
    if (entry.firstRecord > next.record || entry.firstStep !== next.step)
      noteLoss(describeSteps(next.step, entry.firstStep));
    for (const found of records) {
      // The new header has its secrets masked, so they could not be told from it later.
      const record = found.kind === 'log' ? { ...found, data: maskedBytes(found.data) } : found;
      if (lost.length === 0) writer.append(record);
      // How the connection ended says nothing about the end of the steps that count.
      else if (record.kind !== 'note' || noteOf(record)?.type === 'mark') {
        writer.append({ ...record, kind: UNCOUNTED[record.kind] ?? record.kind });
      }
    }
    if (lost.length > 0) strandedSteps += entry.steps;
    const timeUs = records.at(-1)?.timeUs ?? 0;
    next = { record: entry.firstRecord + entry.records, step: entry.firstStep + entry.steps, timeUs };
    await writer.caughtUp();
  }
  const expected = contents.summary ?? contents.atLeast;
  const endIsUnknown = !contents.summary && contents.problems.length > 0 && writer.summary.closedBy === null;
  if (next.record < expected.records) noteLoss(describeSteps(next.step, expected.steps));
  else if (endIsUnknown) noteLoss(`anything from step ${next.step} on`);
  return { steps: writer.summary.steps, strandedSteps, lost };
}
