// Where there is no supervisor, a run gets a copy of its working folder, and a home folder of its own.

import {
  constants,
  copyFileSync,
  existsSync,
  lstatSync,
  mkdirSync,
  rmSync,
  type Stats,
  symlinkSync,
  utimesSync,
} from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, join, relative } from 'node:path';
import { causeOf, hasCode, SrTapeError } from '../../base/error.ts';
import { isInside, realPathOf } from '../../base/paths.ts';
import { ScratchFolder } from '../../base/scratch.ts';
import { formatBytes } from '../../base/units.ts';
import type { TapeFile } from '../../store/start-state.ts';
import { placeSaves, type Restoration } from './restore.ts';
import { checkoutOf, type Roots, rootsOf } from './roots.ts';
import { entriesIn, statusOf } from './status.ts';

const LIMITS = { entries: 100_000, bytes: 4e9 };
/** Tools keep these, and they are large. cargo must also write its target. */
const LINKED_NAMES = /^(\.git|\.godot|node_modules|target|sr-tape-scratch-.*)$/;
const HOME_VARIABLES = {
  HOME: '',
  USERPROFILE: '',
  APPDATA: 'AppData/Roaming',
  LOCALAPPDATA: 'AppData/Local',
  XDG_DATA_HOME: '.local/share',
  XDG_STATE_HOME: '.local/state',
  XDG_CONFIG_HOME: '.config',
  XDG_CACHE_HOME: '.cache',
  TMPDIR: 'tmp',
  TEMP: 'tmp',
  TMP: 'tmp',
};

/** By the folder that they copy. The next run has to copy only what has changed. */
const spares = new Map<string, ScratchFolder[]>();

/** One of the user's folders, and the private one that replaces it. */
type Move = [from: string, to: string];

export class Mirror implements Disposable {
  readonly cwd: string;
  readonly env: NodeJS.ProcessEnv;
  readonly #folder: ScratchFolder;
  readonly #top: string;
  readonly #copy: string;
  readonly #moves: Move[];

