import type { Socket } from 'node:net';
import { type Address, formatAddress } from '../base/address.ts';
import { SrTapeError } from '../base/error.ts';
import type { Warn } from '../base/reporter.ts';
import { connectTo, type Listener, listenOn } from '../base/sockets.ts';
import type { Server } from '../builds/launch.ts';
import type { Invariant } from '../invariants/invariant.ts';
import type { GateMode } from '../proxy/gate.ts';
import { Relay } from '../proxy/relay.ts';
import { newHeader } from '../store/header.ts';
import type { Store } from '../store/store.ts';
import type { Profile } from '../wire/profile.ts';
import { Recording } from './recording.ts';
import { ShimSteps } from './shim-steps.ts';

export interface RecorderSetup {
  listen: Address;
  store: Store;
  profile: Profile;
  gate: GateMode;
  invariants: Invariant[];
  name: string | null;
  /** Takes one connection and no more. */
  once: boolean;
  startUpstream(): Promise<Server>;
  warn: Warn;
  /** Called as each connection ends: with its sealed tape, or with why it had none. */
  onEnd(outcome: Recording | Error): Promise<void>;
}

const EXIT_GRACE_MS = 2000;

/** A listening proxy that makes one tape of each connection. */
export class Recorder implements AsyncDisposable {
  /** The connections that are being recorded now, oldest first. */
  readonly live = new Map<Recording, Relay>();
  /** Resolves when it has stopped listening, and every tape is sealed. */
  readonly done: Promise<void>;
  readonly #setup: RecorderSetup;
  readonly #sessions = new Set<Promise<void>>();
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
      while (this.#sessions.size > 0) await Promise.all(this.#sessions);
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

  /** Ends every connection, and seals its tape. */
  stop(): Promise<void> {
    this.#isStopping = true;
    this.#stopListening();
    for (const relay of this.live.values()) void relay.stop();
    return this.done;
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.stop();
  }

  #accept(client: Socket): void {
    const session = this.#record(client)
      .catch((error: unknown) => {
        client.destroy();
        return error instanceof Error ? error : new Error(String(error));
      })
      .then((outcome) => this.#setup.onEnd(outcome))
      .finally(() => this.#sessions.delete(session));
    this.#sessions.add(session);
    if (this.#setup.once) this.#stopListening();
  }

  async #record(client: Socket): Promise<Recording> {
    const { store, profile, gate, name, warn } = this.#setup;
    const upstream = await this.#setup.startUpstream();
    const server = await this.#connect(client, upstream).catch(async (error: unknown) => {
      await upstream.stop(0);
      throw error;
    });
    const { shim, origin, entropy } = upstream;
    const header = newHeader({
      name,
      role: 'recording',
      timing: shim ? 'shim' : gate,
      source: null,
      server: origin,
      entropy,
    });
    const recording = new Recording(store, header, profile, this.#setup.invariants, warn);
    const steps = shim && new ShimSteps(recording, shim);
    const relay = new Relay(client, server, steps ? 'off' : gate, profile, steps ?? recording);
    if (steps) steps.onLost = () => relay.setGate(gate);
    const ownEnd = `${server.localPort} ${server.remotePort}`;
    recording.framing = relay.framing;
    recording.follow(upstream);
    this.live.set(recording, relay);
    this.#outgoing.add(ownEnd);
    await (this.#isStopping ? relay.stop() : relay.done);
    await steps?.drained();
    shim?.release();
    this.#outgoing.delete(ownEnd);
    this.live.delete(recording);
    const exit = await recording.stopServer(EXIT_GRACE_MS);
    steps?.noteLastStep();
    await recording.close(exit);
    return recording;
  }

  async #connect(client: Socket, { address, connect }: Server): Promise<Socket> {
    if (!this.#outgoing.has(`${client.remotePort} ${client.localPort}`)) return connect?.() ?? connectTo(address);
    const message = `--upstream ${formatAddress(address)} is this recorder itself. Give --listen another port.`;
    throw new SrTapeError('upstream-loop', message);
  }
}
