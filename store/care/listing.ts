import { messageOf } from '../../base/error.ts';
import { isBeingWritten } from '../folder.ts';
import { emptySummary, maskedHeader, type TapeHeader, type TapeSummary } from '../metadata.ts';
import type { Store, StoreEntry, Workspace } from '../store.ts';

/** A tape whose manifest cannot be read has only its id and its `problem`. */
export interface ListedTape extends Partial<Omit<TapeHeader, 'id' | 'name'>>, TapeSummary {
  id: string;
  name: string | null;
  /** It is being recorded now. */
  live: boolean;
  problem: string | null;
  /** For a run that was stored with its result. */
  verdict: string | null;
}

/** Oldest first. */
export async function listTapes({ store }: Workspace): Promise<ListedTape[]> {
  const tapes: ListedTape[] = [];
  for (const entry of await store.entries()) tapes.push(await describeEntry(entry, store));
  return tapes;
}

export async function describeEntry({ id, manifest, problem }: StoreEntry, store: Store): Promise<ListedTape> {
  if (!manifest) return { id, name: null, ...emptySummary(), live: false, problem: problem ?? null, verdict: null };
  const listed: ListedTape = {
    ...maskedHeader(manifest.header),
    ...manifest.summary,
    id,
    live: isBeingWritten(manifest),
    problem: null,
    verdict: (await store.resultOf(id))?.verdict ?? null,
  };
  if (manifest.writer === null) return listed;
  // Until a tape is sealed, only its database knows how long it is.
  try {
    await using tape = await store.open(id);
    return { ...listed, ...tape.summary };
  } catch (error) {
    return { ...listed, problem: messageOf(error).split('\n')[0] ?? null };
  }
}
