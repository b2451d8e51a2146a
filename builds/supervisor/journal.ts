// sr-tape's side of the supervisor's two files: the plan that it is given, and the journal that it writes.
import { closeSync, fstatSync, openSync, readSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

/** As in supervisor.h. A listing has none of them. */
export const USES = { sees: 1, reads: 2, writes: 4, makesFolder: 16 };

/** A use of a path, and what was there at that moment. */
export interface FileUse {
  uses: number;
  kind: 'file' | 'folder' | 'link' | 'other' | 'absent' | 'no-folder';
  size: number;
  modifiedUs: number;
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
  /** Folders that are to show the time of their private copy. */
  dated: string[];
  /** The names in each folder, in order. */
  orders: [folder: string, names: string[]][];
}

const FIELDS = 5;

export function writePlan(folder: string, { hidden, exempt, dated, orders }: SupervisorPlan): void {
  const entries = [
    ...hidden.map((path) => `h${path}`),
    ...exempt.map((path) => `x${path}`),
    ...dated.map((path) => `d${path}`),
    ...orders.flatMap(([path, names]) => [`f${path}`, ...names.map((name) => `n${name}`)]),
  ];
  writeFileSync(join(folder, 'plan'), entries.map((entry) => `${entry.replaceAll('\0', '')}\0`).join(''));
}

export class Journal {
  readonly #path: string;
  #offset = 0;

  constructor(folder: string) {
    this.#path = join(folder, 'journal');
  }

  /** The whole entries since the last call. */
  read(): FileUse[] {
    const fields = this.#unread().split('\0').slice(0, -1);
    const uses: FileUse[] = [];
    for (let at = 0; at + FIELDS <= fields.length; at += FIELDS) {
      const entry = fields.slice(at, at + FIELDS);
      this.#offset += entry.join('\0').length + 1;
      const [head = '', program = '', path = '', named = '', rest = ''] = entry.map((field) =>
        Buffer.from(field, 'latin1').toString(),
      );
      const [bits, kind, size, modifiedUs] = head.split(' ');
      const use = { uses: Number(bits), kind: kind as FileUse['kind'], program, path: path || '/', named };
      const more =
        use.uses === 0
          ? { entries: rest.split('/').slice(0, -1) }
          : kind === 'link'
            ? { target: rest }
            : { kept: rest || undefined };
      uses.push({ ...use, ...more, size: Number(size), modifiedUs: Number(modifiedUs) });
    }
    return uses;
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
