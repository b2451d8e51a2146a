import { once } from 'node:events';
import type { Socket } from 'node:net';
import { createInterface } from 'node:readline';
import { LOOPBACK } from '../../base/address.ts';
import { type Listener, listenOn } from '../../base/sockets.ts';
import { within } from '../../base/wait.ts';
import { type ClockStart, DEFAULT_START, type StepLength } from '../../store/clock.ts';
import type { StepPlan } from '../../store/plans.ts';
import type { Prefix } from '../../wire/prefix.ts';
import { SCHEDULES, type Schedule, scheduleOf, seedOf } from '../entropy.ts';

export interface ShimSettings {
  mode: 'record' | 'step';
  entropy: string;
  /** Without it, the shim takes the byte order that gives the first frame the smaller length. */
  prefix: Prefix | undefined;
  /** When stepping a tape that has a clock. */
  start?: ClockStart;
  /** In place of the one that the entropy gives. */
  schedule?: Schedule;
  /** Writes to a socket that does not block are cut short. */
  fillsSocket?: boolean;
  /** In place of the plain shim: one with the layer that `why` varies a run with, or those for a traced build. */
  library?: 'probe' | 'tracer';
  readsWorld?: boolean;
  /** The server waits for a debugger at the start of this step. */
  debugging?: { step: number; onStop(pid: number): void };
}

/** Bytes from the client, counted from the first, and the moment of their step at which they become readable. */
export interface Delivery {
  bytes: number;
  moment: number;
  /** The rest of a frame. A loop that blocks for it gets it at once. */
  isRest?: boolean;
}

/** What the shim says as a snapshot's first byte goes out. */
export interface StepReport {
  /** Bytes that the server had sent before this snapshot, and read before it. */
  sent: number;
  read: number;
  clockUs: number;
  /** Real time since the step began, without the time spent waiting for sr-tape. */
  workUs: number;
  /** In a recording, a wait of this step ended while a thread was busy. In a replay, a thread has run out of turn. */
  isInexact: boolean;
  /** In a recording, if the clock moved while a thread worked. */
  length: StepLength | undefined;
  /** In a recording. */
  samples: number[];
  deliveries: Delivery[];
}

/** Work that a thread did while the loop rested, from this choice of the scheduler's on, and how long that rest was. */
export interface Overlap {
  step: number;
  choice: number;
  workUs: number;
  restUs: number;
}

export type OnWorld = (kind: string, step: number, bytes: Buffer) => void;

interface Listening {
  ports: number[];
  pid?: number;
}

const CLOSE_WAIT_MS = 2000;
const DELIVERIES_MAX = 512;

/** sr-tape's end of the shim's channel, for one launch of a server. docs/runtime.md has the lines. */
export class ShimChannel {
  /** Set once the server has accepted its client. */
  start: ClockStart | undefined;
  /** The environment variables that the server has read, with null for one that was not set. */
  readonly variables: Map<string, string | null> = new Map();
  /** In a recording: those since the last report. */
  readonly deliveries: Delivery[] = [];
  /** How many steps the shim has reported. */
  steps = 0;
  /** The server has found its socket full. */
  wasFull = false;
  onOverlap: (overlap: Overlap) => void = () => undefined;
  /** The shim has waited out a busy thread. */
  onLetGo: () => void = () => undefined;
  /** Of the process that listens on the game's port. */
  pid: number | undefined;
  quitReason: string | undefined;
  isClosed = false;
  /** The shim has quit, or its process has ended. */
  onEnd: () => void = () => undefined;
  readonly #settings: ShimSettings;
  /** Each one with the shim in it. */
  readonly #processes = new Map<Socket, Listening>();
  #listener: Listener | undefined;
  #game: Socket | undefined;
  /** For the report that comes next. */
  #length: StepLength | undefined;
  /** The server can send its first snapshot before our own end of the connection is known to be open. */
  readonly #earlyReports: StepReport[] = [];
  #onStep = (report: StepReport): void => void this.#earlyReports.push(report);
  #onWantsInput: () => void = () => undefined;
  readonly #earlyWorld: Parameters<OnWorld>[] = [];
  #onWorld: OnWorld = (...line) => void this.#earlyWorld.push(line);

  private constructor(settings: ShimSettings) {
    this.#settings = settings;
  }

  static async open(settings: ShimSettings): Promise<ShimChannel> {
    const channel = new ShimChannel(settings);
    channel.#listener = await listenOn({ host: LOOPBACK, port: 0 }, (socket) => channel.#serve(socket));
    return channel;
  }

