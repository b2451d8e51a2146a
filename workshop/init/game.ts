import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { posix } from 'node:path';
import { SrTapeError } from '../../base/error.ts';

/** What `init` finds in a game's checkout. Paths count from its top, and use `/`. */
export interface Game {
  crate: string;
  content: string | undefined;
  tapes: string;
  makefile: string | undefined;
  /** The targets that the Makefile has already. */
  targets: Set<string>;
  hasPerfTest: boolean;
}

const SEARCH_DEPTH = 3;

function foldersUnder(folder: string, depth: number): string[] {
  const inner = depth === 0 ? [] : readdirSync(folder, { withFileTypes: true });
  const searched = inner.filter((entry) => entry.isDirectory() && !/^(\..*|target|node_modules)$/.test(entry.name));
  return [folder, ...searched.flatMap(({ name }) => foldersUnder(posix.join(folder, name), depth - 1))];
}

/** Looks around the working directory. */
export function surveyGame(crateFolder: string | undefined): Game {
  const folders = foldersUnder('.', SEARCH_DEPTH);
  const crate =
    crateFolder === undefined
      ? findCrate(folders)
      : posix.normalize(crateFolder.replaceAll('\\', '/')).replace(/\/$/, '');
  if (!existsSync(`${crate}/Cargo.toml`)) throw new SrTapeError('no-crate', `There is no Cargo.toml in ${crate}.`);
  const makefile = ['GNUmakefile', 'makefile', 'Makefile'].find((name) => readdirSync('.').includes(name));
  const rules = makefile ? readFileSync(makefile, 'utf8').matchAll(/^([\w -]+):(?!=)/gm) : [];
  const hasTapes = (folder: string): boolean => readdirSync(folder).some((name) => name.endsWith('.srtape'));
  return {
    crate,
    makefile,
    targets: new Set(Array.from(rules, ([, names = '']) => names.split(' ')).flat()),
    content: ['content', `${crate}/content`].find(existsSync),
    tapes: folders.find(hasTapes) ?? 'tests/tapes',
    hasPerfTest: existsSync(`${crate}/tests/gauntlet_perf.rs`),
  };
}

function findCrate(folders: string[]): string {
  const programs = folders.filter(
    (folder) =>
      existsSync(`${folder}/Cargo.toml`) && ['main.rs', 'bin'].some((name) => existsSync(`${folder}/src/${name}`)),
  );
  const nameOf = (folder: string): string =>
    /^name\s*=.*/m.exec(readFileSync(`${folder}/Cargo.toml`, 'utf8'))?.[0] ?? '';
  const servers = programs.filter((folder) => /server/.test(posix.basename(folder) + nameOf(folder)));
  const [only, ...others] = servers.length > 0 ? servers : programs;
  if (only && others.length === 0) return only;
  const problem = only ? `The server could be ${[only, ...others].join(' or ')}` : 'There is no Rust program here';
  throw new SrTapeError(
    'no-crate',
    `${problem}. Run this at the top of the game's checkout, or name the crate with --crate.`,
  );
}
