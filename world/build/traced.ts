// A traced build that shows its world: the same source and settings, with DWARF, and with hooks in bevy_ecs.

import { hash } from 'node:crypto';
import { existsSync, statSync } from 'node:fs';
import { mkdir, readdir, readFile, rm, utimes } from 'node:fs/promises';
import { join } from 'node:path';
import writeFileAtomic from 'write-file-atomic';
import { codeOf, messageOf } from '../../base/error.ts';
import type { Reporter } from '../../base/reporter.ts';
import { shellLine, shellWord } from '../../base/shell.ts';
import type { Binary } from '../../builds/binary.ts';
import { processFolder } from '../../builds/cache.ts';
import { cargoBuildWords } from '../../builds/cargo.ts';
import { BUILD_FAILED, runCommandLine } from '../../builds/command-line.ts';
import { noWorld } from '../missing.ts';
import type { WorldHead } from '../types.ts';
import { NATIVE, worldCache } from './cache.ts';
import { type DwarfTypes, readTypes } from './dwarf.ts';
import { encodePlan } from './plan.ts';
import { planOf } from './planner.ts';
import type { GameSource } from './source.ts';

export interface TracedWorld extends Omit<WorldHead, 'port'> {
  program: string;
  planFile: string;
  /** The user's settings optimise the game's own crates. */
  isOptimised: boolean;
}

export interface TraceRequest {
  /** As the user named the build. */
  name: string;
  binary: Binary;
  source: GameSource;
  /** Lines can be told apart only without optimisation. */
  isUnoptimised: boolean;
}

const PROGRAMS_KEPT = 16;

/** It is made once for each binary, and kept in the cache. */
export async function tracedWorld(request: TraceRequest, reporter: Reporter): Promise<TracedWorld> {
  const { name, binary, source, isUnoptimised } = request;
  const [programs, id] = [
    await worldCache('programs'),
    hash('sha256', `${binary.sha256} ${source.root} ${isUnoptimised}`),
  ];
  const folder = join(programs, id.slice(0, 16));
  const [program, typesFile] = [join(folder, source.name), join(folder, 'types.json')];
  try {
    if (!existsSync(typesFile)) {
      await mkdir(folder, { recursive: true });
      await dropOldest(programs);
      await build(request, program, reporter);
      await writeFileAtomic(typesFile, JSON.stringify(await readTypes(program, reporter.signal)));
    }
  } catch (error) {
    throw codeOf(error) === BUILD_FAILED ? noWorld(name, messageOf(error)) : error;
  }
  await utimes(folder, new Date(), new Date());
  const dwarf: DwarfTypes = JSON.parse(await readFile(typesFile, 'utf8'));
  const [plan, planFile] = [planOf(dwarf, source.crates), join(processFolder(), `${id}.plan`)];
  if (plan.roots.length === 0) throw noWorld(name, 'its own crates have no component or resource.');
  await writeFileAtomic(planFile, encodePlan(plan));
  return {
    program,
    planFile,
    isOptimised: existsSync(`${program}.optimised`),
    types: plan.nodes.map(({ kind, name: own, parts }) => ({ kind, name: own, parts })),
    roots: plan.roots.map((root) => ({ name: root.name, type: root.type })),
  };
}

async function dropOldest(programs: string): Promise<void> {
  const usedAt = (folder: string): number => statSync(folder, { throwIfNoEntry: false })?.mtimeMs ?? 0;
  const folders = (await readdir(programs)).map((name) => join(programs, name));
  for (const folder of folders.sort((left, right) => usedAt(right) - usedAt(left)).slice(PROGRAMS_KEPT))
    await rm(folder, { recursive: true, force: true });
}

/**
 * All checkouts share one target folder, so that Bevy is compiled once. Cargo would take one checkout's crates for
 * another's, so they are cleaned when the checkout changes.
 */
async function build({ source, isUnoptimised }: TraceRequest, out: string, { warn, signal }: Reporter): Promise<void> {
  const target = await worldCache('target');
  const profile = join(target, `${source.triple ?? 'host'}-${source.profile}`);
  const [stamp, optimised, checkout] = [
    `${profile}.checkout`,
    `${profile}.optimised`,
    hash('sha256', `${source.root} ${isUnoptimised}`),
  ];
  const first = existsSync(stamp) ? '' : ' The first one takes as long as a clean build.';
  warn(`Building a traced copy of ${source.name} in sr-tape's cache, to read its world.${first}`);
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
    RUSTC_WRAPPER: join(NATIVE, 'rustc.sh'),
    SR_TAPE_UNOPTIMISED: isUnoptimised ? '1' : '',
    SR_TAPE_IF_OPTIMISED: optimised,
  };
  const line = shellLine(['flock', '--close', join(target, 'lock'), 'sh', scriptFile]);
  await runCommandLine(line, { cwd: source.crate, env, signal, failure: 'its traced build failed' });
}
