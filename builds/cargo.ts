import { execFile } from 'node:child_process';
import { existsSync, statSync } from 'node:fs';
import { readdir, readFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { isInside, pathsDownTo, realPathOf } from '../base/paths.ts';
import { shellWord } from '../base/shell.ts';
import type { StartNote } from '../store/note.ts';
import type { Binary } from './binary.ts';

/** The part of `cargo metadata` that sr-tape reads. */
export interface CargoLayout {
  workspace_root: string;
  target_directory: string;
  /** From cargo 1.91 on. */
  build_directory?: string;
  packages: {
    manifest_path: string;
    default_run: string | null;
    features: Record<string, string[]>;
    targets: { name: string; kind: string[]; src_path: string }[];
  }[];
}

/** Only cargo knows what its variables and config files come to. Nothing if it cannot say. */
export async function askCargo(crate: string, env: NodeJS.ProcessEnv = {}): Promise<CargoLayout | undefined> {
  const args = ['metadata', '--no-deps', '--offline', '--format-version', '1'];
  const options = { cwd: crate, env: { ...process.env, ...env }, maxBuffer: 2 ** 28 };
  return promisify(execFile)('cargo', args, options)
    .then(({ stdout }): CargoLayout => JSON.parse(stdout))
    .catch(() => undefined);
}

/** The `cargo run` that starts a crate's server, also where the crate has other programs. */
export function cargoRun(crate: string, layout: CargoLayout | undefined): string {
  const own = layout?.packages.filter(({ manifest_path }) => realPathOf(dirname(manifest_path)) === realPathOf(crate));
  const packages = own?.length ? own : (layout?.packages ?? []);
  const programs = packages.flatMap(({ targets }) => targets.filter(({ kind }) => kind.includes('bin')));
  const main = programs.filter(({ src_path }) => /[/\\]src[/\\]main\.rs$/.test(src_path));
  const servers = programs.filter(({ name }) => /server/.test(name));
  const chosen = main.find((program) => servers.includes(program)) ?? (servers.length === 1 ? servers : main)[0];
  const needsName = programs.length > 1 && !own?.[0]?.default_run;
  return `cargo run --quiet${needsName && chosen ? ` --bin ${shellWord(chosen.name)}` : ''}`;
}

/** How cargo makes a program. */
export interface CargoProgram {
  name: string;
  crate: string;
  /** The workspace's folder, and the names of its crates as they stand in symbols. */
  root: string;
  crates: string[];
  profile: string;
  triple: string | undefined;
  /** Unknown for a file that cargo's records do not have. */
  features: string[] | undefined;
  /** Its crate offers any. */
  hasFeatures: boolean;
  targetFolder: string;
  /** Its path in a target folder. */
  output: string;
  /** The workspace has a build script or a procedural macro, which may read what cargo does not know of. */
  runsCodeToBuild: boolean;
}

/** Looks in the crate around a binary, and then in those around `hints`. Those that it was compiled from come first. */
export async function cargoProgramOf(binary: string, hints: string[]): Promise<CargoProgram | undefined> {
  const crateAround = (path: string): string[] =>
    pathsDownTo(path)
      .filter((folder) => existsSync(join(folder, 'Cargo.toml')))
      .slice(-1);
  const [folders, sources] = [[binary, ...hints].flatMap(crateAround), await sourcesOf(binary)];
  // Another checkout may have built into this one's target folder.
  const compiled = folders.filter((folder) => sources.some((file) => isInside(folder, file)));
  for (const folder of new Set([...compiled, ...folders])) {
    const layout = await askCargo(folder);
    const programs = (layout?.packages ?? []).flatMap(({ manifest_path, targets, features }) =>
      targets
        .filter(({ kind }) => kind.includes('bin'))
        .map(({ name }) => ({ name, crate: dirname(manifest_path), hasFeatures: Object.keys(features).length > 0 })),
    );
    const program = programs.find(({ name }) => name === basename(binary)) ?? (programs.length === 1 && programs[0]);
    if (!layout || !program) continue;
    const [profileFolder, above] = isInTargetFolder(binary)
      ? [basename(dirname(binary)), basename(dirname(dirname(binary)))]
      : ['debug'];
    const triple = above?.includes('-linux-') ? above : undefined;
    return {
      ...program,
      root: layout.workspace_root,
      crates: layout.packages.flatMap(({ targets }) => targets.map(({ name }) => name.replaceAll('-', '_'))),
      profile: profileIn(profileFolder),
      triple,
      features: await featuresOf(binary, program.name),
      targetFolder: layout.target_directory,
      output: join(triple ?? '', profileFolder, program.name),
      runsCodeToBuild: layout.packages.some(({ targets }) =>
        targets.some(({ kind }) => kind.includes('custom-build') || kind.includes('proc-macro')),
      ),
    };
  }
  return undefined;
}

export const isInTargetFolder = (binary: string): boolean => existsSync(join(dirname(binary), '.cargo-lock'));
const profileIn = (folder: string): string => (folder === 'debug' ? 'dev' : folder);

const knownFeatures = new Map<string, Promise<string[] | undefined>>();

/** What the target folder says of a binary that is still in it. It does not start cargo. */
export async function settingsOfBinary(binary: Binary | undefined): Promise<Pick<StartNote, 'profile' | 'features'>> {
  if (!binary || !isInTargetFolder(binary.path)) return { profile: null, features: null };
  const { path, sha256 } = binary;
  const features = knownFeatures.get(sha256) ?? featuresOf(path, basename(path));
  knownFeatures.set(sha256, features);
  return { profile: profileIn(basename(dirname(path))), features: (await features) ?? null };
}

async function featuresOf(binary: string, name: string): Promise<string[] | undefined> {
  return (await fingerprintOf(binary, name))?.features;
}

export interface Fingerprint {
  features: string[];
  rustflags?: string[] | undefined;
  /** Of the compiler, the settings and the dependencies. */
  hash: string;
  /** From the binary's folder: the file that it is a link to, and the one that holds the hash. */
  unit: string;
  hashFile: string;
}

/** A binary is a hard link to `deps/<name>-<hash>`, and cargo notes how it made that hash in `.fingerprint`. */
export async function fingerprintOf(binary: string, name: string): Promise<Fingerprint | undefined> {
  const at = (...names: string[]): string => join(dirname(binary), ...names);
  try {
    const { ino } = statSync(binary);
    const unit = (await readdir(at('deps'))).find(
      (file) => !file.includes('.') && statSync(at('deps', file)).ino === ino,
    );
    const folder = (await readdir(at('.fingerprint'))).find((entry) => entry.endsWith(`-${unit?.slice(-16)}`)) ?? '';
    const hashFile = join('.fingerprint', folder, `bin-${name}`);
    const { features, rustflags } = JSON.parse(await readFile(at(`${hashFile}.json`), 'utf8'));
    const hash = await readFile(at(hashFile), 'utf8');
    return { features: JSON.parse(features), rustflags, hash, unit: join('deps', unit ?? ''), hashFile };
  } catch {
    return undefined;
  }
}

/** The files that a binary in a target folder was built from. Cargo lists them beside it, as a rule for make. */
export async function sourcesOf(binary: string): Promise<string[]> {
  const [, ...sources] = (await readFile(`${binary}.d`, 'utf8').catch(() => '')).match(/(?:\\ |\S)+/g) ?? [];
  return sources.map((path) => path.replaceAll('\\ ', ' '));
}

export function cargoBuildWords(program: CargoProgram): string[] {
  return ['cargo', 'build', '--bin', program.name, '--profile', program.profile, ...selectionWords(program)];
}

export function selectionWords({ triple, features }: CargoProgram): string[] {
  return [
    ...(triple ? ['--target', triple] : []),
    ...(features ? ['--no-default-features', `--features=${features.join()}`] : []),
  ];
}
