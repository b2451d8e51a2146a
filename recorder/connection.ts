import type { Socket } from 'node:net';
import { SrTapeError } from '../base/error.ts';
import type { Warn } from '../base/reporter.ts';
import type { Invariant } from '../invariants/invariant.ts';
import type { GateMode } from '../proxy/gate.ts';
import { Relay, type RelayEvent, type RelayObserver } from '../proxy/relay.ts';
import { WaitingClient } from '../proxy/waiting-client.ts';
import { newHeader } from '../store/header.ts';
import type { Store } from '../store/store.ts';
import type { Profile } from '../wire/profile.ts';
import { Recording } from './recording.ts';
import { ShimSteps } from './shim-steps.ts';
import type { NewClient, Past, Upstream } from './upstream.ts';

export interface TapeSetup {
  store: Store;
  profile: Profile;
  gate: GateMode;
  invariants: Invariant[];
  name: string | null;
  warn: Warn;
  /** Called with each sealed tape, in the order in which they began, or with why a connection had none. */
  onEnd(outcome: Recording | Error): Promise<void>;
}

const EXIT_GRACE_MS = 2000;
/** A resumed server that is silent for this long may be waiting for the answer to its last snapshot. */
const PROMPT_MS = 2000;

/** One client, and a tape for each server that it plays on. */
export class Connection implements NewClient {
  readonly signal: AbortSignal;
  readonly #client: Socket;
  readonly #setup: TapeSetup;
  readonly #ending = new AbortController();
  #current: { recording: Recording; relay: Relay } | undefined;
  #waiting: WaitingClient | undefined;
  #tapes: Promise<void> = Promise.resolve();

  constructor(client: Socket, setup: TapeSetup) {
    this.#client = client;
    this.#setup = setup;
    this.signal = this.#ending.signal;
    for (const event of ['end', 'close']) client.once(event, () => this.#end('The client has gone.'));
  }

  /** The newest tape. */
  get recording(): Recording | undefined {
    return this.#current?.recording;
  }

  wait(): void {
    this.#waiting ??= new WaitingClient(this.#client, this.#setup.profile);
  }

  show(frame: Buffer): void {
    if (this.#waiting && this.#client.writable && !this.#client.writableNeedDrain) this.#client.write(frame);
  }

  /** Joins the client to a server, on a new tape. */
  play(upstream: Upstream, socket: Socket): Recording {
    const { store, profile, gate, name, invariants, warn, onEnd } = this.#setup;
    const { server, past } = upstream;
    const { shim, origin, entropy } = server;
    const header = newHeader({
      name,
      role: 'recording',
      timing: shim ? 'shim' : gate,
      source: past?.source ?? null,
      resumedAfter: past && past.beginning.summary.steps - 1,
      server: origin,
      entropy,
    });
    const recording = new Recording(store, header, profile, invariants, warn, past);
    const steps = shim && new ShimSteps(recording, shim, past);
    const observer = past ? countingFrom(past, steps ?? recording) : (steps ?? recording);
    const framed = { ...profile, prefix: past?.prefix ?? profile.prefix };
    const relay = new Relay(this.#waiting ?? this.#client, socket, steps ? 'off' : gate, framed, observer);
    [this.#current, this.#waiting] = [{ recording, relay }, undefined];
    if (shim) relay.onClientBehind = (isBehind) => shim.tellOfClient(isBehind);
    if (steps) steps.onLost = () => relay.setGate(gate);
    recording.framing = relay.framing;
    recording.follow(server);
    past?.goLive();
    const prompt = past && setTimeout(() => relay.prompt(past.lastSnapshot), PROMPT_MS);
    const seal = async (): Promise<Recording> => {
      await relay.done;
      clearTimeout(prompt);
      await steps?.drained();
      shim?.release();
      const exit = await recording.stopServer(EXIT_GRACE_MS);
      steps?.noteLastStep();
      await recording.close(exit);
      await upstream.release?.();
      return recording;
    };
    const sealed = seal().catch((error: unknown) => (error instanceof Error ? error : new Error(String(error))));
    this.#tapes = this.#tapes.then(() => sealed).then(onEnd);
    return recording;
  }

  /** Puts another server behind the client. The one that it has plays on until that is ready, and for good if it never is. */
  async switchTo<Next extends Upstream & { past: Past }>(
    prepare: () => Promise<Next>,
    signal: AbortSignal,
  ): Promise<{ recording: Recording; upstream: Next }> {
    const { relay, recording } = this.#current ?? {};
    if (!relay) throw new SrTapeError('not-recording', 'The client has no server yet.');
    relay.keepsClient = true;
    try {
      const upstream = await prepare();
      this.#waiting = await relay.releaseClient(signal);
      if (this.#waiting && !this.signal.aborted) {
        const next = this.play(upstream, upstream.past.socket);
        await this.#current?.relay.admitted();
        return { recording: next, upstream };
      }
      await upstream.release?.();
      signal.throwIfAborted();
      const problem = recording?.summary.closedBy ? 'has closed the connection' : 'has stopped inside a snapshot';
      throw new SrTapeError('cannot-switch', `The server ${problem}, so no other can follow it.`);
    } catch (error) {
      relay.keepsClient = false;
      // A request that has taken this one's place may yet give it a server.
      if (relay.releasedClient && (this.signal.aborted || !signal.aborted)) this.#client.destroySoon();
      throw error;
    }
  }

  /** Resolves once the client has gone, and each of its tapes is sealed. */
  async ended(): Promise<void> {
    if (!this.#client.closed) await new Promise((resolve) => this.#client.once('close', resolve));
    await this.#tapes;
  }

  stop(): void {
    this.#end('The recorder has stopped.');
    void this.#current?.relay.stop();
    this.#client.destroy();
  }

  #end(reason: string): void {
    this.#ending.abort(new SrTapeError('not-recording', reason));
  }
}

/** A relay counts steps and inputs from its own start. */
function countingFrom({ beginning: { summary }, inputsAhead }: Past, observer: RelayObserver): RelayObserver {
  const [steps, inputs] = [summary.steps, summary.inputs + inputsAhead.length];
  const counted = (event: RelayEvent): RelayEvent => {
    if (event.type !== 'uncertain') return 'step' in event ? { ...event, step: event.step + steps } : event;
    const { send, step, latestStep, reason } = event.uncertain;
    return { ...event, uncertain: { send: send + inputs, step: step + steps, latestStep: latestStep + steps, reason } };
  };
  return { observe: (event) => observer.observe(counted(event)), pause: () => observer.pause() };
}
