import { constants, copyFileSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join, resolve } from 'node:path';
import { isFile, realPathOf } from '../../base/paths.ts';
import { ScratchFolder } from '../../base/scratch.ts';
import type { OriginalsFrom, StartState, StartWriter } from '../../store/start-state.ts';
import type { ProcessBuild } from '../build.ts';
import type { Command } from '../process-tree.ts';
import { type FileUse, Journal, USES, writePlan } from '../supervisor/journal.ts';
import { FileCapture } from './capture.ts';
import { Mirror } from './mirror.ts';
import { Originals } from './originals.ts';
import { OverwrittenSaves } from './overwritten-saves.ts';
import { placeSaves, type Restoration, restorationOf } from './restore.ts';
import { namerOf, type Roots, rootsOf, withProgram } from './roots.ts';
import { DEFAULT_SAVES, SaveRules, type SaveSettings, USUAL_FOLDERS } from './saves.ts';
import { hasChangedSince } from './stale.ts';
import { ABSENT, entriesIn, entryAt, type Status, statusOf, staysInFolder } from './status.ts';

/** The lists of numbers that the shim keeps in files. */
export const SHIM_LISTS = ['helperEnds', 'refusals'] as const;

export interface FileSettings {
  /** Somebody is playing, so the server's writes are real. */
  isLive?: boolean;
  /** Where live play is to keep what it changes. */
  originals?: OriginalsFrom;
  saves?: SaveSettings;
  /** What a run that is not live starts from. */
  start?: StartState;
  /** The file that will listen, if an earlier run has shown it. */
  program?: string;
  /** For an experiment: bytes to find at these paths, or with null no file. */
  replaced?: Map<string, Buffer | null>;
  /** 16 hex digits, by which folders are listed in another order. */
  orderSeed?: string;
}

const REAL_WRITES = 'SR_TAPE_REAL_WRITES';

/** The paths that the user lets every run write. */
export function realWritesOf({ cwd, env }: Command): string[] {
  return (env[REAL_WRITES] ?? '').split(delimiter).flatMap((path) => (path ? [realPathOf(resolve(cwd, path))] : []));
}

/** The files of one start of a server: what it finds, where its writes go, and what a tape is to note of them. */
export class RunFiles implements Disposable {
  readonly roots: Roots;
  /** What to start. */
  command: Command;
  /** The words in front of that, if the supervisor is to start it. */
  supervisor: string[] | undefined;
  readonly #scratch = new ScratchFolder();
  readonly #folder = realPathOf(this.#scratch.path);
  readonly #lists = { helperEnds: join(this.#folder, 'helpers'), refusals: join(this.#folder, 'refusals') };
  readonly #capture: FileCapture;
  readonly #startedAt = Date.now();
  #journal: Journal | undefined;
  #mirror: Mirror | undefined;

