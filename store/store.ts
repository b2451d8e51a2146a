import { constants } from 'node:fs';
import { access, mkdir, readdir, rename, rm, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { causeOf, hasCode, SrTapeError } from '../base/error.ts';
import { isFile } from '../base/paths.ts';
import type { Reporter } from '../base/reporter.ts';
import type { Profile } from '../wire/profile.ts';
import { nameAside, sweepAside } from './aside.ts';
import type { Contents } from './contents.ts';
import { readTapeFolder } from './database-read.ts';
import { seekSnapshot } from './database-seek.ts';
import { DatabaseSink } from './database-sink.ts';
import { readTapeFile } from './file-read.ts';
import {
  isBeingWritten,
  isTapeFolder,
  type Manifest,
  orderOf,
  readAnnotations,
  readManifest,
  writeAnnotations,
  writeManifest,
} from './folder.ts';
import { type Annotations, isTapeId, type TapeHeader } from './metadata.ts';
import { resultIn, type StoredResult } from './result.ts';
import { Tape } from './tape.ts';
import { type TapeBeginning, TapeWriter } from './writer.ts';

/** A stored tape. Without a manifest, `problem` says why. */
export interface StoreEntry {
  id: string;
  manifest?: Manifest;
  problem?: string;
}

/** What work on stored tapes needs. */
export interface Workspace {
  store: Store;
  profile: Profile;
  reporter: Reporter;
}

const OPEN_FILES = 32;

export type TapeLocation = { kind: 'stored'; id: string } | { kind: 'file'; path: string };

/** A folder of tapes, one subfolder each. Any number of processes can use it at once. */
export class Store {
  readonly path: string;
  readonly frameBytesMax: number;
  #lastOrder = Promise.resolve(0);

  constructor(path: string, frameBytesMax: number) {
    this.path = path;
    this.frameBytesMax = frameBytesMax;
  }

  /** In the order in which they came into the store. */
  async entries(): Promise<StoreEntry[]> {
    const read = (id: string): Promise<StoreEntry> =>
      readManifest(join(this.path, id), id).then(
        (manifest) => ({ id, manifest }),
        (error: unknown) => ({ id, problem: causeOf(error) }),
      );
    const [ids, entries] = [await this.#ids(), [] as StoreEntry[]];
    while (ids.length > 0) entries.push(...(await Promise.all(ids.splice(0, OPEN_FILES).map(read))));
    return entries.sort((left, right) => orderOf(left.manifest) - orderOf(right.manifest));
  }

  /**
   * Finds a tape by path, id, `latest`, name (the newest that has it) or unique id prefix, in that order.
   * For many references, read the `entries` once and pass them in.
   */
  async locate(reference: string, known?: StoreEntry[]): Promise<TapeLocation> {
    if (/\.srtape$/i.test(reference)) return { kind: 'file', path: reference };
    if (await this.has(reference)) return { kind: 'stored', id: reference };
    const entries = known ?? (await this.entries());
    const named = entries.findLast(({ manifest }) =>
      reference === 'latest' ? manifest?.header.role === 'recording' : manifest?.header.name === reference,
    );
    if (named) {
      await this.#refuseIfNewerIsUnreadable(reference, named, entries);
      return { kind: 'stored', id: named.id };
    }
    const ids = entries.map((entry) => entry.id).sort();
    const [id, ...others] = reference === '' ? [] : ids.filter((other) => other.startsWith(reference));
    if (id && others.length === 0) return { kind: 'stored', id };
    if (id)
      throw new SrTapeError(
        'ambiguous-tape',
        `"${reference}" fits ${[id, ...others].join(', ')}. Give more of the id.`,
      );
    if (isFile(reference)) return { kind: 'file', path: reference };
    const what = reference === 'latest' ? 'recording' : `tape "${reference}"`;
    throw new SrTapeError('no-such-tape', `There is no ${what} in ${this.path}. "sr-tape list" shows what there is.`);
  }

  /** Reads what it can of a tape, damaged or not. The caller disposes of the result. */
  async readContents(reference: string): Promise<Contents> {
    const location = await this.locate(reference);
    if (location.kind === 'file') return readTapeFile(location.path, this.frameBytesMax);
    return readTapeFolder(join(this.path, location.id), location.id, this.frameBytesMax);
  }

  async open(reference: string): Promise<Tape> {
    return Tape.open(await this.readContents(reference), this.frameBytesMax);
  }

  /** One snapshot without reading the whole tape. Where that gives nothing, `open` has the snapshot or the reason. */
  async peek(reference: string, step: number): Promise<Buffer | undefined> {
    const location = await this.locate(reference);
    if (location.kind === 'file') return undefined;
    return seekSnapshot(join(this.path, location.id), step, this.frameBytesMax).catch(() => undefined);
  }

  /** Opens both at once. If either fails, neither stays open. */
  async openPair(first: string, second: string): Promise<[Tape, Tape]> {
    const [left, right] = await Promise.allSettled([this.open(first), this.open(second)]);
    if (left.status === 'fulfilled' && right.status === 'fulfilled') return [left.value, right.value];
    for (const result of [left, right]) if (result.status === 'fulfilled') await result.value.close();
    throw [left, right].find((result) => result.status === 'rejected')?.reason;
  }

  /** For a recording, which can be read while it grows. */
  create(header: TapeHeader, onFailure?: (cause: string) => void, beginning?: TapeBeginning): TapeWriter {
    return new TapeWriter(this.#sink(header, true), { onFailure, beginning, isRealTime: true });
  }

  /** For a tape that is in the store only once it is sealed. */
  createWhole(header: TapeHeader): TapeWriter {
    return new TapeWriter(this.#sink(header, false));
  }

  /** Copies a tape in under `header`. A failure leaves nothing behind. */
  async add(tape: Tape, header: TapeHeader): Promise<void> {
    await tape.copyTo(await this.#sink(header, false), `a tape in ${this.path}`);
  }

  /** Makes a sealed tape the newest, so that its name means it. */
  async moveToEnd(id: string): Promise<void> {
    const folder = join(this.path, id);
    await writeManifest(folder, { ...(await readManifest(folder, id)), order: await this.#nextOrder() });
  }

  async has(id: string): Promise<boolean> {
    return isTapeId(id) && isTapeFolder(join(this.path, id));
  }

  /** Nothing for a recording, for a run that was stored without one, and where it cannot be read. */
  resultOf(id: string): Promise<StoredResult | undefined> {
    return readAnnotations(join(this.path, id)).then(resultIn, () => undefined);
  }

  annotate(id: string, annotations: Annotations): Promise<void> {
    return writeAnnotations(join(this.path, id), annotations);
  }

  async remove(ids: string[], evenIfLive = false): Promise<void> {
    for (const id of ids) await this.#remove(id, evenIfLive);
    await sweepAside(this.path);
  }

  async #remove(id: string, evenIfLive: boolean): Promise<void> {
    const folder = join(this.path, id);
    const manifest = await readManifest(folder, id).catch(() => undefined);
    if (manifest && isBeingWritten(manifest) && !evenIfLive) {
      const message = `${id} is being recorded by process ${manifest.writer?.pid}. Stop that first, or use --force.`;
      throw new SrTapeError('tape-is-live', message);
    }
    try {
      // Renamed first, so that an interrupted removal does not leave what looks like a damaged tape.
      const leaving = nameAside(folder);
      await rename(folder, leaving);
      await rm(leaving, { recursive: true, force: true });
    } catch (error) {
      throw new SrTapeError('unwritable', `Cannot remove ${id}: ${causeOf(error)}.`);
    }
  }

  /** Makes the folder if need be, and fails if tapes cannot be written there. */
  async prepare(): Promise<void> {
    try {
      await mkdir(this.path, { recursive: true });
      await access(this.path, constants.W_OK);
    } catch (error) {
      throw new SrTapeError(
        'unwritable',
        `Cannot write tapes in ${this.path}: ${causeOf(error)}. Choose another --store.`,
      );
    }
  }

  async #ids(): Promise<string[]> {
    const names = await readdir(this.path).catch((error: unknown) => {
      if (hasCode(error, 'ENOENT')) return [];
      throw new SrTapeError('unreadable-store', `Cannot read the store ${this.path}: ${causeOf(error)}.`);
    });
    const areTapes = await Promise.all(names.map((name) => isTapeFolder(join(this.path, name))));
    return names.filter((_, index) => areTapes[index]).sort();
  }

  async #sink(header: TapeHeader, isLive: boolean): Promise<DatabaseSink> {
    const order = await this.#nextOrder();
    await sweepAside(this.path);
    return DatabaseSink.create({ storePath: this.path, header, order, isLive });
  }

  /** The time, unless the clock has been set back. Calls are queued, so that no two get the same. */
  #nextOrder(): Promise<number> {
    const earlier = this.#lastOrder.catch(() => 0);
    this.#lastOrder = Promise.all([earlier, this.entries()]).then(
      ([last, entries]) => Math.max(Date.now() - 1, last, orderOf(entries.at(-1)?.manifest)) + 1,
    );
    return this.#lastOrder;
  }

  /** A newer tape that cannot be read might be the one meant, and a verdict on an older one would mislead. */
  async #refuseIfNewerIsUnreadable(reference: string, found: StoreEntry, entries: StoreEntry[]): Promise<void> {
    const foundAt = Math.min(orderOf(found.manifest), (await stat(join(this.path, found.id))).mtimeMs);
    for (const { id, problem } of entries) {
      if (problem === undefined || (await stat(join(this.path, id))).mtimeMs < foundAt) continue;
      const message = `"${reference}" could mean ${found.id}, or the newer ${id}, which cannot be read: ${problem}`;
      throw new SrTapeError('ambiguous-tape', `${message.replace(/\.$/, '')}.\nGive the id.`);
    }
  }
}
