// Turns the uses of files that were seen into a tape's notes: saves with their bytes, content by its hash, and listings.
import { readFile } from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';
import { pathsDownTo, realPathOf } from '../../base/paths.ts';
import { hasSecret } from '../../base/secrets.ts';
import { formatBytes } from '../../base/units.ts';
import type { FileNote, ListingNote } from '../../store/note.ts';
import { type StartWriter, sha256OfBytes, type TapeFile } from '../../store/start-state.ts';
import { sha256Of } from '../binary.ts';
import { type FileUse, USES } from '../supervisor/journal.ts';
import type { Originals } from './originals.ts';
import type { OverwrittenSaves } from './overwritten-saves.ts';
import { isProgramText, looksLikeProgram, type SaveRules, seriesOf } from './saves.ts';
import { ABSENT, entryAt, isUnchanged, type Status, staysInFolder } from './status.ts';

/** A file as it was at its first use, with all its uses since. */
export interface UsedFile extends Status, Pick<FileUse, 'path' | 'named' | 'kept' | 'entries'> {
  name: string;
  /** By the server's own program, and by any. */
  ownUses: number;
  uses: number;
  /** A folder's time is from the journal, and not from a later look of ours. */
  hasStartTime?: boolean;
  /** The state that was last noted on the tape. */
  noted?: string;
  notedListing?: string;
}

export interface CaptureSetup {
  rules: SaveRules;
  nameOf(named: string): string;
  bytesMax: number;
  /** What the run was given in place of the user's files. */
  restored: Map<string, TapeFile>;
  /** In live play. */
  overwritten?: OverwrittenSaves;
  /** In live play from a moment. What its source had for saves still counts so, although this play may never write there. */
  resumed?: { hidden: Set<string>; listings: Map<string, ListingNote> };
  /** After a rewind. */
  originals?: Originals;
}

/** Why the bytes of a save that was only looked at are not there. */
export const NEVER_READ = 'the recorded server never read it';
const LISTING_BYTES_MAX = 512 * 1024;

const isLookedAt = (uses: number): boolean => !!(uses & (USES.reads | USES.sees));

const leadsOut = ({ kind, target }: Status): boolean => kind === 'link' && !staysInFolder(target);

const canBeNoted = (status: Status): boolean => status.kind !== 'other' && !leadsOut(status);

export class FileCapture {
  readonly #setup: CaptureSetup;
  readonly #files = new Map<string, UsedFile>();
  readonly #writtenFolders = new Set<string>();
  /** Of each file and folder that the server made. */
  readonly #madeSeries = new Set<string>();
  #savedBytes = 0;
  #needsFlush = false;

  constructor(setup: CaptureSetup) {
    this.#setup = setup;
  }

  /** `isOwn` is false for a use by a shell, or by a program that the server starts. */
  add(use: FileUse, isOwn: boolean): void {
    const { path, uses, entries } = use;
    if (this.#setup.rules.isSystemPath(path)) return;
    const file = this.#files.get(path) ?? {
      ...use,
      entries: undefined,
      name: this.#setup.nameOf(use.named),
      ownUses: 0,
    };
    this.#files.set(path, file);
    this.#needsFlush = true;
    file.uses |= uses;
    file.ownUses |= isOwn ? uses : 0;
    file.kept ??= use.kept;
    if (file.kind === 'folder' && use.kind === 'folder' && use.modifiedUs !== 0 && !file.hasStartTime)
      [file.modifiedUs, file.extraNs, file.hasStartTime, file.noted] = [use.modifiedUs, use.extraNs, true, undefined];
    if (entries && isOwn) file.entries = merged(file.entries ?? [], entries);
    // A rename has brought these, so they were not there at the start.
    for (const entry of use.kind === 'absent' ? (entries ?? []) : []) {
      const inner = { program: use.program, path: join(path, entry), named: `${use.named}/${entry}` };
      this.add({ ...ABSENT, ...inner, uses: USES.sees | USES.writes }, isOwn);
    }
    if (isOwn && uses & (USES.makesFolder | USES.writes) && use.kind !== 'folder') this.#madeSeries.add(seriesOf(path));
    if (!(uses & USES.writes)) return;
    // A rename reads and writes a folder, and whether it works can depend on all in it.
    if (use.kind === 'folder' && isOwn && uses & USES.reads) this.#writtenFolders.add(path);
    if (use.kind === 'folder') return;
    if (isOwn && !basename(path).startsWith('.')) this.#writtenFolders.add(dirname(path));
    // Whether the write works depends on its folder.
    const kind = use.kind === 'no-folder' ? 'absent' : 'folder';
    const folder = { uses: USES.makesFolder, kind, path: dirname(path), named: dirname(use.named) } as const;
    this.add({ ...use, ...folder, size: 0, modifiedUs: 0, extraNs: 0, kept: undefined }, isOwn);
  }

