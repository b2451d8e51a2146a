import { existsSync } from 'node:fs';
import { readdir, readFile, rm, stat } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { stateOf } from '../../base/output.ts';
import type { Reporter } from '../../base/reporter.ts';
import { SeenFiles } from '../../base/seen-files.ts';
import { runCommandLine } from '../../builds/command-line.ts';
import { git } from '../../builds/git.ts';
import { hasEncodedInputs } from '../../store/script.ts';
import type { Store } from '../../store/store.ts';
import type { Tape } from '../../store/tape.ts';
import { encodeBatch, readBatch } from '../../wire/jsonl.ts';
import type { Profile } from '../../wire/profile.ts';
import { boundaryFiles } from './boundaries.ts';
import { type Files, writeFiles } from './files.ts';
import { Harvest } from './harvest.ts';
import { MANIFEST_NAME, type Manifest, type ManifestEntry } from './manifest.ts';

export interface FixtureProblem {
  file: string;
  /** `irreplaceable` is a real client's frame that its tape has lost. */
  problem: 'stale' | 'missing' | 'orphaned' | 'untracked' | 'irreplaceable';
  mend: string;
}

export interface CheckSetup {
  store: Store;
  profile: Profile;
  reporter: Reporter;
  /** Mends what it can, in place of reporting it. */
  update: boolean;
}

const UPDATE = 'sr-tape fixtures check --update';

/** Makes a folder of ours again in memory, and compares. */
export async function checkFolder(folder: string, manifest: Manifest, setup: CheckSetup): Promise<FixtureProblem[]> {
  const seen = await SeenFiles.of([join(folder, MANIFEST_NAME)]);
  const { files, problems } = await regenerate(folder, manifest, setup);
  // Without those bytes, the rest cannot be made as it should be.
  if (problems.length > 0) return problems;
  const isOrphan = (name: string): boolean => /\.(msgpack|json)$/.test(name) && !files.has(name);
  const orphans = (await filesIn(folder)).filter(isOrphan).map((name) => join(folder, name));
  if (setup.update) {
    await seen.refuseIfChanged(join(folder, MANIFEST_NAME));
    for (const name of await writeFiles(folder, files)) setup.reporter.warn(`Wrote ${join(folder, name)}`);
    for (const file of orphans) {
      await rm(file);
      setup.reporter.warn(`Removed ${file}`);
    }
    return [];
  }
  for (const [name, content] of files) {
    const problem = await stateOf(join(folder, name), content);
    if (problem !== 'current') problems.push({ file: join(folder, name), problem, mend: UPDATE });
  }
  for (const file of orphans) problems.push({ file, problem: 'orphaned', mend: UPDATE });
  const isReported = (file: string): boolean => problems.some((known) => known.file === file);
  const inGit = await gitProblems(folder, (name) => files.has(name)).catch(() => []);
  return [...problems, ...inGit.filter(({ file }) => !isReported(file))];
}

async function regenerate(
  folder: string,
  manifest: Manifest,
  { store, profile, reporter }: CheckSetup,
): Promise<{ files: Files; problems: FixtureProblem[] }> {
  if (manifest.kind === 'boundaries') return { files: boundaryFiles(manifest.rustType), problems: [] };
  const harvest = new Harvest(manifest, profile);
  const fileOf = ({ name }: ManifestEntry): string => join(folder, `${name}.msgpack`);
  const problems: FixtureProblem[] = [];
  const references = new Map<string, string>();
  for (const { tape, file } of manifest.sources) {
    if (file !== undefined && existsSync(resolve(folder, file))) references.set(tape, join(folder, file));
    else if (await store.has(tape)) references.set(tape, tape);
  }
  if (references.size < manifest.sources.length) {
    reporter.warn(
      `${folder}: a tape that it came from is not here, so its frames are checked against the manifest alone.`,
    );
    for (const file of (await harvest.adopt(folder, manifest.fixtures)).map(fileOf))
      problems.push({ file, problem: existsSync(file) ? 'stale' : 'missing', mend: `git checkout -- ${file}` });
    return { files: harvest.files(), problems };
  }
  const remade = new Set<string>();
  for (const [source, reference] of references) {
    await using tape = await store.open(reference);
    await harvest.gather(tape, reporter, source);
    if (manifest.direction === 'client' && (await isOurEncoding(tape, profile))) remade.add(source);
  }
  const kept = new Set(harvest.entries.map(({ sha256 }) => sha256));
  for (const entry of manifest.fixtures.filter(({ tape, sha256 }) => remade.has(tape) && !kept.has(sha256))) {
    const payload = await readFile(fileOf(entry)).catch(() => undefined);
    if (payload && hasOurForm(payload, profile)) continue;
    const mend = `${references.get(entry.tape)} now has sr-tape's bytes for this frame, and not the client's. Restore that tape, record it again with the client, or take it out of the manifest's sources`;
    problems.push({ file: fileOf(entry), problem: 'irreplaceable', mend });
  }
  return { files: harvest.files(), problems };
}

