import { createHash } from 'node:crypto';
import { createReadStream, statSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { text } from 'node:stream/consumers';
import { type Address, formatAddress } from '../base/address.ts';
import { SrTapeError } from '../base/error.ts';
import { PACKAGE_ROOT } from '../base/package.ts';
import { splitWords } from '../base/shell.ts';
import { type ServerOrigin, unknownOrigin } from '../store/metadata.ts';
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

/** A server that we can start, or one that is already running. `isWrapped` is for a script, whose hash says nothing of the binary. */
export type Build = { origin: ServerOrigin } & (
  | { kind: 'process'; command: Command; startTimeoutMs: number; speaksStepChannel: boolean; isWrapped: boolean }
  | { kind: 'running'; address: Address }
);

const START_TIMEOUT_MS = 15_000;
const CARGO_START_TIMEOUT_MS = 600_000;
const CARGO_RUN = /(^|[\s/\\])cargo(\.exe)?\s+(\S+\s+)*?r(un)?(\s|$)/;

export function isFile(path: string): boolean {
  try {
    return statSync(path).isFile();
  } catch {
    return false;
  }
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
  const args = spec.args ?? defaultArgs([]);
  const binaryHash = await hashOf([main, join(PACKAGE_ROOT, 'package.json')], {});
  return {
    kind: 'process',
    command: { program: process.execPath, args: [main, ...own, ...args], cwd: process.cwd(), env: spec.env ?? {} },
    startTimeoutMs: spec.startTimeoutMs ?? spec.usualStartMs ?? START_TIMEOUT_MS,
    speaksStepChannel: true,
    isWrapped: false,
    origin: { build: label, command: ['gauntlet', ...own].join(' '), args, cwd: null, binaryHash, gitCommit: null },
  };
}

/** A file is looked for in `base`, and then in the build's own `cwd`. */
export async function processBuild(label: string, spec: BuildSpec, base: string): Promise<Build> {
  const cwd = resolve(base, spec.cwd ?? '.');
  if (!statSync(cwd, { throwIfNoEntry: false })?.isDirectory()) {
    throw new SrTapeError('no-such-build', `The working directory of ${label}, ${cwd}, does not exist.`);
  }
  const file = [resolve(base, spec.command), resolve(cwd, spec.command)].find(isFile);
  const words = file ? [file] : splitWords(spec.command);
  const args = spec.args ?? defaultArgs(words);
  const isCargo = !file && CARGO_RUN.test(spec.command);
  const separator = isCargo && !words.includes('--') && args[0] !== '--' ? ['--'] : [];
  const env = spec.env ?? {};
  const start = file ? fileCommand(file, args) : shellCommand(spec.command.trim(), [...separator, ...args]);
  // Cargo may build another binary from the same words, so there is no file to hash.
  const files = isCargo ? [] : words.map((word) => resolve(cwd, word)).filter(isFile);
  const [binaryHash, gitCommit] = await Promise.all([
    files.length > 0 ? hashOf(files, env) : null,
    git(files[0] ? dirname(files[0]) : cwd, 'rev-parse', 'HEAD').catch(() => null),
  ]);
  return {
    kind: 'process',
    command: { ...start, cwd, env },
    startTimeoutMs: spec.startTimeoutMs ?? (isCargo ? CARGO_START_TIMEOUT_MS : (spec.usualStartMs ?? START_TIMEOUT_MS)),
    speaksStepChannel: false,
    isWrapped: (await Promise.all(files.map(isShellScript))).includes(true),
    origin: { build: label, command: file ?? spec.command, args, cwd, binaryHash, gitCommit },
  };
}

/** A flag that the command line has already is left out, since many parsers refuse one twice. */
function defaultArgs(words: string[]): string[] {
  const has = (flag: string): boolean => words.some((word) => word === flag || word.startsWith(`${flag}=`));
  return [...(has('--test-mode') ? [] : ['--test-mode']), ...(has('--port') ? [] : ['--port', '0'])];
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
    for (const file of files) for await (const chunk of createReadStream(file)) hash.update(chunk);
  } catch {
    return null;
  }
  for (const entry of Object.entries(env)) hash.update(entry.join('='));
  return hash.digest('hex');
}

/** `why` says what needs more than one start. */
export function requireRestartable(build: Build | undefined, why: string): void {
  if (build?.kind === 'running')
    throw new SrTapeError('cannot-restart', `${why}, and ${build.origin.build} is already running.`);
}
