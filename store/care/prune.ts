import { isBeingWritten, orderOf } from '../folder.ts';
import type { StoreEntry, Workspace } from '../store.ts';
import { describeEntry, type ListedTape } from './listing.ts';
import { isPinned } from './pin.ts';

export interface PruneOptions {
  olderThanMs: number;
  /** References to tapes that something outside the store uses. */
  inUse: string[];
  removes: boolean;
}

export interface Pruned {
  /** The runs that it removed, or would. */
  runs: ListedTape[];
  removed: boolean;
  /** Old unnamed runs that stay, since a tape that stays, the config or a folder of fixtures needs them. */
  needed: string[];
}

export async function pruneRuns({ store }: Workspace, { olderThanMs, inUse, removes }: PruneOptions): Promise<Pruned> {
  const entries = await store.entries();
  const isPrunable = ({ id, manifest }: StoreEntry): boolean => {
    if (manifest?.header.role !== 'run' || manifest.header.name !== null || isBeingWritten(manifest)) return false;
    if (isPinned(store, id)) return false;
    // A run is no older than its coming into the store.
    return Math.max(Date.parse(manifest.header.createdAt), orderOf(manifest)) < Date.now() - olderThanMs;
  };
  const prunable = new Set(entries.filter(isPrunable).map(({ id }) => id));
  const kept = new Set(entries.flatMap(({ id }) => (prunable.has(id) ? [] : [id])));
  for (const { id } of entries) if (inUse.some((reference) => id.startsWith(reference))) kept.add(id);
  const headers = new Map(entries.map(({ id, manifest }) => [id, manifest?.header]));
  // A set's loop also visits what is added on the way.
  for (const id of kept) {
    const { source, comparedWith } = headers.get(id) ?? {};
    for (const other of [source, comparedWith]) if (other) kept.add(other);
  }
  const runs: ListedTape[] = [];
  for (const entry of entries) if (!kept.has(entry.id)) runs.push(await describeEntry(entry, store));
  // Newest first, so that an interrupted prune leaves no run without the one that it came from.
  if (removes) await store.remove(runs.map(({ id }) => id).reverse());
  return { runs, removed: removes, needed: [...prunable].filter((id) => kept.has(id)) };
}
