import type { Socket } from 'node:net';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { within } from '../base/wait.ts';
import { Framer, type FramerEvent, type Framing } from '../wire/framer.ts';
import type { Closer, Direction, Profile } from '../wire/profile.ts';
import type { UncertainSend } from './audit.ts';
import { Gate, type GateMode } from './gate.ts';
import { WaitingClient } from './waiting-client.ts';

/** What passed through a relay. A frame's `step` is its own for a snapshot, and the one it belongs to for an input. */
export type RelayEvent =
  | { type: 'frame' | 'raw' | 'partial'; direction: Direction; step: number; bytes: Buffer }
  | { type: 'unframed'; direction: Direction; step: number; reason: string }
  | { type: 'uncertain'; uncertain: UncertainSend }
  | { type: 'server-waits'; waits: boolean }
  | { type: 'close'; by: Closer };

export interface RelayObserver {
  /** Called after the bytes have been forwarded. It must not throw. */
  observe(event: RelayEvent): void;
  /** While the result is pending, nothing more is read. */
  pause(): Promise<void> | undefined;
}

const LONG_READ = { chunkBytes: 64 * 1024, bytesInARow: 512 * 1024 };
/** A first frame that takes this long is checked for signs of another framing. */
const FIRST_FRAME_MS = 1000;
/** Once one side has ended, the other may be silent for this long. A hung server would never close. */
const LINGER_MS = 5000;
/** A server that only writes does not see that its client has gone until its socket is closed. */
const RELEASED_LINGER_MS = 250;
const OTHER = { client: 'server', server: 'client' } as const;

const ignore = (): void => undefined;

/** Joins a client to a server, unchanged byte for byte. Both sockets must allow half-open connections. */
export class Relay {
  readonly framing: Framing;
  /** Resolves when both sockets have closed or been released, and the last event has been observed. */
  readonly done: Promise<void>;
  /** While this is set, a server that ends between two snapshots releases its client, and does not end it. */
  keepsClient = false;
  releasedClient: WaitingClient | undefined;
  onClientBehind: (isBehind: boolean) => void = ignore;
  /** How the client came here, if it had to wait. */
  readonly #arrival: WaitingClient | undefined;
  readonly #detach: Partial<Record<Direction, () => void>> = {};
  #onSnapshotEnd: (() => void) | undefined;
  readonly #sockets: Record<Direction, Socket>;
  readonly #framers: Record<Direction, Framer>;
  readonly #observer: RelayObserver;
  readonly #gate: Gate;
  readonly #pauses = { client: 0, server: 0 };
  readonly #firstFrameTimers: Partial<Record<Direction, NodeJS.Timeout>> = {};
  #snapshots = 0;
  #bytesInARow = 0;
  #deadlineTimer: NodeJS.Timeout | undefined;
  /** How the client's end is passed on, once the frames before it have gone. */
  #passOnEnd: (() => void) | undefined;
  #closedBy: Closer | undefined;

