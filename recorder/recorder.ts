import type { Socket } from 'node:net';
import { type Address, formatAddress } from '../base/address.ts';
import { SrTapeError } from '../base/error.ts';
import { connectTo, type Listener, listenOn } from '../base/sockets.ts';
import type { Server } from '../builds/launch.ts';
import { Connection, type TapeSetup } from './connection.ts';
import type { Recording } from './recording.ts';
import type { NewClient, Upstream } from './upstream.ts';

export interface RecorderSetup extends TapeSetup {
  listen: Address;
  /** Takes one connection and no more. */
  once: boolean;
  startUpstream(client: NewClient): Promise<Upstream>;
}

/** A listening proxy that makes a tape of each connection. */
export class Recorder implements AsyncDisposable {
  /** Resolves when it has stopped listening, and every tape is sealed. */
  readonly done: Promise<void>;
  readonly #setup: RecorderSetup;
  readonly #sessions = new Map<Connection, Promise<void>>();
  /** Our own ends of connections to the upstream, by which a loop back to us is known. */
  readonly #outgoing = new Set<string>();
  #listener: Listener | undefined;
  #stopListening: () => void = () => undefined;
  #isStopping = false;

  private constructor(setup: RecorderSetup) {
    this.#setup = setup;
    const stopped = new Promise<void>((resolve) => {
      this.#stopListening = resolve;
    });
    this.done = stopped.then(async () => {
      this.#listener?.close();
      while (this.#sessions.size > 0) await Promise.all(this.#sessions.values());
    });
  }

  static async start(setup: RecorderSetup): Promise<Recorder> {
    await setup.store.prepare();
    const recorder = new Recorder(setup);
    recorder.#listener = await listenOn(setup.listen, (client) => recorder.#accept(client));
    return recorder;
  }

  get port(): number {
    return this.#listener?.port ?? 0;
  }

  /** The clients that are there now, oldest first. */
  get connections(): Connection[] {
    return [...this.#sessions.keys()].filter(({ signal }) => !signal.aborted);
  }

  get recordings(): Recording[] {
    return this.connections.flatMap(({ recording }) => recording ?? []);
  }

  /** Ends every connection, and seals its tape. */
  stop(): Promise<void> {
    this.#isStopping = true;
    this.#stopListening();
    for (const connection of this.#sessions.keys()) connection.stop();
    return this.done;
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.stop();
  }

  #accept(client: Socket): void {
    const connection = new Connection(client, this.#setup);
    const session = this.#record(client, connection)
      .catch((error: unknown) => {
        client.destroy();
        return this.#setup.onEnd(error instanceof Error ? error : new Error(String(error)));
      })
      .finally(() => this.#sessions.delete(connection));
    this.#sessions.set(connection, session);
    if (this.#setup.once) this.#stopListening();
  }

  async #record(client: Socket, connection: Connection): Promise<void> {
    const isOurOwn = (): boolean => this.#outgoing.has(`${client.remotePort} ${client.localPort}`);
    const upstream = await this.#setup.startUpstream(connection);
    const server =
      upstream.past?.socket ??
      (await connect(upstream.server, isOurOwn()).catch(async (error: unknown) => {
        await upstream.server.stop(0);
        await upstream.release?.();
        throw error;
      }));
    const ownEnd = `${server.localPort} ${server.remotePort}`;
    this.#outgoing.add(ownEnd);
    connection.play(upstream, server);
    if (this.#isStopping) connection.stop();
    await connection.ended();
    this.#outgoing.delete(ownEnd);
  }
}

async function connect({ address, connect: connectOwnWay }: Server, isLoop: boolean): Promise<Socket> {
  if (!isLoop) return connectOwnWay?.() ?? connectTo(address);
  const message = `--upstream ${formatAddress(address)} is this recorder itself. Give --listen another port.`;
  throw new SrTapeError('upstream-loop', message);
}
