import { SrTapeError } from '../../base/error.ts';
import type { Contents } from '../contents.ts';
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

async function withContents<Result>(
  { store }: Workspace,
  reference: string,
  use: (contents: Contents) => Promise<Result>,
): Promise<Result> {
  const contents = await store.survey(reference);
  try {
    return await use(contents);
  } finally {
    await contents.file.close();
  }
}

export function verifyTape(workspace: Workspace, reference: string): Promise<Verified> {
  return withContents(workspace, reference, async (contents) => {
    const steps = await checkEveryRecord(contents, workspace.store.frameBytesMax);
    const { label, problems, summary } = contents;
    return { tape: label, ok: problems.length === 0, problems, steps, complete: summary?.complete ?? false };
  });
}

export interface Recovered extends Salvage {
  /** Of the new tape. */
  id: string;
}

/** Writes what is whole to a new tape. The old one is left as it is. */
export function recoverTape(workspace: Workspace, reference: string, name?: string): Promise<Recovered> {
  const { store } = workspace;
  checkedName(name);
  return withContents(workspace, reference, async (contents) => {
    const { label, header: old, annotations } = contents;
    await store.prepare();
    const unknown = unknownOrigin('unknown');
    const fields = { role: old?.role ?? 'recording', timing: old?.timing ?? 'unknown', server: old?.server ?? unknown };
    const header = newHeader({ ...fields, name: name ?? null, source: label, entropy: old?.entropy });
    const writer = store.createWhole(header);
    const saved = await salvage(contents, store.frameBytesMax, writer);
    await writer.close({ moves: annotations.moves, settledSteps: Math.min(annotations.settledSteps, saved.steps) });
    if (writer.failure) throw new SrTapeError('unwritable', `Cannot write a tape in ${store.path}: ${writer.failure}.`);
    const lost = old ? saved.lost : [...saved.lost, 'its name, and what it was recorded against'];
    return { id: header.id, ...saved, lost };
  });
}
