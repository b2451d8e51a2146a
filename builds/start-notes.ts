import { availableParallelism } from 'node:os';
import { maskedWords } from '../base/secrets.ts';
import type { StartWriter } from '../store/start-state.ts';
import { compilerOf, type Listening, sha256Of } from './binary.ts';
import { settingsOfBinary } from './cargo.ts';
import { type RunFiles, SHIM_LISTS } from './files/run-files.ts';
import { noteOnVariable } from './variables.ts';

const FLUSH_EVERY_MS = 1000;
const NUMBERS_IN_A_NOTE = 16_384;

/** Puts on a tape what went into a server besides its inputs, as that becomes known. */
export class StartNotes {
  /** Those that the shim has seen read. */
  variables: ReadonlyMap<string, string | null> = new Map();
  readonly #files: RunFiles;
  readonly #listening: Listening | undefined;
  readonly #libraries: string[];
  readonly #seesFiles: boolean;
  #write: StartWriter | undefined;
  #variablesNoted = 0;
  readonly #listsNoted = { helperEnds: [] as number[], refusals: [] as number[] };
  #timer: NodeJS.Timeout | undefined;
  #work: Promise<void> = Promise.resolve();
  #isOver = false;

  /** `libraries` are sr-tape's own. */
  constructor(files: RunFiles, listening: Listening | undefined, libraries: string[], seesFiles: boolean) {
    [this.#files, this.#listening, this.#libraries, this.#seesFiles] = [files, listening, libraries, seesFiles];
  }

  follow(write: StartWriter): void {
    this.#write = write;
    void this.#enqueue(() => this.#noteStart(write));
    void this.flush();
    this.#timer = setInterval(() => void this.flush(), FLUSH_EVERY_MS).unref();
  }

  /** Resolves once the tape has all that is known so far. It never rejects, but `finish` then does. */
  async flush(): Promise<void> {
    if (!this.#isOver) await this.#enqueue(() => this.#noteChanges(false));
  }

  /** The binary, or content that it has read, has changed on the disk since. */
  async isStale(): Promise<boolean> {
    const { binary } = this.#listening ?? {};
    const isRebuilt = binary && (await sha256Of(binary.path).catch(() => binary.sha256)) !== binary.sha256;
    return isRebuilt || this.#files.hasStaleContent;
  }

  /** Ends the notes for one tape. What becomes known after that is for the next that follows. */
  async unfollow(): Promise<void> {
    clearInterval(this.#timer);
    await this.flush();
    this.#write = undefined;
  }

  /** For a server that has ended. */
  async finish(): Promise<void> {
    clearInterval(this.#timer);
    this.#isOver = true;
    await this.#work;
    await this.#noteChanges(true);
  }

  #enqueue(work: () => Promise<void>): Promise<void> {
    this.#work = this.#work.then(work);
    return this.#work.catch(() => undefined);
  }

  async #noteStart(write: StartWriter): Promise<void> {
    const { binary, program } = this.#listening ?? {};
    await write({
      type: 'start',
      binary: binary ? { ...binary, args: maskedWords(binary.args) } : null,
      compiler: program === undefined || program !== binary?.path ? null : compilerOf(program),
      ...(await settingsOfBinary(binary)),
      cores: availableParallelism(),
      roots: this.#files.roots,
      seesFiles: this.#seesFiles,
    });
  }

  async #noteChanges(isLast: boolean): Promise<void> {
    const write = this.#write;
    if (!write) return;
    const { binary, program } = this.#listening ?? {};
    await this.#files.flush(write, program, [...this.#libraries, binary?.path ?? '', program ?? ''], isLast);
    for (const [name, value] of [...this.variables].slice(this.#variablesNoted)) {
      const note = noteOnVariable(name, value);
      this.#variablesNoted++;
      if (note) await write({ type: 'variable', ...note });
    }
    for (const name of SHIM_LISTS) await this.#noteList(name, write);
  }

  async #noteList(name: (typeof SHIM_LISTS)[number], write: StartWriter): Promise<void> {
    const [list, noted] = [this.#files.list(name), this.#listsNoted[name]];
    const isNew = (number: number, index: number): boolean => number !== noted[index];
    const after = list.findLastIndex(isNew) + 1;
    this.#listsNoted[name] = list;
    for (let first = Math.max(0, list.findIndex(isNew)); first < after; first += NUMBERS_IN_A_NOTE) {
      const part = list.slice(first, Math.min(after, first + NUMBERS_IN_A_NOTE));
      await write(
        name === 'refusals' ? { type: 'full-socket', first, refusals: part } : { type: 'helpers', first, ends: part },
      );
    }
  }
}