function hasOurForm(payload: Buffer, profile: Profile): boolean {
  return encodeBatch(readBatch(payload, profile).inputs, profile).equals(payload);
}

/** A recording of our own test client does not say so, but none of its frames could be another encoder's. */
async function isOurEncoding(tape: Tape, profile: Profile): Promise<boolean> {
  if (hasEncodedInputs(tape)) return true;
  for await (const { kind, data } of tape.events()) if (kind === 'input' && !hasOurForm(data, profile)) return false;
  return true;
}

/** Runs another program's generator, which writes in place, and asks git what it changed. */
export async function checkGenerator(
  command: string,
  cwd: string,
  folder: string,
  reporter: Reporter,
): Promise<FixtureProblem[]> {
  const writtenAt = async (): Promise<Map<string, number>> => {
    const names = (await filesIn(folder)).filter((name) => name.endsWith('.msgpack'));
    return new Map(
      await Promise.all(names.map(async (name) => [name, (await stat(join(folder, name))).ctimeMs] as const)),
    );
  };
  const before = await writtenAt();
  reporter.progress(`Running ${command}`);
  await runCommandLine(command, {
    cwd,
    env: process.env,
    failure: 'The fixtures cannot be made',
    signal: reporter.signal,
  });
  if (!existsSync(folder))
    return [{ file: folder, problem: 'missing', mend: `make "${command}" write it, or correct fixtures.generators` }];
  const after = await writtenAt();
  const untouched = [...after.keys()].filter((name) => after.get(name) === before.get(name));
  // If most files are untouched, the generator skips current ones, and orphans cannot be told.
  const orphans = untouched.length * 2 < after.size ? untouched.map((name) => join(folder, name)) : [];
  const inGit = await gitProblems(folder);
  return [
    ...inGit.filter(({ file }) => !orphans.includes(file)),
    ...orphans.map((file): FixtureProblem => ({ file, problem: 'orphaned', mend: `git rm ${file}` })),
  ];
}

/** With `isOurs`, an ignored file counts as untracked too: it would be missing from every other checkout. */
async function gitProblems(folder: string, isOurs?: (name: string) => boolean): Promise<FixtureProblem[]> {
  const list = async (...args: string[]): Promise<string[]> =>
    (await git(folder, ...args, '-z')).split('\0').filter((name) => name !== '' && (isOurs?.(name) ?? true));
  const untracked = await list('ls-files', '--others', ...(isOurs ? [] : ['--exclude-standard']));
  const changed = await list('diff', '--name-only', '--relative');
  return [...changed, ...untracked].map((name) => {
    const file = join(folder, name);
    const problem = untracked.includes(name) ? 'untracked' : existsSync(file) ? 'stale' : 'missing';
    return { file, problem, mend: `git add ${folder}, and commit` };
  });
}

async function filesIn(folder: string): Promise<string[]> {
  const names = await readdir(folder, { recursive: true }).catch(() => []);
  return names.map((name) => name.replaceAll('\\', '/')).sort();
}