  private constructor(command: Command, roots: Roots, capture: FileCapture) {
    const lists = { SR_TAPE_HELPERS: this.#lists.helperEnds, SR_TAPE_REFUSALS: this.#lists.refusals };
    this.command = { ...command, env: { ...command.env, ...lists } };
    this.roots = roots;
    this.#capture = capture;
  }

  /** `supervisor` is that program's path. Without it, `needsMirror` says whether writes are still to be kept private. */
  static async prepare(
    build: ProcessBuild,
    command: Command,
    settings: FileSettings,
    { supervisor, needsMirror }: { supervisor?: string; needsMirror: boolean },
  ): Promise<RunFiles> {
    const { start, saves = DEFAULT_SAVES, isLive, program = build.program } = settings;
    const { bytesMax, named } = saves;
    const roots = rootsOf(command.cwd, command.env);
    const rules = new SaveRules(build, roots, saves);
    const restoration = await restorationOf(start, withProgram(roots, program), rules);
    const originals = supervisor && start?.originals ? await Originals.open(start.originals, rules) : undefined;
    // The tape has no bytes of a save that was only looked at.
    for (const [path, { bytes }] of restoration.files)
      if (!bytes && originals?.at(path)?.kind === 'file') restoration.files.delete(path);
    const capture = new FileCapture({
      rules,
      nameOf: namerOf(roots),
      bytesMax,
      restored: restoration.files,
      overwritten: isLive || start?.isPlayedOn ? new OverwrittenSaves(rules, bytesMax) : undefined,
      resumed: start?.isPlayedOn ? { hidden: new Set(restoration.hidden), listings: start.listings } : undefined,
      originals,
    });
    const files = new RunFiles(command, roots, capture);
    try {
      for (const name of SHIM_LISTS)
        if (start?.[name].length) writeFileSync(files.#lists[name], BigInt64Array.from(start[name], BigInt));
      if (supervisor) files.#supervise(supervisor, restoration, settings, originals?.content);
      else if (needsMirror) files.#copy(restoration);
      else if (isLive && !build.speaksStepChannel)
        for (const path of [...USUAL_FOLDERS, ...named]) files.#keepBeforeStart(path, bytesMax);
      return files;
    } catch (error) {
      files[Symbol.dispose]();
      throw error;
    }
  }

  /** `own` is the server's program, and `skipped` the files that a tape notes in another way. */
  async flush(write: StartWriter, own: string | undefined, skipped: string[], isLast: boolean): Promise<void> {
    for (const use of this.#journal?.read() ?? [])
      if (!skipped.includes(use.path)) this.#capture.add(use, (own ?? use.program) === use.program);
    await this.#capture.flush(write, isLast);
  }

  /** Changes with each write to a file that the last flush knew of. */
  writeState(): string {
    return JSON.stringify(this.#capture.writtenPaths.map(statusOf));
  }

  get hasStaleContent(): boolean {
    return hasChangedSince(this.#startedAt, this.roots['.'] as string, this.#capture.content);
  }

  /** As the shim has written it. */
  list(name: (typeof SHIM_LISTS)[number]): number[] {
    const bytes = isFile(this.#lists[name]) ? readFileSync(this.#lists[name]) : Buffer.alloc(0);
    return Array.from({ length: bytes.length >> 3 }, (_, index) => Number(bytes.readBigInt64LE(8 * index)));
  }

  [Symbol.dispose](): void {
    this.#mirror?.[Symbol.dispose]();
    this.#scratch[Symbol.dispose]();
  }

  #supervise(
    supervisor: string,
    { files, hidden, orders }: Restoration,
    settings: FileSettings,
    content?: Set<string>,
  ): void {
    const { isLive, start, orderSeed = '0', replaced = [], saves = DEFAULT_SAVES } = settings;
    const copies = join(this.#folder, 'copies');
    mkdirSync(copies);
    for (const [path, bytes] of replaced) {
      const note = { name: path, role: 'content', kind: 'file', sha256: null, withheld: null } as const;
      const { modifiedUs = 0, extraNs } = statusOf(path) ?? {};
      if (bytes) files.set(realPathOf(path), { ...note, bytes, size: bytes.length, modifiedUs, extraNs });
      else hidden.push(realPathOf(path));
    }
    placeSaves(
      copies,
      [...files].map(([path, file]) => [join(copies, path), file]),
    );
    const dated = [...files].filter(([, { modifiedUs }]) => modifiedUs !== 0);
    const originals = start?.originals ? { ...start.originals, content } : settings.originals;
    writePlan(this.#folder, { hidden, orders, dated, originals, exempt: isLive ? [] : realWritesOf(this.command) });
    this.supervisor = [supervisor, isLive ? 'live' : 'private', this.#folder, orderSeed, String(saves.bytesMax)];
    this.#journal = new Journal(this.#folder);
  }

  #copy(restoration: Restoration): void {
    this.#mirror = new Mirror(this.roots, this.command.env);
    this.#mirror.restore(restoration);
    this.command = { ...this.command, cwd: this.#mirror.cwd, env: this.#mirror.env };
    // Its uses are not seen, so it is taken to read all that it was given.
    for (const [path, { kind, size, modifiedUs, target }] of restoration.files)
      this.#assume(path, { kind, size, modifiedUs, target });
    for (const path of restoration.hidden) this.#assume(path, ABSENT);
  }

  /** With no supervisor to see what the server reads, all in the usual and the named places is taken for a save. */
  #keepBeforeStart(named: string, bytesLeft: number): number {
    const path = resolve(this.command.cwd, named);
    const status = statusOf(path);
    if (!status) return bytesLeft;
    const entries = status.kind === 'folder' ? entriesIn(path) : undefined;
    const kept =
      status.kind === 'file' && status.size <= bytesLeft
        ? join(this.#folder, 'kept', path.replace(':', ''))
        : undefined;
    if (kept) {
      mkdirSync(dirname(kept), { recursive: true });
      copyFileSync(path, kept, constants.COPYFILE_FICLONE);
    }
    this.#assume(named, { ...status, entries, kept });
    const left = bytesLeft - (kept ? status.size : 0);
    // The listing notes such a link, and what it leads to has a name of its own.
    const others = (entries ?? []).filter((entry) => !staysInFolder(entryAt(join(path, entry))?.target));
    return others.reduce((rest, entry) => this.#keepBeforeStart(join(named, entry), rest), left);
  }

  #assume(named: string, state: Status & Pick<FileUse, 'entries' | 'kept'>): void {
    const path = realPathOf(resolve(this.roots['.'] as string, named));
    this.#capture.add({ ...state, uses: USES.reads | USES.makesFolder, program: '', path, named }, true);
  }
}
