// sr-tape's side of the supervisor's files: the plan that it is given, and the journal that it writes.
import { closeSync, fstatSync, openSync, readSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { FileTime, OriginalsFrom } from '../../store/start-state.ts';

/** As in supervisor.h. A listing has none of them. */
export const USES = { sees: 1, reads: 2, writes: 4, makesFolder: 16 };

/** A use of a path, and what was there at that moment. A folder has its time from before the run changed it. */
export interface FileUse extends FileTime {
  uses: number;
  kind: 'file' | 'folder' | 'link' | 'other' | 'absent' | 'no-folder';
  size: number;
  /** The program that used it. */
  program: string;
  /** With no links. */
  path: string;
  /** As the program wrote it. A relative one counts from the server's first working folder. */
  named: string;
  /** A copy of the bytes that a write in live play was about to change. */
  kept?: string;
  entries?: string[];
  /** A link's. */
  target?: string;
}

export interface SupervisorPlan {
  /** Paths that the server is not to find, and those that it may really write. */
  hidden: string[];
  exempt: string[];
  /** The time that each of these is to show. */
  dated: [path: string, time: FileTime][];
  /** The names in each folder, in order. */
  orders: [folder: string, names: string[]][];
  /** Live play keeps them there. Any other run finds them, but for the `content`. */
  originals?: OriginalsFrom & { content?: Iterable<string> };
}

export function writePlan(folder: string, { hidden, exempt, dated, orders, originals }: SupervisorPlan): void {
  const entries = [
    ...hidden.map((path) => `h${path}`),
    ...exempt.map((path) => `x${path}`),
    ...dated.flatMap(([path, { modifiedUs, extraNs = 0 }]) => [`t${modifiedUs} ${extraNs}`, `d${path}`]),
    ...orders.flatMap(([path, names]) => [`f${path}`, ...names.map((name) => `n${name}`)]),
    ...(originals ? [`o${originals.folder}`, `s${originals.offset}`] : []),
    ...Array.from(originals?.content ?? [], (path) => `c${path}`),
  ];
  writeFileSync(join(folder, 'plan'), entries.map((entry) => `${entry.replaceAll('\0', '')}\0`).join(''));
}

export class Journal {
  readonly #entries: Entries;

  constructor(folder: string) {
    this.#entries = new Entries(join(folder, 'journal'), 5);
  }

  /** The uses since the last call. */
  read(): FileUse[] {
    return this.#entries.read().map(([head = '', program = '', path = '', named = '', rest = '']) => {
      const [bits, kind, size, modifiedUs, extraNs] = head.split(' ');
      const use = { uses: Number(bits), kind: kind as FileUse['kind'], program, path: path || '/', named };
      const more =
        use.uses === 0
          ? { entries: rest.split('/').slice(0, -1) }
          : kind === 'link'
            ? { target: rest }
            : { kept: rest || undefined };
      return { ...use, ...more, size: Number(size), modifiedUs: Number(modifiedUs), extraNs: Number(extraNs) };
    });
  }
}

/** A file that the supervisor adds to. Each entry has that many fields, which end with a NUL. */
export class Entries {
  readonly #path: string;
  readonly #fields: number;
  #offset: number;

  constructor(path: string, fields: number, offset = 0) {
    [this.#path, this.#fields, this.#offset] = [path, fields, offset];
  }

  /** The whole ones since the last call. */
  read(): string[][] {
    const fields = this.#unread().split('\0').slice(0, -1);
    const entries: string[][] = [];
    for (let at = 0; at + this.#fields <= fields.length; at += this.#fields) {
      const entry = fields.slice(at, at + this.#fields);
      this.#offset += entry.join('\0').length + 1;
      entries.push(entry.map((field) => Buffer.from(field, 'latin1').toString()));
    }
    return entries;
  }

  #unread(): string {
    const file = openSync(this.#path, 'a+');
    try {
      const bytes = Buffer.alloc(fstatSync(file).size - this.#offset);
      return bytes.toString('latin1', 0, readSync(file, bytes, 0, bytes.length, this.#offset));
    } finally {
      closeSync(file);
    }
  }
}
