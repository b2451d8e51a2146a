import { SrTapeError } from '../../base/error.ts';
import { newHeader } from '../header.ts';
import { unknownOrigin } from '../metadata.ts';
import { checkedName } from '../names.ts';
import { checkEveryRecord, type Salvage, salvage } from '../repair.ts';
import type { Workspace } from '../store.ts';

export interface Verified {
  tape: string;
  ok: boolean;
  problems: string[];
  /** How many steps are whole. */
  steps: number;
  /** A sound tape is incomplete if its recorder was killed, or is still running. */
  complete: boolean;
}

export async function verifyTape({ store }: Workspace, reference: string): Promise<Verified> {
  await using contents = await store.readContents(reference);
  const steps = await checkEveryRecord(contents, store.frameBytesMax);
  const { label, problems, summary } = contents;
  return { tape: label, ok: problems.length === 0, problems, steps, complete: summary?.complete ?? false };
}

export interface Recovered extends Salvage {
  /** Of the new tape. */
  id: string;
}

/** Writes what is whole to a new tape. The old one is left as it is. */
export async function recoverTape({ store }: Workspace, reference: string, name?: string): Promise<Recovered> {
  checkedName(name);
  await using contents = await store.readContents(reference);
  const { label, header: old, annotations } = contents;
  await store.prepare();
  const { role = 'recording', timing = 'unknown', server = unknownOrigin('unknown'), entropy } = old ?? {};
  const header = newHeader({ role, timing, server, name: name ?? null, source: label, entropy });
  const writer = store.createWhole(header);
  const saved = await salvage(contents, store.frameBytesMax, writer);
  await writer.close({ moves: annotations.moves, settledSteps: Math.min(annotations.settledSteps, saved.steps) });
  if (writer.failure) throw new SrTapeError('unwritable', `Cannot write a tape in ${store.path}: ${writer.failure}.`);
  const lost = old ? saved.lost : [...saved.lost, 'its name, and what it was recorded against'];
  return { id: header.id, ...saved, lost };
}
