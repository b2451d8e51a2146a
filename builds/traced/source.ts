// The source that a binary was built from. A traced build of any other would give a verdict on another program.

import { execFile } from 'node:child_process';
import { existsSync, statSync } from 'node:fs';
import { readdir, readFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { dirname, join, relative } from 'node:path';
import { promisify } from 'node:util';
import { messageOf, SrTapeError } from '../../base/error.ts';
import { isFile, isInside, pathsDownTo, realPathOf } from '../../base/paths.ts';
import { type Binary, sha256Of } from '../binary.ts';
import {
  type CargoProgram,
  cargoProgramOf,
  type Fingerprint,
  fingerprintOf,
  selectionWords,
  sourcesOf,
} from '../cargo.ts';
import { isNewer } from '../sites.ts';

export interface GameSource extends CargoProgram {
  /** The packages that are on this machine, and not from a registry. */
  packages: string[];
  /** The version of its `bevy_ecs`. */
  bevy: string | undefined;
  /** All that went into it from the user's folders, as real paths. */
  files: string[];
  /** What its own build had, as far as cargo has noted that. */
  env: NodeJS.ProcessEnv;
  fingerprint: Fingerprint | undefined;
  /** What cargo would go by now, which the binary may not have had. */
  settings: string[];
}

export const CANNOT_TRACE = 'cannot-trace';

/** `why` ends a sentence that says what cannot be had. */
export const cannotTrace = (why: string): SrTapeError => new SrTapeError(CANNOT_TRACE, why);

/** `folders` may hold its crate. */
export async function sourceOf(binary: Binary, folders: string[]): Promise<GameSource> {
  const listed = await sourcesOf(binary.path);
  const hints = [...listed.slice(0, 1), ...folders.flatMap((folder) => [join(folder, 'server'), folder])];
  const program = await cargoProgramOf(binary.path, hints);
  const advice = 'Name a git revision, or the binary that cargo built in its checkout.';
  if (!program) throw cannotTrace(`its Rust source was not found, or cargo is not installed. ${advice}`);
  const made = listed.length > 0 ? binary.path : join(program.targetFolder, program.output);
  const sources = await sourcesOf(made);
  const isOfProgram = sources.some((file) => isInside(realPathOf(program.root), realPathOf(file)));
  if (!isOfProgram || !existsSync(made) || (await sha256Of(made)) !== binary.sha256)
    throw cannotTrace(`it is not what cargo last built in ${program.root}, so its source is unknown. ${advice}`);
  const changed = sources.find((file) => !existsSync(file) || isNewer(file, made));
  if (changed) throw cannotTrace(`${relative(program.root, changed)} has changed since it was built. Build it again.`);
  const fingerprint = await fingerprintOf(made, program.name);
  const { features, rustflags } = fingerprint ?? {};
  const { packages, bevy } = await dependenciesOf({ ...program, features });
  const crates = [...new Set([...program.crates, ...packages.map((own) => own.replaceAll('-', '_'))])];
  const isGenerated = (file: string): boolean => isInside(realPathOf(dirname(made)), file);
  const files = [...new Set(sources.map((file) => realPathOf(file)))]
    .filter((file) => isFile(file) && !isGenerated(file))
    .sort();
  const env = {
    ...(await variablesOf(made, crates)),
    ...(rustflags && { CARGO_ENCODED_RUSTFLAGS: rustflags.join('\x1f') }),
  };
  return { ...program, features, crates, packages, bevy, env, files, fingerprint, settings: await settingsOf(program) };
}

async function settingsOf({ root, crate }: CargoProgram): Promise<string[]> {
  const homes = [
    ...pathsDownTo(crate).map((folder) => join(folder, '.cargo')),
    process.env.CARGO_HOME ?? join(homedir(), '.cargo'),
  ];
  const files = [
    join(root, 'Cargo.toml'),
    ...homes.flatMap((home) => [join(home, 'config'), join(home, 'config.toml')]),
  ];
  const variables = Object.entries(process.env).filter(([name]) => name.startsWith('CARGO_PROFILE_'));
  return [
    ...(await Promise.all(files.filter(isFile).map((file) => readFile(file, 'utf8')))),
    ...variables.map(String).sort(),
  ];
}

async function dependenciesOf(program: CargoProgram): Promise<Pick<GameSource, 'packages' | 'bevy'>> {
  const words = [
    'tree',
    '--locked',
    '--color',
    'never',
    '--prefix',
    'none',
    '--edges',
    'normal,build',
    ...selectionWords(program),
  ];
  const { stdout } = await promisify(execFile)('cargo', words, { cwd: program.crate, maxBuffer: 2 ** 28 }).catch(
    (error: unknown) => {
      throw cannotTrace(`cargo cannot list its dependencies: ${messageOf(error).trim()}`);
    },
  );
  const bevy = /^bevy_ecs v(\S+)/m.exec(stdout)?.[1];
  const local = stdout.matchAll(/^(?!bevy_ecs )(\S+) v\S+ (?:\(proc-macro\) )?\(\//gm);
  return { bevy, packages: [...new Set(Array.from(local, ([, own = '']) => own))] };
}

/** rustc notes each variable that `env!` or `option_env!` has read. */
async function variablesOf(binary: string, crates: string[]): Promise<NodeJS.ProcessEnv> {
  const deps = join(dirname(binary), 'deps');
  const madeAt = (file: string): number => statSync(file).mtimeMs;
  const files = (await readdir(deps).catch(() => []))
    .filter((file) => crates.includes(file.replace(/-\w{16}\.d$/, '')))
    .map((file) => join(deps, file))
    .filter((file) => madeAt(file) <= madeAt(binary))
    .sort((left, right) => madeAt(left) - madeAt(right));
  const text = (await Promise.all(files.map((file) => readFile(file, 'utf8')))).join('\n');
  const noted = text.matchAll(/^# env-dep:(?!CARGO|CLIPPY|OUT_DIR)(\w+)(?:=(.*))?$/gm);
  const unescaped = (value: string): string =>
    value.replace(/\\(.)/g, (_, letter) => ({ n: '\n', r: '\r' })[letter as 'n'] ?? letter);
  return Object.fromEntries(Array.from(noted, ([, variable, value]) => [variable, value && unescaped(value)]));
}
