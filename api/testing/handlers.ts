import type { Duplex } from 'node:stream';
import { type Address, parseAddress } from '../../base/address.ts';
import type { Project } from '../../config/project.ts';
import type { GateMode } from '../../proxy/gate.ts';
import { Framer } from '../../wire/framer.ts';
import { readBatch } from '../../wire/jsonl.ts';
import { frame } from '../../wire/prefix.ts';
import { firstStepOf, type PlaybackOptions, playTo, type Served } from '../../workshop/serve/serve.ts';
import { checkedReference } from '../arguments.ts';
import { snapshotBytes, toPlain } from '../plain.ts';

/** What to do with connections to one address. Make one with `fromTape`, `respond` or `passthrough`. */
export type Handler = { readonly address: Address } & (
  | { readonly answer: (socket: Duplex, project: Project) => Promise<void> }
  | { readonly record: PassthroughOptions['record'] }
);

/** The server's end of an intercepted connection. */
export interface Connection {
  /** Sends a snapshot: bytes as they are, or a plain value. The length prefix is added. */
  send(snapshot: unknown): void;
  /** Calls back for each frame from the client, with its inputs as plain values. A batch that a server would reject has none. */
  onBatch(listener: (inputs: unknown[], bytes: Buffer) => void): void;
  close(): void;
}

export interface TapeOptions extends Pick<PlaybackOptions, 'from'> {
  /** 1 is the recorded pace. By default there is no waiting. */
  speed?: number;
  /** Called after the last snapshot, with where the client's inputs differed from the recorded ones. */
  onEnd?(served: Served): void;
}

export interface PassthroughOptions {
  /** Also makes a tape of each connection, through a recorder on a loopback port. */
  record?: { name?: string; gate?: GateMode };
}

/** Answers with a tape's snapshots, and then closes. */
export function fromTape(address: string, tape: string, options: TapeOptions = {}): Handler {
  const answer = async (socket: Duplex, { store, profile }: Project): Promise<void> => {
    await using opened = await store.open(checkedReference(tape));
    const firstStep = await firstStepOf(opened, options.from);
    const served = await playTo(socket, opened, firstStep, profile, {
      speed: options.speed ?? Number.POSITIVE_INFINITY,
    }).served;
    options.onEnd?.(served);
  };
  return { address: parseAddress(address, 'fromTape'), answer };
}

/** Answers as `resolver` says. It is called once for each connection. */
export function respond(address: string, resolver: (connection: Connection) => void | Promise<void>): Handler {
  const answer = async (socket: Duplex, { profile }: Project): Promise<void> => {
    const listeners: Parameters<Connection['onBatch']>[0][] = [];
    const framer = new Framer({ prefix: profile.prefix ?? 'u32be', limits: profile.limits });
    const receive = (chunk: Buffer): void => {
      for (const event of framer.push(chunk)) {
        if (event.type !== 'frame') continue;
        for (const listener of listeners)
          listener(readBatch(event.payload, profile).inputs.map(toPlain), event.payload);
      }
    };
    await resolver({
      send: (snapshot) => void socket.write(frame(snapshotBytes(snapshot, profile), profile.prefix)),
      onBatch: (listener) => {
        // Until the first listener, batches wait.
        if (listeners.push(listener) === 1) socket.on('data', receive);
      },
      close: () => void socket.end(),
    });
  };
  return { address: parseAddress(address, 'respond'), answer };
}

/** Lets the connection reach the real server. */
export function passthrough(address: string, options: PassthroughOptions = {}): Handler {
  return { address: parseAddress(address, 'passthrough'), record: options.record };
}
