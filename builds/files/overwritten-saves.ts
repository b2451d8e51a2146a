// No replay needs a save that its recording never read. But a player who resumes the tape may load it.
import { readFile } from 'node:fs/promises';
import { basename } from 'node:path';
import { hasSecret } from '../../base/secrets.ts';
import type { FileNote } from '../../store/note.ts';
import { type StartWriter, sha256OfBytes } from '../../store/start-state.ts';
import type { FileUse } from '../supervisor/journal.ts';
import { isProgramText, type SaveRules } from './saves.ts';
import type { Status } from './status.ts';

type Found = Status & Pick<FileUse, 'path' | 'kept'> & { name: string; bytes?: Buffer };

/** Puts on a tape the saves that live play changes or makes unread, as they were before. */
export class OverwrittenSaves {
  readonly #rules: SaveRules;
  readonly #noted = new Set<string>();
  #bytesLeft: number;

  constructor(rules: SaveRules, bytesMax: number) {
    this.#rules = rules;
    this.#bytesLeft = bytesMax;
  }

  async note(
    { name, path, kind, size, modifiedUs, extraNs, kept, bytes: given }: Found,
    write: StartWriter,
  ): Promise<void> {
    if (this.#noted.has(path)) return;
    this.#noted.add(path);
    if (!this.#rules.isCalledSave(path, name) || (await this.#rules.isNeverSave(path))) return;
    const note: FileNote = {
      name,
      role: 'overwritten',
      kind: 'absent',
      size,
      modifiedUs,
      extraNs: extraNs || undefined,
      sha256: null,
      withheld: null,
    };
    if (kind === 'absent' || kind === 'no-folder') return write({ type: 'file', ...note });
    const bytes =
      kind === 'file' && size <= this.#bytesLeft && (given ?? (kept && (await readFile(kept).catch(() => undefined))));
    if (!bytes || isProgramText(bytes) || (!this.#rules.isNamed(path) && hasSecret(basename(path), bytes))) return;
    this.#bytesLeft -= size;
    await write({ type: 'file', ...note, kind, sha256: sha256OfBytes(bytes) }, bytes);
  }
}