  constructor(
    client: Socket | WaitingClient,
    server: Socket,
    mode: GateMode,
    profile: Profile,
    observer: RelayObserver,
  ) {
    this.framing = { prefix: profile.prefix, limits: profile.limits };
    this.#arrival = client instanceof WaitingClient ? client : undefined;
    this.#arrival?.stopReading();
    this.#sockets = { client: client instanceof WaitingClient ? client.socket : client, server };
    this.#framers = { client: new Framer(this.framing), server: new Framer(this.framing) };
    this.#observer = observer;
    this.#gate = new Gate(mode, profile.sleepMs, {
      now: () => performance.now(),
      write: (bytes) => this.#forward('client', bytes),
      sent: (bytes, step) => observer.observe({ type: 'frame', direction: 'client', step, bytes }),
      uncertain: (uncertain) => observer.observe({ type: 'uncertain', uncertain }),
      serverWaits: (waits) => observer.observe({ type: 'server-waits', waits }),
    });
    // The server goes first: a snapshot that is already waiting decides the step of an input that is too.
    this.done = Promise.all([this.#attach('server'), this.#attach('client')]).then(() => this.#finish());
  }

  setGate(mode: GateMode): void {
    this.#gate.setMode(mode);
  }

  /** Resolves once what the client sends counts, or it has gone. */
  async admitted(): Promise<void> {
    await Promise.race([this.#arrival?.admitted, this.done]);
  }

  /** If neither side has had a byte through here, gives the client this frame to answer. */
  prompt(frame: Buffer): void {
    if (this.#closedBy || Object.keys(this.#firstFrameTimers).length > 0) return;
    this.#forward('server', frame);
    this.#arrival?.admit();
  }

  /** Ends the server's connection between two snapshots, and leaves the client's open. Nothing if no such moment comes. */
  async releaseClient(signal: AbortSignal): Promise<WaitingClient | undefined> {
    const { server } = this.#sockets;
    const isWhole = new Promise<void>((resolve) => {
      this.#onSnapshotEnd = () => {
        this.#onSnapshotEnd = undefined;
        this.#release('recorder');
        resolve();
      };
    });
    const isOver = Promise.race([isWhole, this.done]).then(() => true);
    if (!this.#framers.server.isInFrame) this.#onSnapshotEnd?.();
    // A server that waits for a slow client has not stopped.
    for (let read = -1; (read < server.bytesRead || this.#pauses.server > 0) && !this.releasedClient; ) {
      read = server.bytesRead;
      if (await within(LINGER_MS, isOver, signal).catch(() => true)) break;
    }
    this.#onSnapshotEnd = undefined;
    return this.releasedClient;
  }

  /** Ends the connection from our side. */
  stop(): Promise<void> {
    this.#noteClose('recorder');
    this.#gate.flush();
    for (const socket of Object.values(this.#sockets)) socket.destroy();
    return this.done;
  }

  #attach(direction: Direction): Promise<void> {
    const socket = this.#sockets[direction].setNoDelay(true);
    const onData = (chunk: Buffer): void =>
      direction === 'server' ? this.#receiveUpToSnapshotEnd(chunk) : this.#receive(direction, chunk);
    const onEnd = (): void => this.#ended(direction, (peer) => peer.end());
    // The close that follows an error is what gets passed on.
    socket.on('data', onData).on('end', onEnd).on('error', ignore).resume();
    return new Promise((resolve) => {
      const onClose = (): void => {
        this.#ended(direction, (peer) => peer.resume().destroySoon());
        resolve();
      };
      this.#detach[direction] = () => {
        socket.off('data', onData).off('end', onEnd).off('error', ignore).off('close', onClose);
        resolve();
      };
      if (socket.closed) onClose();
      else socket.once('close', onClose);
      if (socket.readableEnded) onEnd();
    });
  }

  #release(by: Closer): void {
    if (this.#closedBy) return;
    const { client, server } = this.#sockets;
    const unfinished = this.#framers.client.takeRest();
    this.#gate.flush();
    this.#noteClose(by);
    if (unfinished.length > 0)
      this.#observer.observe({ type: 'partial', direction: 'client', step: this.#snapshots, bytes: unfinished });
    this.#detach.client?.();
    // Only that knows how much is left of a frame that it drops.
    this.releasedClient = this.#arrival?.isDropping
      ? this.#arrival.waitAgain()
      : new WaitingClient(client, this.framing, unfinished);
    server.end();
    const linger = setTimeout(() => server.destroy(), RELEASED_LINGER_MS);
    server.once('close', () => clearTimeout(linger));
  }

  /** While the client is to be released, a chunk is cut where its snapshot ends. */
  #receiveUpToSnapshotEnd(chunk: Buffer): void {
    const size = this.#onSnapshotEnd ? this.#framers.server.bytesMissing : chunk.length;
    this.#receive('server', chunk.subarray(0, size));
    if (size < chunk.length) this.#receiveUpToSnapshotEnd(chunk.subarray(size));
  }

  #receive(direction: Direction, received: Buffer): void {
    const now = performance.now();
    if (direction === 'server') this.#arrival?.admit();
    const chunk = direction === 'client' ? (this.#arrival?.filter(received) ?? received) : received;
    if (chunk.length === 0) return;
    if (direction === 'server') this.#forward('server', chunk);
    else this.#gate.clientBytes(chunk);
    this.#firstFrameTimers[direction] ??= setTimeout(() => this.#checkFraming(direction), FIRST_FRAME_MS);
    this.#handle(direction, this.#framers[direction].push(chunk), now);
    if (!this.#framers.server.isInFrame) this.#onSnapshotEnd?.();
    const pause = this.#observer.pause() ?? this.#yieldInLongRead(chunk);
    if (pause) this.#pauseUntil(direction, pause);
  }

  /** Under heavy traffic Node reads 2 MB in a row, while timers and the store's writes wait. */
  #yieldInLongRead(chunk: Buffer): Promise<void> | undefined {
    this.#bytesInARow = chunk.length < LONG_READ.chunkBytes ? 0 : this.#bytesInARow + chunk.length;
    if (this.#bytesInARow < LONG_READ.bytesInARow) return undefined;
    this.#bytesInARow = 0;
    return nextTurn();
  }

  #handle(direction: Direction, events: FramerEvent[], now: number): void {
    for (const event of events) {
      // In a stream that is not framed, no moment is better than another.
      if (event.type === 'unframed') this.#gate.setMode('off');
      else if (event.type === 'begin' && direction === 'server') this.#gate.snapshotBegan(now);
      else if (event.type === 'frame' && direction === 'client')
        this.#gate.clientFrame(event.payload, event.framed.length);
    }
    // Held inputs go out before any time is spent on observing.
    this.#pollGate();
    for (const event of events) {
      const step = direction === 'server' ? this.#snapshots : this.#gate.step;
      if (event.type === 'unframed')
        this.#observer.observe({ type: 'unframed', direction, step, reason: event.reason });
      else if (event.type === 'raw') this.#observer.observe({ type: 'raw', direction, step, bytes: event.bytes });
      else if (event.type === 'frame' && direction === 'server') {
        this.#observer.observe({ type: 'frame', direction, step: this.#snapshots++, bytes: event.payload });
      }
    }
  }

  #pollGate(): void {
    this.#gate.poll();
    const { deadline } = this.#gate;
    clearTimeout(this.#deadlineTimer);
    if (deadline === undefined) {
      this.#passOnEnd?.();
      this.#passOnEnd = undefined;
    } else {
      // Timers run before sockets are read, and a snapshot that is already waiting must be seen first.
      this.#deadlineTimer = setTimeout(() => setImmediate(() => this.#pollGate()), deadline - performance.now());
    }
  }

  #forward(from: Direction, bytes: Buffer): void {
    const target = this.#sockets[OTHER[from]];
    if (!target.writable || this.releasedClient) return;
    const written = new Promise<void>((resolve) => target.write(bytes, () => resolve()));
    // The kernel takes as much as it would have on a direct connection. Beyond that, the sender must find its socket full.
    if (target.writableLength === 0) return;
    this.#pauseUntil(from, written);
    if (from === 'client') return;
    this.onClientBehind(true);
    void written.then(() => target.writableLength === 0 && this.onClientBehind(false));
  }

  #pauseUntil(direction: Direction, resumed: Promise<void>): void {
    this.#pauses[direction]++;
    this.#sockets[direction].pause();
    void resumed.then(() => {
      if (--this.#pauses[direction] === 0) this.#sockets[direction].resume();
    });
  }

  #ended(direction: Direction, passOn: (peer: Socket) => void): void {
    if (direction === 'server' && this.keepsClient && !this.#framers.server.isInFrame) this.#release('server');
    if (this.releasedClient) return;
    this.#noteClose(direction);
    const peer = this.#sockets[OTHER[direction]];
    if (direction === 'server') {
      // No snapshot is coming that would open the window.
      this.#gate.setMode('off');
      this.#gate.flush();
      passOn(peer);
    } else {
      this.#passOnEnd = () => passOn(peer);
    }
    this.#pollGate();
    if (peer.timeout === undefined) peer.setTimeout(LINGER_MS).on('timeout', () => this.#stopIfIdle(peer));
  }

  #stopIfIdle(silent: Socket): void {
    const isBackedUp = Object.values(this.#sockets).some((socket) => socket.writableLength > 0);
    if (isBackedUp) silent.setTimeout(LINGER_MS);
    else void this.stop();
  }

  #noteClose(by: Closer): void {
    if (this.#closedBy) return;
    this.#closedBy = by;
    // Snapshots from here on do not count, so they cannot make an earlier input uncertain.
    this.#gate.end();
    this.#observer.observe({ type: 'close', by });
  }

  #checkFraming(direction: Direction): void {
    this.#handle(direction, this.#framers[direction].giveUpIfSuspect(), performance.now());
  }

  #finish(): void {
    this.#gate.flush();
    for (const direction of ['client', 'server'] as const) {
      clearTimeout(this.#firstFrameTimers[direction]);
      this.#checkFraming(direction);
      const [bytes, step] = [this.#framers[direction].takeRest(), this.#snapshots];
      if (bytes.length > 0) this.#observer.observe({ type: 'partial', direction, step, bytes });
    }
    clearTimeout(this.#deadlineTimer);
    this.#gate.end();
  }
}
