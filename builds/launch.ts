import type { Socket } from 'node:net';
import { dirname } from 'node:path';
import { type Address, LOOPBACK } from '../base/address.ts';
import { codeOf, messageOf, SrTapeError } from '../base/error.ts';
import { isInside, realPathOf } from '../base/paths.ts';
import type { Warn } from '../base/reporter.ts';
import { learnVariables } from '../base/secrets.ts';
import { formatDuration } from '../base/units.ts';
import { within } from '../base/wait.ts';
import { maskedOrigin, type ServerOrigin } from '../store/metadata.ts';
import { describeExit, type Exit } from '../store/note.ts';
import type { OriginalsFrom } from '../store/start-state.ts';
import { type Binary, binaryListening, type StandIn } from './binary.ts';
import type { Build, ProcessBuild } from './build.ts';
import { prepareLibrary } from './compile.ts';
import { type FileSettings, RunFiles, realWritesOf } from './files/run-files.ts';
import { EarlyLog, type LogListener } from './log.ts';
import { ProcessTree } from './process-tree.ts';
import type { ShimChannel } from './shim/channel.ts';
import { StartNotes } from './start-notes.ts';
import { CANNOT_SUPERVISE } from './supervisor/control.ts';

/** A server for one connection. */
export interface Server {
  address: Address;
  origin: ServerOrigin;
  /** In place of a plain connection to `address`. */
  connect?(): Promise<Socket>;
  /** Gives what the server has printed so far, and then what it prints. With no listener, that is kept for the next. */
  followLog(listener: LogListener | undefined): void;
  /** Gives how the server ended, if it did so by itself within `graceMs`. */
  stop(graceMs: number): Promise<Exit | undefined>;
  /** What really listens, where that can be seen. */
  binary?: Binary;
  /** If the shim is in it. */
  shim?: ShimChannel;
  /** Why it is not, if it was wanted. */
  shimMissing?: string;
  /** Why its files are not followed, if they were to be. */
  supervisorMissing?: string;
  /** For a server that sr-tape has started. `stop` gives the last of them. */
  startNotes?: StartNotes;
  /** In live play: what it changes is kept from there on. */
  originals?: OriginalsFrom;
  /** What its randomness is served from, if it is. */
  entropy?: string;
  /** Resolves if its process ends with an error. A child of that may still hold the socket open. */
  died?: Promise<unknown>;
  /** The end of its stderr. */
  tail(): string[];
}

/** The codes of errors for a server that was started, and took no client. */
export const DID_NOT_START = ['exited-at-start', 'never-listened', 'cannot-connect'];

const SAVING_MS_MAX = 60_000;
const LISTENING = /(?:^|\n)\s*LISTENING:\s*(\d{1,5})\s*\n/;

export interface LaunchSetup extends FileSettings {
  /** More variables for the server. */
  env?: NodeJS.ProcessEnv;
  /** sr-tape's own, to load into it. */
  libraries?: string[];
  standIn?: StandIn;
  /** In live play: it is started as it is, with no supervisor. */
  isBare?: boolean;
  signal?: AbortSignal;
  warn?: Warn;
}

/** Why the supervisor does not work on this system, once it has been tried. */
let refusal: string | undefined;

/** Starts a build, and waits until it listens. Unless it is live, its writes are private. A failure leaves nothing behind. */
export async function launch(build: Build, setup: LaunchSetup = {}): Promise<Server> {
  if (build.kind === 'running') {
    const { address, origin } = build;
    return { address, origin, followLog: () => undefined, stop: async () => undefined, tail: () => [] };
  }
  // Without --port the game takes SR_ADDR, and its default port may be the recorder's own.
  const env = { ...process.env, SR_ADDR: `${LOOPBACK}:0`, ...build.command.env, ...setup.env };
  learnVariables(env);
  const command = { ...build.command, env };
  const writesAnywhere = !setup.isLive && realWritesOf(command).some((path) => dirname(path) === path);
  // The Gauntlet uses no files.
  const isWanted = !setup.isBare && !build.speaksStepChannel && !writesAnywhere;
  const compiled = isWanted ? (refusal ? { missing: refusal } : await prepareLibrary('supervisor')) : undefined;
  const supervisor = compiled && 'path' in compiled ? compiled.path : undefined;
  const needsMirror = isWanted && !supervisor && !setup.isLive;
  const files = await RunFiles.prepare(build, command, setup, { supervisor, needsMirror });
  try {
    const server = await start(build, files, setup);
    return compiled && 'missing' in compiled ? { ...server, supervisorMissing: compiled.missing } : server;
  } catch (error) {
    files[Symbol.dispose]();
    if (codeOf(error) !== CANNOT_SUPERVISE) throw error;
    refusal = `the supervisor cannot work: ${messageOf(error)}`;
    return launch(build, setup);
  }
}

