import type { Socket } from 'node:net';
import { type Address, LOOPBACK } from '../base/address.ts';
import { codeOf, messageOf, SrTapeError } from '../base/error.ts';
import { isInside } from '../base/paths.ts';
import { within } from '../base/wait.ts';
import type { ServerOrigin } from '../store/metadata.ts';
import { describeExit, type Exit } from '../store/note.ts';
import { type Binary, binaryListening } from './binary.ts';
import type { Build, ProcessBuild } from './build.ts';
import { EarlyLog, type LogListener } from './log.ts';
import { ProcessTree } from './process-tree.ts';
import type { ShimChannel } from './shim/channel.ts';

/** A server for one connection. */
export interface Server {
  address: Address;
  origin: ServerOrigin;
  /** In place of a plain connection to `address`. */
  connect?(): Promise<Socket>;
  /** Gives what the server has printed so far, and then what it prints. */
  followLog(listener: LogListener): void;
  /** Gives how the server ended, if it did so by itself within `graceMs`. */
  stop(graceMs: number): Promise<Exit | undefined>;
  /** What really listens, where that can be seen. */
  binary?: Binary;
  /** If the shim is in it. */
  shim?: ShimChannel;
  /** Why it is not, if it was wanted. */
  shimMissing?: string;
  /** What its randomness is served from, if it is. */
  entropy?: string;
  /** Resolves if its process ends with an error. A child of that may still hold the socket open. */
  died?: Promise<unknown>;
  /** The end of its stderr. */
  tail(): string[];
}

/** The codes of errors for a server that was started, and took no client. */
export const DID_NOT_START = ['exited-at-start', 'never-listened', 'cannot-connect'];

const LISTENING = /(?:^|\n)\s*LISTENING:\s*(\d{1,5})\s*\n/;

/** Starts a build, and waits until it listens. A failure leaves no process behind. */
export async function launch(
  build: Build,
  extraEnv: Record<string, string> = {},
  signal?: AbortSignal,
): Promise<Server> {
  const { origin } = build;
  if (build.kind === 'running') {
    return { address: build.address, origin, followLog: () => undefined, stop: async () => undefined, tail: () => [] };
  }
  const log = new EarlyLog();
  let onPort: (port: number) => void = () => undefined;
  const listening = new Promise<number>((resolve) => {
    onPort = resolve;
  });
  // Without --port the game takes SR_ADDR, and its default port may be the recorder's own.
  const env = { ...process.env, SR_ADDR: `${LOOPBACK}:0`, ...build.command.env, ...extraEnv };
  const tree = new ProcessTree({ ...build.command, env }, (stream, text, step) => {
    log.add(text, step);
    const port = stream === 'stdout' && step === undefined && LISTENING.exec(text.toString('latin1'))?.[1];
    if (port) onPort(Number(port));
  });
  // A launcher that exits with 0 may have left the server running, and still able to print.
  const ended = tree.exited.then(async (exit) => (exit.code === 0 ? tree.drained.then(() => exit) : exit));
  const outcome = await within(build.startTimeoutMs, Promise.race([listening, ended]), signal).catch(
    async (error: unknown) => {
      await tree.stop(0);
      signal?.throwIfAborted();
      const cause = { ENOENT: 'it, or its interpreter, does not exist', EACCES: 'it is not executable' }[
        codeOf(error) ?? ''
      ];
      throw new SrTapeError('cannot-start', `Cannot start ${origin.build}: ${cause ?? messageOf(error)}.`);
    },
  );
  if (typeof outcome === 'number') {
    const died = new Promise((resolve) => tree.exited.then((exit) => exit.code !== 0 && resolve(exit)));
    const [followLog, stop, tail] = [log.follow.bind(log), tree.stop.bind(tree), tree.tail.bind(tree)];
    const binary = await binaryListening(tree.pid ?? 0, outcome);
    if (binary && isUsersOwn(binary, build)) {
      await tree.stop(0);
      const advice = 'Give "server:" a path that counts from the checkout, and let no script name your own.';
      throw new SrTapeError(
        'wrong-binary',
        `${origin.build} started ${binary.path}, which is your own build and not that revision's. ${advice}`,
      );
    }
    const seen = { ...origin, binaryHash: origin.binaryHash ?? binary?.sha256 ?? null };
    return { address: { host: LOOPBACK, port: outcome }, origin: seen, binary, followLog, stop, tail, died };
  }
  await tree.stop(0);
  const problem = outcome
    ? `${describeExit(outcome)} before it printed LISTENING:{port}.`
    : `did not print LISTENING:{port} within ${build.startTimeoutMs / 1000} s. If it is only slow, raise --start-timeout.`;
  throw new SrTapeError(
    outcome ? 'exited-at-start' : 'never-listened',
    withOutput(`${origin.build} ${problem}`, tree.tail()),
  );
}

function isUsersOwn({ path }: Binary, { revision }: ProcessBuild): boolean {
  return (
    !!revision && !isInside(revision.checkout, path) && revision.usersFolders.some((folder) => isInside(folder, path))
  );
}

export function withOutput(message: string, lines: string[]): string {
  return lines.length === 0 ? message : [message, 'Its last output:', ...lines.map((line) => `  | ${line}`)].join('\n');
}
