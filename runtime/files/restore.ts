// Gives a run the files that a tape began with.
import { mkdirSync, readdirSync, rmSync, statSync, truncateSync, utimesSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { causeOf, hasCode, SrTapeError } from '../../base/error.ts';
import { realPathOf } from '../../base/paths.ts';
import type { StartState, TapeFile } from '../../store/start-state.ts';
import type { SupervisorPlan } from '../supervisor/journal.ts';
import { placesOf, type Roots } from './roots.ts';
import { isProgramText, type SaveRules } from './saves.ts';

/** All its paths are the server's own, with no links. */
export interface Restoration extends Omit<SupervisorPlan, 'exempt'> {
  files: Map<string, TapeFile>;
}

export async function restorationOf(
  state: StartState | undefined,
  roots: Roots,
  rules: SaveRules,
): Promise<Restoration> {
  const restoration: Restoration = { files: new Map(), hidden: [], orders: [] };
  const pathsOf = (name: string): string[] =>
    name.includes('\0') ? [] : placesOf(name, state?.start?.roots ?? {}, roots).map((path) => realPathOf(path));
  for (const file of state?.files.values() ?? []) {
    if (file.role !== 'save' || file.withheld !== null || (file.bytes && isProgramText(file.bytes))) continue;
    for (const path of pathsOf(file.name)) {
      if (await rules.isNeverSave(path)) continue;
      if (file.kind === 'absent') restoration.hidden.push(path);
      else if (file.bytes || file.kind === 'folder' || !isUnchanged(path, file)) restoration.files.set(path, file);
    }
  }
  for (const { name, entries, holdsSaves } of state?.listings.values() ?? []) {
    const listed = new Set(entries);
    for (const folder of pathsOf(name)) {
      restoration.orders.push([folder, entries]);
      for (const entry of holdsSaves ? entriesIn(folder) : [])
        if (!listed.has(entry) && !(await rules.isNeverSave(join(folder, entry))))
          restoration.hidden.push(join(folder, entry));
    }
  }
  return restoration;
}

export function entriesIn(folder: string): string[] {
  try {
    return readdirSync(folder);
  } catch {
    return [];
  }
}

/** Nothing for a path that cannot be reached. */
export function statusOf(path: string): Pick<TapeFile, 'kind' | 'size' | 'modifiedUs'> | undefined {
  try {
    const status = statSync(path, { bigint: true });
    const kind = status.isFile() ? 'file' : status.isDirectory() ? 'folder' : undefined;
    return kind && { kind, size: Number(status.size), modifiedUs: Number(status.mtimeNs / 1000n) };
  } catch (error) {
    return hasCode(error, 'ENOENT') ? { kind: 'absent', size: 0, modifiedUs: 0 } : undefined;
  }
}

export function isUnchanged(path: string, { size, modifiedUs }: Pick<TapeFile, 'size' | 'modifiedUs'>): boolean {
  const now = statusOf(path);
  return now?.size === size && now.modifiedUs === modifiedUs;
}

/** Writes a save in a run's private folder. One that the server only looked at gets its size and time, and no bytes. */
export function placeSave(copy: string, { name, kind, bytes, size, modifiedUs }: TapeFile): void {
  try {
    mkdirSync(kind === 'folder' ? copy : dirname(copy), { recursive: true });
    if (kind === 'folder') return;
    rmSync(copy, { force: true });
    writeFileSync(copy, bytes ?? '');
    if (!bytes) truncateSync(copy, size);
    // Node rounds down to the microsecond, and a float can be just under one.
    const seconds = (modifiedUs + 0.5) / 1e6;
    utimesSync(copy, seconds, seconds);
  } catch (error) {
    throw new SrTapeError('no-scratch', `Cannot give the run its save ${JSON.stringify(name)}: ${causeOf(error)}.`);
  }
}