  get environment(): Record<string, string> {
    const { mode, entropy, prefix = 'auto', start = DEFAULT_START, debugging, fillsSocket } = this.#settings;
    const { kind, seed, late } = this.#settings.schedule ?? scheduleOf(entropy);
    const words = [
      [mode[0], this.#listener?.port, process.pid, seedOf(entropy), prefix],
      [start.wallUs, start.monotonicUs ?? 0, start.beforeAcceptUs, start.afterAcceptUs, debugging?.step ?? -1],
      [SCHEDULES.indexOf(kind), seed, late?.step ?? 0, late?.choice ?? 0, late?.lengthUs ?? 0, fillsSocket ? 1 : 0],
    ];
    const holdsAddresses = mode === 'step' && kind !== 'free' && this.#settings.library !== 'probe';
    return { SR_TAPE_SHIM: words.flat().join(' '), ...(holdsAddresses && { SR_TAPE_HOLDS_ADDRESSES: '1' }) };
  }

  /** Keeps the process that listens on the game's port, and frees all others. False if the shim is not in that one. */
  attach(port: number): boolean {
    this.#listener?.close();
    for (const [socket, { ports, pid }] of this.#processes) {
      if (ports.includes(port)) [this.#game, this.pid] = [socket, pid];
      else socket.destroy();
    }
    this.#game?.write(`game ${port}\n`);
    return this.#game !== undefined && !this.#game.destroyed;
  }

  /** Calls `onStep` for each step that no earlier caller has had. */
  followSteps(onStep: (report: StepReport) => void): void {
    this.#onStep = onStep;
    for (const report of this.#earlyReports.splice(0)) onStep(report);
  }

  /** Resolves once that many steps have been reported. */
  async reported(steps: number): Promise<void> {
    const onStep = this.#onStep;
    if (this.steps < steps)
      await new Promise<void>((resolve) => {
        this.#onStep = (report) => {
          onStep(report);
          if (this.steps >= steps) resolve();
        };
      });
  }

  followWorld(onWorld: OnWorld): void {
    this.#onWorld = onWorld;
    for (const line of this.#earlyWorld.splice(0)) onWorld(...line);
  }

  /** Resolves once the shim has closed its end. */
  get ended(): Promise<unknown> {
    return this.#game && !this.#game.closed ? once(this.#game, 'close').catch(() => undefined) : Promise.resolve();
  }

  /** Lets the server run one more step. Steps granted in one turn of the event loop go out together. */
  grant({ samples = [], length }: Pick<StepPlan, 'samples' | 'length'>, deliveries: Delivery[], isLast: boolean): void {
    const game = this.#game;
    if (!game?.writable) return;
    // The shim takes only so many. The first ones and the last still give the server every byte.
    const ends = deliveries.filter((_, index) => index < DELIVERIES_MAX - 2 || index >= deliveries.length - 2);
    game.cork();
    process.nextTick(() => game.uncork());
    const moments = ends.flatMap(({ bytes, moment, isRest }) => [bytes, isRest ? -moment : moment]);
    if (length) game.write(`length ${[length.wholeNs, length.sleptNs, ...length.pollsNs].join(' ')}\n`);
    game.write(`go ${[Number(isLast), samples.length, ...samples, ...moments].join(' ')}\n`);
  }

  /** In a recording: whether the client has more to read than its socket holds. */
  tellOfClient(isBehind: boolean): void {
    if (this.#game?.writable) this.#game.write(isBehind ? 'behind\n' : 'caught-up\n');
  }

  /** In place of the next step: from there on the server runs as in a recording, on the same clock. */
  goLive(): void {
    this.#game?.write('live\n');
  }

  /** Lets the server run free. Its reports so far still arrive. */
  release(): void {
    this.#game?.end();
  }

  /** Ends a run. A server may exit as soon as its client goes, so one whose world is read may first finish its update. */
  endRun(hangUp: () => void): void {
    if (!this.#settings.readsWorld) hangUp();
    else
      void Promise.race([
        this.ended,
        new Promise<void>((resolve) => {
          this.#onWantsInput = resolve;
        }),
      ]).then(hangUp);
    this.release();
  }

  /** Resolves once every report has arrived. */
  async close(): Promise<void> {
    this.#listener?.close();
    this.release();
    await within(CLOSE_WAIT_MS, this.ended);
    for (const socket of this.#processes.keys()) socket.destroy();
  }

  #serve(socket: Socket): void {
    const listening: Listening = { ports: [] };
    this.#processes.set(socket, listening);
    socket.on('end', () => socket.end()).on('close', () => socket === this.#game && this.#ended());
    const lines = createInterface({ input: socket }).on('error', () => undefined);
    lines.on('line', (line) => {
      const [type, ...words] = line.split(' ');
      if (words[0] === 'wants-input') this.#onWantsInput();
      if (type === 'listen') {
        listening.ports.push(Number(words[0]));
        listening.pid = Number(words[1]);
        socket.write('ok\n');
      } else if (type === 'quit') this.#ended(words.join(' '));
      else if (type === 'variable')
        this.variables.set(words[0] ?? '', words[1] === undefined ? null : Buffer.from(words[1], 'hex').toString());
      else if (type === 'world') this.#onWorld(words[0] ?? '', Number(words[1]), Buffer.from(words[2] ?? '', 'base64'));
      else if (socket === this.#game) this.#take(type, words.map(Number));
    });
  }

  #take(type: string | undefined, numbers: number[]): void {
    const [first = 0, second = 0, third = 0, fourth = 0, inexact, ...samples] = numbers;
    if (type === 'start')
      this.start = { wallUs: first, beforeAcceptUs: second, afterAcceptUs: third, monotonicUs: fourth };
    if (type === 'stopped') this.#settings.debugging?.onStop(first);
    if (type === 'input') this.deliveries.push({ bytes: first, moment: second });
    if (type === 'overlap') this.onOverlap({ step: first, choice: second, workUs: third, restUs: fourth });
    if (type === 'length') this.#length = { wholeNs: first, sleptNs: second, pollsNs: numbers.slice(2) };
    if (type === 'let-go') this.onLetGo();
    if (type === 'full') this.wasFull = true;
    if (type !== 'step') return;
    const [deliveries, length] = [this.deliveries.splice(0), this.#length];
    this.#length = undefined;
    this.steps++;
    this.#onStep({
      sent: first,
      read: second,
      clockUs: third,
      workUs: fourth,
      isInexact: inexact === 1,
      length,
      samples,
      deliveries,
    });
  }

  #ended(reason?: string): void {
    this.quitReason ??= reason;
    this.isClosed = true;
    this.onEnd();
  }
}