  get writtenPaths(): string[] {
    return [...this.#files.values()].flatMap(({ path, uses }) => (uses & USES.writes ? [path] : []));
  }

  /** What the server or a helper has used of the user's files, and is no save. Of folders, those that it listed. */
  get content(): UsedFile[] {
    return [...this.#files.values()].filter((file) =>
      file.kind === 'folder'
        ? file.notedListing?.startsWith('false')
        : !file.noted?.startsWith('true') && !this.#isWritten(file),
    );
  }

  /** Writes what is new. A file that seems to be changing is left for the next call, if there is one. */
  async flush(write: StartWriter, isLast: boolean): Promise<void> {
    if (!this.#setup.originals?.readNew() && !this.#needsFlush) return;
    this.#needsFlush = false;
    // A map's loop also visits the entries that a listing adds on the way.
    for (const file of this.#files.values()) {
      const isSave = await this.#isSave(file);
      if (file.entries) await this.#noteListing(file, file.entries, write);
      const isRead = !!(file.uses & USES.reads);
      if (!isRead) await this.#noteUnread(file, write);
      const state = `${isSave} ${isRead} ${!isSave && this.#isWritten(file)}`;
      if (file.noted === state || !canBeNoted(file) || !(isSave || (await this.#isContent(file)))) continue;
      const [note, bytes] = await this.#describe(file, isSave, isRead);
      if (isRead && note.kind === 'file' && note.sha256 === null && !isLast && !this.#setup.restored.has(file.path)) {
        this.#needsFlush = true;
        continue;
      }
      file.noted = state;
      await write({ type: 'file', ...note }, bytes);
    }
  }

  async #noteUnread(file: UsedFile, write: StartWriter): Promise<void> {
    const { overwritten, restored, originals } = this.#setup;
    const [bytes, kept] = [restored.get(file.path)?.bytes, file.kept ?? originals?.at(file.path)?.kept];
    if (bytes || this.#isWritten(file)) await overwritten?.note({ ...file, kept, bytes }, write);
  }

  /** In play from a moment: the play before has made or changed it. */
  #wasWritten(path: string): boolean {
    const { resumed, originals } = this.#setup;
    return !!resumed && (pathsDownTo(path).some((above) => resumed.hidden.has(above)) || !!originals?.covers(path));
  }

  #isWritten({ path, uses }: UsedFile): boolean {
    return !!(uses & USES.writes) || this.#wasWritten(path);
  }

  async #isSave({ path, name, kind, uses, ownUses }: UsedFile): Promise<boolean> {
    const { rules, restored } = this.#setup;
    const isAmongSaves = (): boolean =>
      this.#writtenFolders.has(dirname(path)) ||
      this.#madeSeries.has(seriesOf(path)) ||
      rules.isInSavePlace(path, name);
    const folder = this.#files.get(dirname(path));
    // A new file shows in its folder's time.
    const showsInFolder = !!folder?.entries || (kind === 'absent' && isLookedAt(folder?.ownUses ?? 0));
    const isSave =
      !!(uses & USES.makesFolder) ||
      (!!(uses & USES.writes) && (isLookedAt(uses) || showsInFolder)) ||
      (isLookedAt(uses) && (restored.has(path) || this.#wasWritten(path))) ||
      (isLookedAt(ownUses) && isAmongSaves());
    return isSave && !(await rules.isNeverSave(path));
  }

  /** Shells and tools read much that is not the game's, so of theirs only what git tracks counts. */
  async #isContent({ kind, path, uses, ownUses, entries }: UsedFile): Promise<boolean> {
    if (kind === 'link') return false;
    if (kind === 'folder') return !!(ownUses & USES.sees) && !entries && !this.#setup.rules.holdsRoot(path);
    if (isLookedAt(ownUses)) return true;
    return !!(uses & USES.reads) && !(await looksLikeProgram(path)) && this.#setup.rules.isTracked(path);
  }

  async #noteListing(folder: UsedFile, entries: string[], write: StartWriter): Promise<void> {
    const { path, name } = folder;
    const { rules, restored, resumed, originals } = this.#setup;
    // A new file among tracked content is content, whatever the server writes beside it.
    const holdsSaves =
      !!resumed?.listings.get(name)?.holdsSaves ||
      rules.isInSavePlace(path, name) ||
      (this.#writtenFolders.has(path) && !(await rules.isTracked(path)));
    const isSave = (inner: string): boolean =>
      this.#madeSeries.has(seriesOf(inner)) || (!!resumed && restored.has(inner));
    const hidden = [...(holdsSaves ? [] : (resumed?.hidden ?? []))].filter((inner) => dirname(inner) === path);
    const saves = [
      ...entries.filter((entry) => holdsSaves || isSave(join(path, entry))),
      ...hidden.map((inner) => basename(inner)),
      ...(originals?.namesIn(path) ?? []),
    ];
    const state = `${holdsSaves} ${entries.length} ${saves.length}`;
    if (folder.notedListing === state) return;
    folder.notedListing = state;
    if (Buffer.byteLength(JSON.stringify(entries)) <= LISTING_BYTES_MAX)
      await write({ type: 'listing', name, entries, holdsSaves });
    const statusAt = (inner: string): Status | undefined =>
      this.#files.get(inner) ??
      restored.get(inner) ??
      (hidden.includes(inner) ? ABSENT : (originals?.at(inner) ?? entryAt(inner)));
    for (const entry of saves) {
      const named = join(path, entry);
      const listed = statusAt(named);
      const inner = listed && leadsOut(listed) ? realPathOf(resolve(path, listed.target ?? '')) : named;
      const status = inner === named ? listed : statusAt(inner);
      if (!status) continue;
      const { kind, size, modifiedUs, extraNs, target } = status;
      const unused = { path: inner, named, name: `${name}/${entry}`, uses: 0, ownUses: 0 };
      const file = this.#files.get(inner) ?? { kind, size, modifiedUs, extraNs, target, ...unused };
      file.uses |= USES.sees;
      file.ownUses |= USES.sees;
      this.#files.delete(inner);
      this.#files.set(inner, file);
    }
  }

  async #describe(file: UsedFile, isSave: boolean, isRead: boolean): Promise<[FileNote, Buffer?]> {
    const { restored, bytesMax, rules, resumed, originals } = this.#setup;
    const { name, path, kept = originals?.at(path)?.kept } = file;
    const kind = file.kind === 'file' || file.kind === 'folder' || file.kind === 'link' ? file.kind : 'absent';
    const given = restored.get(path);
    const size = kind === 'file' ? file.size : 0;
    const note: FileNote = {
      name,
      role: isSave ? 'save' : 'content',
      kind,
      size,
      modifiedUs: isSave ? file.modifiedUs : 0,
      extraNs: (isSave && file.extraNs) || undefined,
      sha256: null,
      withheld: null,
      target: file.target,
      isRewritten: !isSave && this.#isWritten(file) ? true : undefined,
    };
    if (kind !== 'file' || !isRead) return [note];
    const fits = isSave && this.#savedBytes + size <= bytesMax;
    if (given && !given.bytes) {
      // Play has no reference that the blank could spoil, and its tape must replay.
      const blank = resumed && fits ? Buffer.alloc(size) : undefined;
      return blank
        ? [{ ...note, sha256: sha256OfBytes(blank), isBlank: true }, blank]
        : [{ ...note, withheld: NEVER_READ }];
    }
    const bytes = given?.bytes ?? (fits ? await readFile(kept ?? path).catch(() => undefined) : undefined);
    const hash = bytes ? sha256OfBytes(bytes) : await sha256Of(kept ?? path).catch(() => null);
    const sha256 = given || kept || isUnchanged(path, file) ? hash : null;
    if (!isSave || (bytes && isProgramText(bytes))) return [{ ...note, role: 'content', sha256 }];
    const withheld = !(fits || given)
      ? `the saves are larger than ${formatBytes(bytesMax)}, which limits.saveBytesMax can raise`
      : !bytes || sha256 === null
        ? 'another program changed it before it could be stored'
        : !given && !rules.isNamed(path) && hasSecret(basename(path), bytes)
          ? 'it seems to hold a secret. If it does not, name it under "saves:" in the config'
          : null;
    if (withheld === null) this.#savedBytes += size;
    return [{ ...note, sha256, withheld }, withheld === null ? bytes : undefined];
  }
}

/** One order for all of a folder's listings: each new name comes after the one that it followed. */
function merged(known: string[], listed: string[]): string[] {
  const followers = new Map<string | undefined, string[]>([undefined, ...known].map((name) => [name, []]));
  let last = followers.get(undefined) as string[];
  for (const name of listed) {
    if (followers.has(name)) last = followers.get(name) as string[];
    else last.push(name);
  }
  return [...followers].flatMap(([name, later]) => (name === undefined ? later : [name, ...later]));
}
