// A traced build: the same source and settings, with DWARF, with hooks in bevy_ecs, and perhaps with points in the source.

import { hash } from 'node:crypto';
import { existsSync, statSync } from 'node:fs';
import { mkdir, readdir, rm, utimes } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import writeFileAtomic from 'write-file-atomic';
import { codeOf, messageOf } from '../../base/error.ts';
import type { Reporter } from '../../base/reporter.ts';
import { shellLine, shellWord } from '../../base/shell.ts';
import type { Binary } from '../binary.ts';
import { cargoBuildWords } from '../cargo.ts';
import { BUILD_FAILED, runCommandLine } from '../command-line.ts';
import { prepareLibrary } from '../compile.ts';
import { NATIVE, tracedCache } from './cache.ts';
import { cannotTrace, type GameSource } from './source.ts';

export interface TraceRequest {
  binary: Binary;
  source: GameSource;
  /** The line that writes a value can be told only without optimisation. */
  isUnoptimised: boolean;
  /** By path: the text to compile in place of a source file's own. */
  copies?: Map<string, string>;
}

export interface TracedBuild {
  /** In a folder of its own, in which more about it can be kept. */
  program: string;
  /** The user's settings optimise the game's own crates. */
  isOptimised: boolean;
  /** The paths whose copies went into it. */
  copied: Set<string>;
  /** By cargo's own records, it was built just as the user's binary was. */
  isAlike: boolean;
}

const PROGRAMS_KEPT = 16;

const copiesOf = (program: string): string => `${program}.sources`;

/** It is made once for each binary and settings, and kept in the cache. */
export async function tracedBuild(request: TraceRequest, reporter: Reporter): Promise<TracedBuild> {
  const { binary, source, isUnoptimised, copies = new Map() } = request;
  const programs = await tracedCache('programs');
  const id = hash('sha256', JSON.stringify([binary.sha256, source.root, source.settings, isUnoptimised, ...copies]));
  const program = join(programs, id.slice(0, 16), source.name);
  if (!existsSync(program)) {
    await mkdir(dirname(program), { recursive: true });
    await dropOldest(programs);
    await build(request, program, reporter).catch((error: unknown) => {
      throw codeOf(error) === BUILD_FAILED ? cannotTrace(messageOf(error)) : error;
    });
  }
  await utimes(dirname(program), new Date(), new Date());
  const copied = new Set([...copies.keys()].filter((file) => existsSync(`${copiesOf(program)}${file}.read`)));
  return { program, isOptimised: existsSync(`${program}.optimised`), copied, isAlike: existsSync(`${program}.alike`) };
}

/** Gives the variables with which native/traced/sources.c finds them. */
async function writeCopies(copies: Map<string, string>, folder: string): Promise<NodeJS.ProcessEnv> {
  const reader = await prepareLibrary('source reader');
  if ('missing' in reader) throw cannotTrace(`${reader.missing}.`);
  for (const [file, text] of copies) {
    await mkdir(dirname(folder + file), { recursive: true });
    await writeFileAtomic(`${folder}${file}.copy`, text, { fsync: false });
  }
  return { SR_TAPE_SOURCES: folder, SR_TAPE_SOURCE_READER: reader.path };
}

async function dropOldest(programs: string): Promise<void> {
  const usedAt = (folder: string): number => statSync(folder, { throwIfNoEntry: false })?.mtimeMs ?? 0;
  const folders = (await readdir(programs)).map((name) => join(programs, name));
  for (const folder of folders.sort((left, right) => usedAt(right) - usedAt(left)).slice(PROGRAMS_KEPT))
    await rm(folder, { recursive: true, force: true });
}

/** Cargo does not know what the wrapper of rustc adds, so a copy with the user's settings gets the user's fingerprint. */
function likenessTest({ fingerprint }: GameSource, made: string): string {
  if (!fingerprint) return 'false';
  const [unit, hashFile] = [join(dirname(made), fingerprint.unit), join(dirname(made), fingerprint.hashFile)];
  return `{ ${shellLine(['test', made, '-ef', unit])} && ${shellLine(['grep', '-qsxF', fingerprint.hash, hashFile])}; }`;
}

/**
 * All checkouts share one target folder, so that Bevy is compiled once. Cargo would take one checkout's crates for
 * another's, so they are cleaned when the checkout changes.
 */
async function build(
  { source, isUnoptimised, copies }: TraceRequest,
  out: string,
  { warn, signal }: Reporter,
): Promise<void> {
  const target = await tracedCache('target');
  const profile = join(target, `${source.triple ?? 'host'}-${source.profile}`);
  const [stamp, optimised, checkout] = [
    `${profile}.checkout`,
    `${profile}.optimised`,
    // Cargo does not know of the copies either.
    hash('sha256', `${source.root} ${isUnoptimised} ${copies ? out : ''}`),
  ];
  const first = existsSync(stamp) ? '' : ' The first one takes as long as a clean build.';
  warn(
    `Building a traced copy of ${source.name} in sr-tape's cache, to ${copies ? 'see inside it' : 'read its world'}.${first}`,
  );
  const clean = [
    'cargo',
    'clean',
    '--quiet',
    '--locked',
    '--profile',
    source.profile,
    ...(source.triple ? ['--target', source.triple] : []),
  ];
  const script = [
    'set -e',
    `[ ! -e ${shellWord(out)} ] || exit 0`,
    `if ! grep -qsx ${checkout} ${shellWord(stamp)}; then`,
    shellLine(['rm', '-f', stamp, optimised]),
    shellLine([...clean, ...source.packages.flatMap((name) => ['--package', name])]),
    `echo ${checkout} >${shellWord(stamp)}`,
    'fi',
    // With --locked, cargo does not write the user's lock file.
    shellLine([...cargoBuildWords(source), '--locked', '--config', `profile.${source.profile}.lto=false`]),
    `[ ! -e ${shellWord(optimised)} ] || touch ${shellWord(`${out}.optimised`)}`,
    `! ${likenessTest(source, join(target, source.output))} || touch ${shellWord(`${out}.alike`)}`,
    shellLine(['cp', join(target, source.output), `${out}.part`]),
    shellLine(['mv', `${out}.part`, out]),
  ];
  const scriptFile = `${out}.sh`;
  await writeFileAtomic(scriptFile, script.join('\n'));
  const env = {
    ...process.env,
    ...source.env,
    CARGO_TARGET_DIR: target,
    CARGO_BUILD_BUILD_DIR: target,
    RUSTC_WRAPPER: join(NATIVE, 'traced', 'rustc.sh'),
    ...(copies ? await writeCopies(copies, copiesOf(out)) : { SR_TAPE_SOURCES: '' }),
    SR_TAPE_UNOPTIMISED: isUnoptimised ? '1' : '',
    SR_TAPE_IF_OPTIMISED: optimised,
  };
  const line = shellLine(['flock', '--close', join(target, 'lock'), 'sh', scriptFile]);
  await runCommandLine(line, { cwd: source.crate, env, signal, failure: 'its traced build failed' });
}
