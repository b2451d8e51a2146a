import { existsSync } from 'node:fs';
import { readdir, readFile } from 'node:fs/promises';
import { basename, dirname, join, relative, resolve } from 'node:path';
import { SrTapeError } from '../../base/error.ts';
import { SeenFiles } from '../../base/seen-files.ts';
import { git, gitFiles } from '../../builds/git.ts';
import type { Project } from '../../config/project.ts';
import { hasEncodedInputs } from '../../store/script.ts';
import type { Direction } from '../../wire/profile.ts';
import { boundaryFiles } from './boundaries.ts';
import { checkFolder, checkGenerator, type FixtureProblem } from './check.ts';
import type { CoverageGroup } from './coverage.ts';
import { writeFiles } from './files.ts';
import { Harvest } from './harvest.ts';
import { DEFAULT_RUST_TYPE, MANIFEST_NAME, type Manifest, RUST_TYPE, readManifest } from './manifest.ts';
import { RUST_TEST_NAME } from './rust-test.ts';

export interface FixtureOptions {
  out: string;
  direction?: Direction;
  rustType?: string;
}

export interface Harvested {
  out: string;
  direction: Direction;
  fixtures: number;
  rejected: number;
  /** The names of the new fixtures. */
  added: string[];
  coverage: CoverageGroup[];
}

/** The folder's manifest, if it holds fixtures of this `kind`, and the Rust type to use now. */
async function inspectFolder(
  { config }: Project,
  { out, rustType: given }: FixtureOptions,
  kind: Direction | 'boundaries',
): Promise<[Manifest | undefined, string]> {
  const old = await readManifest(out);
  const oldKind = old?.kind === 'harvest' ? old.direction : old?.kind;
  const problem = old
    ? oldKind !== kind && `holds ${oldKind} fixtures`
    : existsSync(join(out, RUST_TEST_NAME)) && `has a ${RUST_TEST_NAME} of its own`;
  if (problem) throw new SrTapeError('folder-in-use', `${out} ${problem}. Choose another --out.`);
  const rustType = given ?? config.fixtures?.rustType ?? old?.rustType ?? DEFAULT_RUST_TYPE;
  if (RUST_TYPE.test(rustType)) return [old, rustType];
  throw new SrTapeError('bad-flag', `"${rustType}" is not the path of a Rust type, such as Vec<game::PlayerInput>.`);
}

export async function harvestFixtures(
  project: Project,
  references: string[],
  options: FixtureOptions,
): Promise<Harvested> {
  const { store, profile, reporter } = project;
  const { out, direction = 'client' } = options;
  const seen = await SeenFiles.of([join(out, MANIFEST_NAME)]);
  const [manifest, rustType] = await inspectFolder(project, options, direction);
  const old = manifest?.kind === 'harvest' ? manifest : undefined;
  const harvest = new Harvest(
    { generator: 'sr-tape', kind: 'harvest', rustType, direction, sources: old?.sources ?? [] },
    profile,
  );
  const lost = await harvest.adopt(out, old?.fixtures ?? []);
  const known = new Set(harvest.entries.map(({ name }) => name));
  for (const reference of references) {
    await using tape = await store.open(reference);
    const [countBefore, { id }, { sources }] = [harvest.entries.length, tape.header, harvest.recipe];
    const file = tape.label === id ? undefined : relative(out, tape.label).replaceAll('\\', '/');
    const source = sources.find((known) => known.tape === id) ?? sources.find((known) => file && known.file === file);
    if (direction === 'client' && hasEncodedInputs(tape))
      reporter.warn(`sr-tape encoded inputs of ${reference} itself, so they do not show what the client sends.`);
    await harvest.gather(tape, reporter, source?.tape ?? id);
    if (source) source.file = file ?? source.file;
    else if (harvest.entries.length > countBefore) sources.push({ tape: id, file });
  }
  const { entries } = harvest;
  if (entries.length === 0)
    throw new SrTapeError('no-fixtures', `There is no ${direction} frame in ${references.join(', ')}.`);
  for (const { name } of lost.filter((entry) => !entries.some(({ sha256 }) => sha256 === entry.sha256))) {
    reporter.warn(`${join(out, name)}.msgpack was gone or changed, and is left out of the manifest.`);
  }
  await seen.refuseIfChanged(join(out, MANIFEST_NAME));
  await writeFiles(out, harvest.files());
  const added = entries.flatMap(({ name }) => (known.has(name) ? [] : [name]));
  const rejected = entries.filter(({ rejection }) => rejection).length;
  return { out, direction, fixtures: entries.length, rejected, added, coverage: harvest.coverage() };
}