async function start(
  build: ProcessBuild,
  files: RunFiles,
  { libraries = [], standIn, signal, isLive, originals, warn }: LaunchSetup,
): Promise<Server> {
  const [{ command, supervisor }, origin, log] = [files, maskedOrigin(build.origin), new EarlyLog()];
  let onPort: (port: number) => void = () => undefined;
  const listening = new Promise<number>((resolve) => {
    onPort = resolve;
  });
  // The supervisor passes them on, and must not load them itself.
  const preload = [command.env.LD_PRELOAD, ...libraries].filter(Boolean).join(':') || undefined;
  const env = { ...command.env, LD_PRELOAD: undefined, [supervisor ? 'SR_TAPE_PRELOAD' : 'LD_PRELOAD']: preload };
  const onOutput = (stream: string, text: Buffer, step: number | undefined): void => {
    log.add(text, step);
    const port = stream === 'stdout' && step === undefined && LISTENING.exec(text.toString('latin1'))?.[1];
    if (port) onPort(Number(port));
  };
  const tree = new ProcessTree({ ...command, env }, onOutput, supervisor);
  // A launcher that exits with 0 may have left the server running, and still able to print.
  const ended = tree.exited.then(async (exit) => (exit.code === 0 ? tree.drained.then(() => exit) : exit));
  const outcome = await within(build.startTimeoutMs, Promise.race([listening, ended]), signal).catch(
    async (error: unknown) => {
      await tree.stop(0);
      signal?.throwIfAborted();
      if (codeOf(error) === CANNOT_SUPERVISE) throw error;
      const cause = { ENOENT: 'it, or its interpreter, does not exist', EACCES: 'it is not executable' }[
        codeOf(error) ?? ''
      ];
      throw new SrTapeError('cannot-start', `Cannot start ${origin.build}: ${cause ?? messageOf(error)}.`);
    },
  );
  if (typeof outcome !== 'number') {
    await tree.stop(0);
    const problem = outcome
      ? `${describeExit(outcome)} before it printed LISTENING:{port}.`
      : `did not print LISTENING:{port} within ${build.startTimeoutMs / 1000} s. If it is only slow, raise --start-timeout.`;
    throw new SrTapeError(
      outcome ? 'exited-at-start' : 'never-listened',
      withOutput(`${origin.build} ${problem}`, tree.tail()),
    );
  }
  const died = new Promise((resolve) => tree.exited.then((exit) => exit.code !== 0 && resolve(exit)));
  const listener = await binaryListening(tree.pid ?? 0, outcome, standIn);
  const binary = listener?.binary;
  if (binary && isUsersOwn(binary, build)) {
    await tree.stop(0);
    const advice = 'Give "server:" a path that counts from the checkout, and let no script name your own.';
    throw new SrTapeError(
      'wrong-binary',
      `${origin.build} started ${binary.path}, which is your own build and not that revision's. ${advice}`,
    );
  }
  const own = [...libraries, ...(standIn ? [standIn.path] : [])].map((path) => realPathOf(path));
  const startNotes = new StartNotes(files, listener, own, !!supervisor || build.speaksStepChannel);
  let stopped: Promise<Exit | undefined> | undefined;
  const stop = async (graceMs: number): Promise<Exit | undefined> => {
    using _files = files;
    const savesFirst = isLive && graceMs > 0 && supervisor;
    if (savesFirst) await untilSaved(tree, () => startNotes.flush().then(() => files.writeState()), graceMs, warn);
    // Its end may have come, and not yet have been seen.
    const exit = await tree.stop(savesFirst ? 1 : graceMs);
    await startNotes.finish();
    return exit;
  };
  return {
    address: { host: LOOPBACK, port: outcome },
    origin: { ...origin, binaryHash: origin.binaryHash ?? binary?.sha256 ?? null },
    binary,
    startNotes,
    originals,
    died,
    followLog: (listener) => log.follow(listener),
    tail: () => tree.tail(),
    stop: (graceMs) => {
      stopped ??= stop(graceMs);
      return stopped;
    },
  };
}

/** In live play a server, or a process of its, may still be writing a real save. It is not ended while it does. */
async function untilSaved(
  tree: ProcessTree,
  writeState: () => Promise<string>,
  quietMs: number,
  warn?: Warn,
): Promise<void> {
  const deadline = performance.now() + SAVING_MS_MAX;
  for (let [state, isFirst] = [await writeState(), true]; !(await within(quietMs, tree.emptied)); isFirst = false) {
    const before = state;
    state = await writeState();
    if (state === before) return;
    if (isFirst)
      warn?.(`The server is still writing files. Waiting for it, for up to ${formatDuration(SAVING_MS_MAX)}.`);
    if (performance.now() > deadline) return warn?.('The server was ended while it was still writing files.');
  }
}

function isUsersOwn({ path }: Binary, { revision }: ProcessBuild): boolean {
  return (
    !!revision && !isInside(revision.checkout, path) && revision.usersFolders.some((folder) => isInside(folder, path))
  );
}

export function withOutput(message: string, lines: string[]): string {
  return lines.length === 0 ? message : [message, 'Its last output:', ...lines.map((line) => `  | ${line}`)].join('\n');
}
