// Gives a run the files that a tape began with.
import { lutimesSync, mkdirSync, rmSync, symlinkSync, truncateSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { causeOf, SrTapeError } from '../../base/error.ts';
import { isInside, realPathOf } from '../../base/paths.ts';
import type { ListingNote } from '../../store/note.ts';
import type { StartState, TapeFile } from '../../store/start-state.ts';
import type { SupervisorPlan } from '../supervisor/journal.ts';
import { placesOf, type Roots, rootsAt } from './roots.ts';
import { isProgramText, type SaveRules, seriesOf } from './saves.ts';
import { entriesIn, isUnchanged, staysInFolder } from './status.ts';

/** All its paths are the server's own, with no links. */
export interface Restoration extends Pick<SupervisorPlan, 'hidden' | 'orders'> {
  files: Map<string, TapeFile>;
}

export async function restorationOf(
  state: StartState | undefined,
  roots: Roots,
  rules: SaveRules,
): Promise<Restoration> {
  const restoration: Restoration = { files: new Map(), hidden: [], orders: [] };
  const recorded = rootsAt(state?.start);
  const namedPaths = (name: string): string[] => (name.includes('\0') ? [] : placesOf(name, recorded, roots));
  const pathsOf = (name: string): string[] => namedPaths(name).map((path) => realPathOf(path));
  for (const file of state?.files.values() ?? []) {
    for (const path of file.isRewritten && file.kind === 'absent' ? pathsOf(file.name) : [])
      if (!(await rules.isNeverHidden(path))) restoration.hidden.push(path);
    if (file.role !== 'save' || file.withheld !== null || (file.bytes && isProgramText(file.bytes))) continue;
    const isLink = file.kind === 'link';
    if (isLink && !staysInFolder(file.target)) continue;
    for (const path of isLink ? namedPaths(file.name).map(placeOfLink) : pathsOf(file.name)) {
      if (await rules.isNeverSave(path)) continue;
      if (file.kind !== 'absent') {
        if (file.bytes || file.kind !== 'file' || !isUnchanged(path, file)) restoration.files.set(path, file);
      } else if (!(isOnlyListed(state?.listings.get(file.name)) && (await rules.hasNewFile(path))))
        restoration.hidden.push(path);
    }
  }
  const saveSeries = new Set([...restoration.hidden, ...restoration.files.keys()].map(seriesOf));
  const saveFolders = new Set([...saveSeries].map((series) => dirname(series)));
  for (const { name, entries, holdsSaves } of state?.listings.values() ?? []) {
    const listed = new Set(entries);
    for (const folder of pathsOf(name)) {
      restoration.orders.push([folder, entries]);
      if (!holdsSaves && !saveFolders.has(folder)) continue;
      for (const entry of entriesIn(folder).filter((entry) => !listed.has(entry))) {
        const path = join(folder, entry);
        if ((holdsSaves || saveSeries.has(seriesOf(path))) && !(await rules.isNeverSave(path)))
          restoration.hidden.push(path);
      }
    }
  }
  return restoration;
}

/** Where the link itself is, and not where it leads. */
const placeOfLink = (path: string): string => join(realPathOf(dirname(path)), basename(path));

/** A server may make a folder only to be sure that it can list it, as one for mods. */
const isOnlyListed = (listing: ListingNote | undefined): boolean =>
  listing?.entries.length === 0 && !listing.holdsSaves;

/** Writes saves in a run's private `folder`. One that the server only looked at gets its size and time, and no bytes. */
export function placeSaves(folder: string, saves: [copy: string, file: TapeFile][]): void {
  // Making an entry changes its folder's time, so the folders come last, and the innermost first.
  const rankOf = ([copy, { kind }]: [string, TapeFile]): number => (kind === 'folder' ? 1 / copy.length : 0);
  for (const [copy, file] of saves.toSorted((left, right) => rankOf(left) - rankOf(right))) {
    try {
      // A link on the way can lead back to the user's files.
      if (isInside(folder, realPathOf(file.kind === 'link' ? dirname(copy) : copy))) placeSave(copy, file);
    } catch (error) {
      throw new SrTapeError(
        'no-scratch',
        `Cannot give the run its save ${JSON.stringify(file.name)}: ${causeOf(error)}.`,
      );
    }
  }
}

function placeSave(copy: string, { kind, bytes, size, modifiedUs, target }: TapeFile): void {
  mkdirSync(kind === 'folder' ? copy : dirname(copy), { recursive: true });
  if (kind !== 'folder') rmSync(copy, { force: true, recursive: true });
  if (kind === 'link') symlinkSync(target ?? '', copy);
  if (kind === 'file') writeFileSync(copy, bytes ?? '');
  if (kind === 'file' && !bytes) truncateSync(copy, size);
  // Node rounds down to the microsecond, and a float can be just under one.
  const seconds = (modifiedUs + 0.5) / 1e6;
  if (modifiedUs !== 0) lutimesSync(copy, seconds, seconds);
}
