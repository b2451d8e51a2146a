// Which files are saves. docs/files.md has the rule.
import { createReadStream } from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, join, resolve } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { isFile, isInside, realPathOf } from '../../base/paths.ts';
import type { Project } from '../../config/project.ts';
import type { ProcessBuild } from '../build.ts';
import { gitFiles } from '../git.ts';
import { checkoutOf, DATA_ROOTS, type Roots } from './roots.ts';

export interface SaveSettings {
  /** The config's files and folders. */
  named: string[];
  /** Of all of a tape's saves together. */
  bytesMax: number;
}

export const DEFAULT_SAVES: SaveSettings = { named: [], bytesMax: 32 * 1024 * 1024 };

export function saveSettingsOf({ config: { saves = [], limits }, base }: Project): SaveSettings {
  return {
    named: saves.map((path) => resolve(base, path.replace(/^~(?=$|[/\\])/, homedir()))),
    bytesMax: limits?.saveBytesMax ?? DEFAULT_SAVES.bytesMax,
  };
}

/** A session that ends before its first autosave only reads its save, so the name must tell. */
export const USUAL_FOLDERS = ['saves', 'save', 'savegames'];
const USUAL_NAME = new RegExp(`(^|/)(${USUAL_FOLDERS.join('|')})(/|$)|\\.(sav|save)$`, 'i');
const SYSTEM_PATH = /^\/(usr|lib\w*|s?bin|etc|run|nix|snap|var\/(cache|run))(\/|$)/;
const PROGRAM_NAME = /\.(so(\.[\d.]+)?|dll|dylib|exe|node|jar|class|[cm]?[jt]s|pyc?|pth|rb|pl|sh|bat|cmd|ps1|rs)$/i;
/** Tools take commands from these. */
const TOOL_PATH = /[/\\](\.git|\.config[/\\]git|\.cargo|\.rustup|\.ssh|node_modules|(GNU)?makefile|justfile)([/\\]|$)/i;

/** Nothing in a tape is ever run. */
export function isProgramText(bytes: Buffer): boolean {
  return ['\x7fELF', '#!'].some((start) => bytes.toString('latin1', 0, start.length) === start);
}

export const hasProgramName = (path: string): boolean => PROGRAM_NAME.test(path);

export async function looksLikeProgram(path: string): Promise<boolean> {
  if (hasProgramName(path)) return true;
  return isFile(path) && buffer(createReadStream(path, { end: 3 })).then(isProgramText, () => false);
}

/** The same for two files or folders side by side whose names differ only in their numbers, as slots do. */
export const seriesOf = (path: string): string => join(dirname(path), basename(path).replace(/\d+/g, '0'));

/** By checkout and commit: each tracked file, and each folder that has one. */
const trackedPaths = new Map<string, Promise<Set<string>>>();

async function trackedIn(top: string): Promise<Set<string>> {
  const paths = new Set([top]);
  for (const name of await gitFiles(top).catch(() => []))
    for (let path = join(top, name); !paths.has(path); path = dirname(path)) paths.add(path);
  return paths;
}

/** The paths that its methods take have no links. */
export class SaveRules {
  readonly #build: ProcessBuild;
  readonly #roots: string[];
  readonly #named: string[];
  readonly #saveFolders: string[];
  readonly #own: string;

  constructor(build: ProcessBuild, roots: Roots, { named }: SaveSettings) {
    this.#build = build;
    this.#roots = Object.values(roots).map((root) => realPathOf(root));
    this.#own = checkoutOf(roots['.'] as string) ?? (roots['.'] as string);
    // A game that is installed in a data folder has its content there too.
    const data = DATA_ROOTS.map((root) => realPathOf(roots[root] as string)).filter(
      (root) => !isInside(root, this.#own),
    );
    this.#named = named.map((path) => realPathOf(path));
    this.#saveFolders = [...this.#named, ...data];
  }

  /** A checkout can be in one of the system's folders, as in a container. */
  isSystemPath(path: string): boolean {
    return SYSTEM_PATH.test(path) && (this.#own === '/' || !isInside(this.#own, path));
  }

  /** The config names this very file. */
  isNamed(path: string): boolean {
    return this.#named.includes(path);
  }

  /** Its name, or the config, says so. A data folder can also have logs and caches. */
  isCalledSave(path: string, name: string): boolean {
    return USUAL_NAME.test(name) || this.#named.some((folder) => isInside(folder, path));
  }

  /** It is a save by where it is, whether or not the server writes there. */
  isInSavePlace(path: string, name: string): boolean {
    return USUAL_NAME.test(name) || this.#saveFolders.some((folder) => isInside(folder, path));
  }

  /** No tape may replace these. */
  async isNeverSave(path: string): Promise<boolean> {
    return basename(path).startsWith('.') || this.isNeverHidden(path);
  }

  /** A dotfile that the recorded server made may be hidden, since it is often a lock that live play now holds. */
  async isNeverHidden(path: string): Promise<boolean> {
    const isCode = TOOL_PATH.test(path) || (await looksLikeProgram(path));
    return this.holdsRoot(path) || isCode || this.isSystemPath(path) || (await this.isTracked(path));
  }

  /** It is the working folder, the home folder or a data folder, or is above one. */
  holdsRoot(path: string): boolean {
    return this.#roots.some((root) => isInside(path, root));
  }

  /** It has a file that git neither tracks nor ignores, as content has before its first commit. */
  async hasNewFile(folder: string): Promise<boolean> {
    if (checkoutOf(folder) === undefined) return false;
    return (await gitFiles(folder, '--others', '--exclude-standard').catch(() => [])).length > 0;
  }

  /** For a folder: it has a tracked file. */
  async isTracked(path: string): Promise<boolean> {
    const top = checkoutOf(path);
    if (top === undefined) return false;
    const key = `${top} ${this.#build.origin.gitCommit}`;
    const paths = trackedPaths.get(key) ?? trackedIn(top);
    trackedPaths.set(key, paths);
    return (await paths).has(path);
  }
}