export async function writeBoundaries(
  project: Project,
  options: FixtureOptions,
): Promise<{ out: string; fixtures: number }> {
  const files = boundaryFiles((await inspectFolder(project, options, 'boundaries'))[1]);
  await writeFiles(options.out, files);
  return { out: options.out, fixtures: [...files.keys()].filter((name) => name.endsWith('.msgpack')).length };
}

export interface FixturesChecked {
  ok: boolean;
  folders: string[];
  problems: FixtureProblem[];
}

const RESTORE_MANIFEST = 'restore it with git, or harvest again';

/** Without `given` folders, it checks every folder of ours in the project, and runs the configured generators. */
export async function checkFixtures(
  project: Project,
  given: string[],
  { update = false, ifAny = false }: { update?: boolean; ifAny?: boolean },
): Promise<FixturesChecked> {
  const { config, base, reporter } = project;
  const fromBase = (path: string): string => relative('.', resolve(base, path)) || '.';
  const folders = given.length > 0 ? [...given] : (await findFolders(base)).map(fromBase);
  const generators = given.length > 0 ? [] : (config.fixtures?.generators ?? []);
  if (folders.length + generators.length === 0 && !ifAny) {
    throw new SrTapeError(
      'no-fixtures',
      'There are no fixtures to check. Make some with "sr-tape fixtures harvest", or set fixtures.generators.',
    );
  }
  const problems: FixtureProblem[] = [];
  for (const folder of folders) {
    const manifest = await readManifest(folder);
    if (manifest) problems.push(...(await checkFolder(folder, manifest, { ...project, update })));
    else problems.push({ file: join(folder, MANIFEST_NAME), problem: 'missing', mend: RESTORE_MANIFEST });
  }
  for (const { command, dir } of generators) {
    const found = await checkGenerator(command, base, fromBase(dir), reporter);
    folders.push(fromBase(dir));
    if (!update) problems.push(...found);
  }
  return { ok: problems.length === 0, folders, problems };
}

/** The ids of the tapes that the project's fixtures came from. */
export async function tapesOfFixtures({ base }: Project): Promise<string[]> {
  const manifests = await Promise.all((await findFolders(base)).map((folder) => readManifest(join(base, folder))));
  return manifests.flatMap((manifest) =>
    manifest?.kind === 'harvest' ? manifest.sources.map(({ tape }) => tape) : [],
  );
}

/** A folder is ours if its manifest says so, or said so before it was deleted. */
async function findFolders(base: string): Promise<string[]> {
  const inGit = gitFiles(base, '--cached', '--others', '--exclude-standard', `*${MANIFEST_NAME}`);
  const paths = await inGit.catch(() => walk(base, '.'));
  const folders: string[] = [];
  for (const path of new Set(paths.filter((name) => basename(name) === MANIFEST_NAME))) {
    const text = await readFile(join(base, path), 'utf8').catch(() => git(base, 'show', `:./${path}`).catch(() => ''));
    if (/"generator":\s*"sr-tape"/.test(text)) folders.push(dirname(path));
  }
  return folders.sort();
}

async function walk(base: string, folder: string): Promise<string[]> {
  const entries = await readdir(join(base, folder), { withFileTypes: true }).catch(() => []);
  const paths = entries.map((entry) => {
    const isSearched = entry.isDirectory() && !/^(\..*|node_modules|target)$/.test(entry.name);
    return isSearched ? walk(base, join(folder, entry.name)) : [join(folder, entry.name)];
  });
  return (await Promise.all(paths)).flat();
}
