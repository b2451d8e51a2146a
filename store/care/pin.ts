// A replay can make its own runs again, but not one that came from elsewhere. `prune` leaves a pinned run alone.
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { cannotWrite } from '../../base/output.ts';
import { isFile } from '../../base/paths.ts';
import { readManifest } from '../folder.ts';
import type { Store } from '../store.ts';

const PIN = 'pinned';

/** A recording needs no pin. */
export async function pinRun(store: Store, id: string): Promise<void> {
  const folder = join(store.path, id);
  if ((await readManifest(folder, id)).header.role !== 'run' || isPinned(store, id)) return;
  await writeFile(join(folder, PIN), '').catch((error: unknown) => {
    throw cannotWrite(join(folder, PIN), error);
  });
}

export function isPinned(store: Store, id: string): boolean {
  return isFile(join(store.path, id, PIN));
}
