import { createHash } from 'node:crypto';
import { createReadStream, statSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { text } from 'node:stream/consumers';
import { type Address, formatAddress } from '../base/address.ts';
import { SrTapeError } from '../base/error.ts';
import { PACKAGE_ROOT } from '../base/package.ts';
import { isFile, realPathOf } from '../base/paths.ts';
import { isCredential, MASK, maskedLine } from '../base/secrets.ts';
import { splitWords } from '../base/shell.ts';
import { type ServerOrigin, unknownOrigin } from '../store/metadata.ts';
import { sha256Of } from './binary.ts';
import { git } from './git.ts';
import { type Command, shellCommand } from './process-tree.ts';

/** An entry under `builds:`. */
export interface BuildSpec {
  /** A file, or a command line. */
  command: string;
  args?: string[];
  cwd?: string;
  env?: Record<string, string>;
  startTimeoutMs?: number;
  /** In place of the default, for a server that need not be compiled first. */
  usualStartMs?: number;
}

/** A server that we can start. */
export interface ProcessBuild {
  kind: 'process';
  origin: ServerOrigin;
  command: Command;
  /** The first file that its command names. */
  program?: string;
  startTimeoutMs: number;
  speaksStepChannel: boolean;
  /** It is a script, whose hash says nothing of the binary. */
  isWrapped: boolean;
  /** The user has chosen its arguments. */
  hasOwnArgs: boolean;
  /** Its command for other arguments, and those that it would really get. */
  withArgs(args: string[]): Pick<Command, 'program' | 'args'> & { given: string[] };
  /** For a git revision, whose binary must not be in any of the user's folders. */
  revision?: { checkout: string; usersFolders: string[] };
}

export type Build = ProcessBuild | { kind: 'running'; origin: ServerOrigin; address: Address };

const START_TIMEOUT_MS = 15_000;
const CARGO_START_TIMEOUT_MS = 600_000;
const DEFAULT_ARGS = ['--test-mode', '--port', '0'];
const CARGO_RUN = /(^|[\s/\\])cargo(\.exe)?\s+(\S+\s+)*?r(un)?(\s|$)/;

/** The files that a program's path can mean, the likeliest first. On Windows it may leave out `.exe`. */
export function spellingsOf(path: string): string[] {
  return process.platform === 'win32' ? [`${path}.exe`, path] : [path];
}

export function isProgram(path: string): boolean {
  return spellingsOf(path).some(isFile);
}

export function runningBuild(address: Address): Build {
  return { kind: 'running', address, origin: unknownOrigin(formatAddress(address)) };
}

export async function gauntletBuild(
  label: string,
  fault: string | undefined,
  spec: Omit<BuildSpec, 'command'>,
): Promise<Build> {
  const main = join(PACKAGE_ROOT, 'dist', 'gauntlet', 'main.js');
  const own = fault === undefined ? [] : ['--fault', fault];
  const args = spec.args ?? DEFAULT_ARGS;
  const startWith = (given: string[]) => ({ program: process.execPath, args: [main, ...own, ...given] });
  const binaryHash = await hashOf([main, join(PACKAGE_ROOT, 'package.json')], {});
  return {
    kind: 'process',
    command: { ...startWith(args), cwd: process.cwd(), env: spec.env ?? {} },
    hasOwnArgs: spec.args !== undefined,
    withArgs: (given) => ({ ...startWith(given), given }),
    startTimeoutMs: spec.startTimeoutMs ?? spec.usualStartMs ?? START_TIMEOUT_MS,
    speaksStepChannel: true,
    isWrapped: false,
    origin: {
      build: maskedLine(label),
      command: ['gauntlet', ...own].join(' '),
      args,
      cwd: null,
      binaryHash,
      gitCommit: null,
    },
  };
}

/** A file is looked for in `base`, and then in the build's own `cwd`. */
export async function processBuild(label: string, spec: BuildSpec, base: string): Promise<ProcessBuild> {
  const cwd = resolve(base, spec.cwd ?? '.');
  if (!statSync(cwd, { throwIfNoEntry: false })?.isDirectory()) {
    throw new SrTapeError('no-such-build', `The working directory of ${label}, ${cwd}, does not exist.`);
  }
  const file = [resolve(base, spec.command), resolve(cwd, spec.command)].flatMap(spellingsOf).find(isFile);
  const words = file ? [file] : splitWords(spec.command);
  const args = spec.args ?? argsNotIn(words, DEFAULT_ARGS);
  const isCargo = !file && CARGO_RUN.test(spec.command);
  const env = spec.env ?? {};
  const startWith = (given: string[]): Pick<Command, 'program' | 'args'> => {
    const separator = isCargo && !words.includes('--') && given[0] !== '--' ? ['--'] : [];
    return file ? fileCommand(file, given) : shellCommand(spec.command.trim(), [...separator, ...given]);
  };
  const withArgs: ProcessBuild['withArgs'] = (wanted) => {
    const given = argsNotIn(words, wanted);
    return { ...startWith(given), given };
  };
  // Cargo may build another binary from the same words, so there is no file to hash.
  const files = isCargo ? [] : words.flatMap((word) => spellingsOf(resolve(cwd, word)).find(isFile) ?? []);
  const [binaryHash, gitCommit] = await Promise.all([
    files.length > 0 ? hashOf(files, env) : null,
    git(files[0] ? dirname(files[0]) : cwd, 'rev-parse', 'HEAD').catch(() => null),
  ]);
  return {
    kind: 'process',
    command: { ...startWith(args), cwd, env },
    program: files[0] && realPathOf(files[0]),
    hasOwnArgs: spec.args !== undefined,
    withArgs,
    startTimeoutMs: spec.startTimeoutMs ?? (isCargo ? CARGO_START_TIMEOUT_MS : (spec.usualStartMs ?? START_TIMEOUT_MS)),
    speaksStepChannel: false,
    isWrapped: (await Promise.all(files.map(isShellScript))).includes(true),
    origin: { build: maskedLine(label), command: file ?? spec.command, args, cwd, binaryHash, gitCommit },
  };
}

/** A flag that the command line has already is left out, with its value, since many parsers refuse one twice. */
function argsNotIn(words: string[], args: string[]): string[] {
  const has = (flag = ''): boolean => flag.startsWith('--') && words.some((word) => word.split('=')[0] === flag);
  return args.filter((arg, index) => !has(arg.startsWith('--') ? arg : args[index - 1]));
}

function fileCommand(file: string, args: string[]): Pick<Command, 'program' | 'args'> {
  if (/\.[cm]?js$/.test(file)) return { program: process.execPath, args: [file, ...args] };
  return /\.(bat|cmd)$/i.test(file) ? shellCommand(`"${file}"`, args) : { program: file, args };
}

async function isShellScript(file: string): Promise<boolean> {
  const head = await text(createReadStream(file, { end: 80 })).catch(() => '');
  return /\.(sh|bat|cmd|ps1)$/i.test(file) || /^#!.*sh\b/.test(head);
}

/** For one file and no variables, this is what sha256sum prints. */
async function hashOf(files: string[], env: Record<string, string>): Promise<string | null> {
  const hash = createHash('sha256');
  try {
    if (files.length === 1 && Object.keys(env).length === 0) return await sha256Of(files[0] as string);
    for (const file of files) for await (const chunk of createReadStream(file)) hash.update(chunk);
  } catch {
    return null;
  }
  // A short secret could be guessed from the hash.
  for (const [name, value] of Object.entries(env)) hash.update(`${name}=${isCredential(name) ? MASK : value}`);
  return hash.digest('hex');
}

/** Each start of it builds it. */
export function isCargoRun({ origin }: Build): boolean {
  return CARGO_RUN.test(origin.command ?? '');
}

const PLAIN_CARGO_RUN = /^cargo run( --quiet| -q| --release| -r| --locked| --bin [\w-]+)*( -- .*)?$/;

/** Cargo has just made its binary, with the variables that a traced build gets too. */
export function isPlainCargoRun(build: Build): boolean {
  return (
    build.kind === 'process' &&
    PLAIN_CARGO_RUN.test(build.origin.command ?? '') &&
    Object.keys(build.command.env).length === 0
  );
}

/** Nothing for a build that was not named as a git revision. */
export function commitOfRevision(build: Build | undefined): string | undefined {
  return (build?.kind === 'process' && build.revision && build.origin.gitCommit) || undefined;
}

/** `why` says what needs more than one start. */
export function requireRestartable(build: Build | undefined, why: string): void {
  if (build?.kind === 'running')
    throw new SrTapeError('cannot-restart', `${why}, and ${build.origin.build} is already running.`);
}
