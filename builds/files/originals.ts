// What was at each path before live play changed it. native/supervisor/originals.c keeps it, and shows it to a rewind's server.
import { statSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { pathsDownTo, realPathOf } from '../../base/paths.ts';
import { ScratchFolder } from '../../base/scratch.ts';
import type { OriginalsFrom } from '../../store/start-state.ts';
import { Entries, type FileUse } from '../supervisor/journal.ts';
import type { SaveRules } from './saves.ts';
import { ABSENT, entryAt, type Status } from './status.ts';

export type Original = Status & Pick<FileUse, 'kept'>;

const listIn = (folder: string): string => join(folder, 'list');

/** One for all the live servers of a recorder, since a mark outlasts its connection. */
export class OriginalsFolder implements Disposable {
  readonly #scratch = new ScratchFolder();
  readonly #path = realPathOf(this.#scratch.path);

  constructor() {
    writeFileSync(listIn(this.#path), '');
  }

  fromNow(): OriginalsFrom {
    return { folder: this.#path, offset: statSync(listIn(this.#path)).size };
  }

  [Symbol.dispose](): void {
    this.#scratch[Symbol.dispose]();
  }
}

/** Those that one server finds. */
export class Originals {
  /** Live play has changed these too, but they come from the disk as it is when the server starts. */
  readonly content = new Set<string>();
  readonly #entries: Entries;
  readonly #byPath = new Map<string, Original>();

  private constructor({ folder, offset }: OriginalsFrom) {
    this.#entries = new Entries(listIn(folder), 2, offset);
  }

  static async open(from: OriginalsFrom, rules: SaveRules): Promise<Originals> {
    const originals = new Originals(from);
    for (const [path = '', copy = ''] of originals.#read())
      if (await rules.isNeverHidden(path)) originals.content.add(path);
      else originals.#add(path, copy);
    return originals;
  }

  /** Whether live play has changed more since the last call. */
  readNew(): boolean {
    const entries = this.#read();
    for (const [path = '', copy = ''] of entries) this.#add(path, copy);
    return entries.length > 0;
  }

  at(path: string): Original | undefined {
    return this.#byPath.get(path);
  }

  /** Live play has changed it, or has made or moved a folder above it. */
  covers(path: string): boolean {
    return pathsDownTo(path).some((above) => this.#byPath.has(above));
  }

  namesIn(folder: string): string[] {
    return [...this.#byPath.keys()].flatMap((path) => (dirname(path) === folder ? [basename(path)] : []));
  }

  /** A folder's time comes to us in the journal. */
  #read(): string[][] {
    return this.#entries.read().filter(([path]) => !path?.endsWith('/'));
  }

  #add(path: string, copy: string): void {
    if (!this.content.has(path) && !this.covers(path)) this.#byPath.set(path, originalIn(copy));
  }
}

const originalIn = (copy: string): Original => (copy === '' ? ABSENT : { ...(entryAt(copy) ?? ABSENT), kept: copy });
