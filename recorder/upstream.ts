import type { Socket } from 'node:net';
import type { Server } from '../builds/launch.ts';
import type { StartState } from '../store/start-state.ts';
import type { Mark } from '../store/tape.ts';
import type { TapeBeginning } from '../store/writer.ts';
import type { Prefix } from '../wire/prefix.ts';

/** Where each connection's first server comes from. */
export interface Upstreams extends AsyncDisposable {
  next(client: NewClient): Promise<Upstream>;
}

export interface NewClient {
  /** Aborted once it has gone, or the recorder stops. */
  signal: AbortSignal;
  /** For a server that is not ready: what the client sends until that shows it a snapshot is dropped. */
  wait(): void;
  /** Gives a client that waits a whole frame to look at, unless it is behind. */
  show(frame: Buffer): void;
}

/** The server for one tape. */
export interface Upstream {
  server: Server;
  past?: Past;
  /** Frees what the server was started from, once it has stopped and its tape is sealed. */
  release?(): Promise<void>;
}

/** A server that has been taken through the steps of a script, and is connected still. */
export interface HeldServer {
  socket: Socket;
  /** The run so far. */
  beginning: TapeBeginning;
  prefix: Prefix | undefined;
  /** With its prefix. */
  lastSnapshot: Buffer;
  /** How many bytes have gone each way. */
  offsets: { client: number; server: number };
  /** The last of the client's: inputs of later steps, which the server can read already. */
  inputsAhead: Buffer[];
  /** The shim's clock at step 0. */
  firstClockUs: number;
  /** Lets it run in real time. */
  goLive(): void;
}

/** What a tape has before live play begins. */
export interface Past extends HeldServer {
  /** The tape or file that it comes from. */
  source: string;
  marks: Mark[];
  /** The first step that differs from that. */
  divergedAt: number | null;
  /** What the server was given. Its own tape has only what it has read of that. */
  start: StartState | undefined;
}
