// No replay needs a file that its recording never read. But a player who goes back may load it, and by then the live
// server may have overwritten it.
import { readFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { realPathOf } from '../../base/paths.ts';
import { hasSecret } from '../../base/secrets.ts';
import { type StartWriter, sha256OfBytes, type TapeFile } from '../../store/start-state.ts';
import type { FileUse } from '../supervisor/journal.ts';
import { entriesIn, statusOf } from './restore.ts';
import { isProgramText, type SaveRules } from './saves.ts';

type Found = Pick<FileUse, 'kind' | 'size' | 'modifiedUs' | 'path' | 'kept'> & { name: string };

/** The files of live play as they were at its start. They stay in memory, and only what is called a save goes on the tape. */
export class UnreadSaves {
  readonly #rules: SaveRules;
  readonly #files = new Map<string, TapeFile>();
  readonly #written = new Set<string>();
  /** A long log must not take the room of the saves. */
  readonly #bytesLeft: { saves: number; others: number };

  constructor(rules: SaveRules, bytesMax: number) {
    this.#rules = rules;
    this.#bytesLeft = { saves: bytesMax, others: bytesMax };
  }

  get files(): TapeFile[] {
    return [...this.#files.values()];
  }

  /** For a file that the server has changed or made. */
  async noteWrite(found: Found, write: StartWriter): Promise<void> {
    if (this.#written.has(found.path)) return;
    this.#written.add(found.path);
    const file = await this.#keep(found);
    if (!file || !this.#rules.isCalledSave(found.path, found.name)) return;
    const { bytes, ...note } = file;
    await write({ type: 'file', ...note }, bytes);
  }

  /** For a file or a folder that the server may yet change, as when it saves on its way out. */
  async keepPresent(named: string, name: string, seen = new Set<string>()): Promise<void> {
    const path = realPathOf(named);
    const status = statusOf(path);
    if (seen.has(path) || this.#written.has(path) || this.#files.has(path)) return;
    seen.add(path);
    if (status?.kind === 'file') await this.#keep({ ...status, path, name, kept: path });
    for (const entry of status?.kind === 'folder' ? entriesIn(path) : [])
      await this.keepPresent(join(path, entry), `${name}/${entry}`, seen);
  }

  async #keep({ name, path, kind, size, modifiedUs, kept }: Found): Promise<TapeFile | undefined> {
    const room = this.#rules.isCalledSave(path, name) ? 'saves' : 'others';
    this.#bytesLeft[room] += this.#files.get(path)?.size ?? 0;
    this.#files.delete(path);
    if (await this.#rules.isNeverSave(path)) return undefined;
    const file: TapeFile = {
      name,
      role: 'overwritten',
      kind: 'absent',
      size,
      modifiedUs,
      sha256: null,
      withheld: null,
    };
    if (kind !== 'absent' && kind !== 'no-folder') {
      const bytes =
        kind === 'file' && kept && size <= this.#bytesLeft[room] && (await readFile(kept).catch(() => undefined));
      // A resumed server that read it would put it on its own tape.
      if (!bytes || isProgramText(bytes) || (!this.#rules.isNamed(path) && hasSecret(basename(path), bytes)))
        return undefined;
      Object.assign(file, { kind, bytes, sha256: sha256OfBytes(bytes) });
      this.#bytesLeft[room] -= size;
    }
    this.#files.set(path, file);
    return file;
  }
}
