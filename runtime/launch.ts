import type { Socket } from 'node:net';
import { type Address, LOOPBACK } from '../base/address.ts';
import { codeOf, messageOf, SrTapeError } from '../base/error.ts';
import { within } from '../base/wait.ts';
import type { ServerOrigin } from '../store/metadata.ts';
import { describeExit, type Exit } from '../store/note.ts';
import type { Build } from './build.ts';
import { ProcessTree } from './process-tree.ts';

/** A server for one connection. */
export interface Server {
  address: Address;
  origin: ServerOrigin;
  /** In place of a plain connection to `address`. */
  connect?(): Promise<Socket>;
  /** Gives what the server has printed so far, and then what it prints. */
  followLog(listener: (text: Buffer) => void): void;
  /** Gives how the server ended, if it did so by itself within `graceMs`. */
  stop(graceMs: number): Promise<Exit | undefined>;
  /** Resolves if its process ends with an error. A child of that may still hold the socket open. */
  died?: Promise<unknown>;
  /** The end of its stderr. */
  tail(): string[];
}

const EARLY_LOG_BYTES_MAX = 1024 * 1024;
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
  let unread: string | undefined = '';
  // Without --port the game takes SR_ADDR, and its default port may be the recorder's own.
  const env = { ...process.env, SR_ADDR: `${LOOPBACK}:0`, ...build.command.env, ...extraEnv };
  const tree = new ProcessTree({ ...build.command, env }, (text, stream) => {
    log.add(text);
    if (stream === 'stderr' || unread === undefined) return;
    unread += text.toString('latin1');
    const port = LISTENING.exec(unread)?.[1];
    if (port) onPort(Number(port));
    unread = port ? undefined : unread.slice(-256);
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
    return { address: { host: LOOPBACK, port: outcome }, origin, followLog, stop, tail, died };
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

export function withOutput(message: string, lines: string[]): string {
  return lines.length === 0 ? message : [message, 'Its last output:', ...lines.map((line) => `  | ${line}`)].join('\n');
}

/** Keeps what a server prints before anyone listens. */
class EarlyLog {
  #chunks: Buffer[] = [];
  #size = 0;
  #listener: ((text: Buffer) => void) | undefined;

  add(text: Buffer): void {
    if (this.#listener) {
      this.#listener(text);
      return;
    }
    this.#chunks.push(text);
    this.#size += text.length;
    while (this.#size > EARLY_LOG_BYTES_MAX) this.#size -= this.#chunks.shift()?.length ?? 0;
  }

  follow(listener: (text: Buffer) => void): void {
    this.#listener = listener;
    for (const text of this.#chunks.splice(0)) listener(text);
  }
}
