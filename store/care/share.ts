import { stat } from 'node:fs/promises';
import { join } from 'node:path';
import { SrTapeError } from '../../base/error.ts';
import { ScratchFolder } from '../../base/scratch.ts';
import { readTapeFile } from '../file-read.ts';
import { FileSink } from '../file-sink.ts';
import { newTapeId } from '../header.ts';
import { formatOf, type TapeHeader } from '../metadata.ts';
import { checkedName } from '../names.ts';
import { checkEveryRecord } from '../repair.ts';
import { resultIn } from '../result.ts';
import type { Store, Workspace } from '../store.ts';
import { Tape } from '../tape.ts';
import { TapeWriter } from '../writer.ts';
import { headerWithout, type PrivatePart, partsWithPaths, recordsWithout } from './private.ts';

export interface Exported {
  id: string;
  out: string;
  steps: number;
  bytes: number;
}

export async function exportTape(
  { store, reporter }: Workspace,
  reference: string,
  out: string,
  without: PrivatePart[] = [],
): Promise<Exported> {
  await using tape = await store.open(reference);
  // A run's result quotes its paths, its arguments and its log.
  const annotations = { ...tape.annotations, result: without.length === 0 ? resultIn(tape.annotations) : undefined };
  using scratch = (await changesRecords(tape, without)) ? new ScratchFolder() : undefined;
  await using changed =
    scratch && (await store.open(await copyWithout(without, tape, join(scratch.path, 'copy.srtape'))));
  const sink = await FileSink.create(out, headerWithout(without, tape.header));
  await (changed ?? tape).copyTo(sink, out, annotations, async (block) => {
    reporter.progress(`Exporting: step ${block.header.firstStep} of ${tape.steps}`);
    // Older formats have no relative integers, and must come through an import and an export unchanged.
    return formatOf(tape.header) < 3 ? block.bytes : block.repacked();
  });
  for (const part of without.includes('paths') ? await partsWithPaths(without, tape) : [])
    reporter.warn(`${out} still has paths in its ${part}. Add ${part} to --without to leave them out.`);
  return { id: tape.header.id, out, steps: tape.steps, bytes: (await stat(out)).size };
}

/** Most exports can copy the stored blocks. */
async function changesRecords(tape: Tape, without: PrivatePart[]): Promise<boolean> {
  const filter = recordsWithout(without);
  for await (const record of tape.events()) if (filter(record) !== record) return true;
  return false;
}

async function copyWithout(without: PrivatePart[], tape: Tape, path: string): Promise<string> {
  const [writer, filter] = [new TapeWriter(FileSink.create(path, tape.header, true)), recordsWithout(without)];
  try {
    for await (const record of tape.records()) {
      const kept = filter(record);
      if (kept) writer.append(kept);
      await writer.caughtUp();
    }
  } finally {
    await writer.close();
  }
  if (writer.failure)
    throw new SrTapeError('no-scratch', `Cannot write ${path}: ${writer.failure}. Set TMPDIR to a folder with room.`);
  return path;
}

export interface Imported {
  id: string;
  name: string | null;
  steps: number;
  /** False where the store had this tape already. */
  added: boolean;
}

/** `from` is a file, or an http or https URL. Every record is checked before anything is stored. */
export async function importTape({ store, reporter }: Workspace, from: string, name?: string): Promise<Imported> {
  checkedName(name);
  await store.prepare();
  using scratch = /^https?:\/\//i.test(from) ? new ScratchFolder() : undefined;
  const path = scratch ? join(scratch.path, 'download.srtape') : from;
  const label = scratch ? await (await import('./download.ts')).download(from, path, reporter) : from;
  const contents = await readTapeFile(path, store.frameBytesMax, label);
  if (contents.problems.length === 0) await checkEveryRecord(contents, store.frameBytesMax);
  await using tape = await Tape.open(contents, store.frameBytesMax);
  // An older tape's secrets are masked on the way out, and its header says what they are.
  const header = { ...tape.storedHeader, name: name ?? tape.header.name };
  const imported = (added: boolean): Imported => ({ id: header.id, name: header.name, steps: tape.steps, added });
  if (await addIfFree(store, tape, header)) return imported(true);
  if (await holdsAlready(store, tape, header.name)) {
    const meant = header.name === null ? undefined : await store.locate(header.name).catch(() => undefined);
    if (meant?.kind === 'stored' && meant.id !== header.id) await store.moveToEnd(header.id);
    return imported(false);
  }
  // The stored one may be shorter, or damaged. Keep both.
  header.id = newTapeId();
  await store.add(tape, header);
  return imported(true);
}

/** False if the id is taken, also by an import that runs at the same time. */
async function addIfFree(store: Store, tape: Tape, header: TapeHeader): Promise<boolean> {
  if (await store.has(header.id)) return false;
  try {
    await store.add(tape, header);
    return true;
  } catch (error) {
    if (await store.has(header.id)) return false;
    throw error;
  }
}

async function holdsAlready(store: Store, tape: Tape, name: string | null): Promise<boolean> {
  await using stored = await store.open(tape.header.id).catch(() => undefined);
  const outline = ({ summary, blocks }: Tape): string =>
    JSON.stringify([summary.records, summary.bytes, summary.complete, blocks.map(({ digest }) => digest)]);
  return stored !== undefined && stored.header.name === name && outline(stored) === outline(tape);
}