  constructor(roots: Roots, env: NodeJS.ProcessEnv) {
    const cwd = roots['.'] as string;
    const top = checkoutOf(cwd) ?? cwd;
    const { originals, outside } = originalsIn(top);
    this.#top = top;
    this.#folder = spares.get(top)?.pop() ?? new ScratchFolder();
    const scratch = realPathOf(this.#folder.path);
    const home = join(scratch, 'home');
    this.#copy = join(scratch, 'work', basename(top));
    this.cwd = join(this.#copy, relative(top, cwd));
    const own = Object.entries(HOME_VARIABLES).map(([name, path]) => [name, join(home, path)] as const);
    const tools = { CARGO_HOME: join(homedir(), '.cargo'), RUSTUP_HOME: join(homedir(), '.rustup') };
    this.env = { ...tools, ...env, ...Object.fromEntries(own), PWD: this.cwd };
    const ours = rootsOf(this.cwd, this.env);
    this.#moves = [
      ...Object.entries(roots).map(([name, path]): Move => [realPathOf(path), ours[name] as string]),
      ...Array.from(outside, ([path, name]): Move => [path, join(this.#copy, name)]),
      [top, this.#copy],
    ];
    this.#moves.sort(([left], [right]) => right.length - left.length);
    try {
      rmSync(home, { recursive: true, force: true });
      for (const folder of [this.#copy, ...own.map(([, path]) => path)]) mkdirSync(folder, { recursive: true });
      this.#removeStale('', originals);
      for (const [name, status] of originals) this.#copyEntry(name, status);
      // Outside a checkout, the content may be beside the working folder.
      for (const name of checkoutOf(cwd) ? [] : entriesIn(dirname(top)))
        link(join(dirname(top), name), join(dirname(this.#copy), name));
    } catch (error) {
      throw new SrTapeError('no-scratch', `Cannot make a private copy of ${top}: ${causeOf(error)}.`);
    }
  }

  /** A save whose place is not private here is passed over. */
  restore({ files, hidden }: Restoration): void {
    const scratch = realPathOf(this.#folder.path);
    for (const copy of hidden.flatMap((path) => this.#copyOf(path)))
      if (isInside(scratch, realPathOf(copy))) rmSync(copy, { recursive: true, force: true });
    placeSaves(
      scratch,
      [...files].flatMap(([path, file]) => this.#copyOf(path).map((copy): [string, TapeFile] => [copy, file])),
    );
  }

  [Symbol.dispose](): void {
    spares.set(this.#top, [...(spares.get(this.#top) ?? []), this.#folder]);
  }

  #copyOf(path: string): string[] {
    const [from, to] = this.#moves.find(([folder]) => isInside(folder, path)) ?? [];
    return from && to ? [join(to, relative(from, path))] : [];
  }

  #removeStale(folder: string, originals: Map<string, Stats | undefined>): void {
    for (const entry of entriesIn(join(this.#copy, folder))) {
      const name = join(folder, entry);
      const [original, copy] = [originals.get(name), lstatSync(join(this.#copy, name))];
      const isCurrent =
        original?.isFile() && copy.size === original.size && Math.abs(copy.mtimeMs - original.mtimeMs) < 0.002;
      if (original?.isDirectory() && copy.isDirectory()) this.#removeStale(name, originals);
      else if (!isCurrent || !copy.isFile()) rmSync(join(this.#copy, name), { recursive: true, force: true });
    }
  }

  #copyEntry(name: string, status: Stats | undefined): void {
    const [original, copy] = [join(this.#top, name), join(this.#copy, name)];
    if (existsSync(copy)) return;
    try {
      if (status?.isDirectory()) mkdirSync(copy);
      else if (status?.isFile()) {
        copyFileSync(original, copy, constants.COPYFILE_FICLONE);
        utimesSync(copy, status.atimeMs / 1000, status.mtimeMs / 1000);
      } else {
        const target = realPathOf(original);
        const isOwn = status && isInside(this.#top, target);
        link(target, copy, isOwn ? join(this.#copy, relative(this.#top, target)) : target);
      }
    } catch (error) {
      if (!hasCode(error, 'ENOENT', 'EACCES', 'EBUSY')) throw error;
    }
  }
}

/** Windows lets anyone link a folder, but not a file. The server then lacks it. */
function link(original: string, copy: string, target: string = original): void {
  try {
    symlinkSync(target, copy, statusOf(original)?.kind === 'folder' ? 'junction' : 'file');
  } catch (error) {
    if (hasCode(error, 'ENOSPC')) throw error;
  }
}

interface Originals {
  /** By name, each before those inside it. One with no status is a folder to link. */
  originals: Map<string, Stats | undefined>;
  /** Where each link that leaves the folder leads, and its name. What it leads to is copied in its place. */
  outside: Map<string, string>;
}

function originalsIn(top: string): Originals {
  const { originals, outside }: Originals = { originals: new Map(), outside: new Map() };
  let bytes = 0;
  const visit = (folder: string): void => {
    for (const entry of entriesIn(join(top, folder))) {
      const [name, path] = [join(folder, entry), join(top, folder, entry)];
      let status = lstatSync(path, { throwIfNoEntry: false });
      const target = status?.isSymbolicLink() ? realPathOf(path) : top;
      if (!isInside(top, target) && !isInside(target, top) && !outside.has(target)) {
        outside.set(target, name);
        status = lstatSync(target, { throwIfNoEntry: false });
      }
      if (!status) continue;
      const isLinked =
        status.isDirectory() &&
        (LINKED_NAMES.test(entry) || ['CACHEDIR.TAG', 'db/CURRENT'].some((sign) => existsSync(join(path, sign))));
      originals.set(name, isLinked ? undefined : status);
      bytes += status.size;
      if (originals.size > LIMITS.entries || bytes > LIMITS.bytes) throw tooLarge(top);
      if (status.isDirectory() && !isLinked) visit(name);
    }
  };
  visit('');
  return { originals, outside };
}

function tooLarge(top: string): SrTapeError {
  const size = `more than ${LIMITS.entries} files or ${formatBytes(LIMITS.bytes)}`;
  const advice = 'Start the server in a smaller folder, with "cwd" under "builds:".';
  return new SrTapeError(
    'too-large-to-copy',
    `Here each run needs a private copy of ${top}, which has ${size}. ${advice}`,
  );
}
