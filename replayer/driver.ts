import type { Socket } from 'node:net';
import type { ShimChannel } from '../builds/shim/channel.ts';
import type { StepChannel } from '../builds/step-channel.ts';
import { SendAudit, type UncertainSend } from '../proxy/audit.ts';
import { Cadence, NEIGHBOURS } from '../proxy/cadence.ts';
import type { StepPlan } from '../store/plans.ts';
import { Framer, type Framing } from '../wire/framer.ts';
import { knownPrefix, type Prefix } from '../wire/prefix.ts';
import type { Profile } from '../wire/profile.ts';
import { ClientStream } from './client-stream.ts';
import type { Feed } from './feed.ts';
import type { Pace } from './options.ts';
import { STALL_MS, StallWatch } from './stall.ts';

export interface DriveObserver {
  snapshot(step: number, payload: Buffer): void;
  /** The frame has a plausible length, and is made of parts of others. */
  isBroken?(payload: Buffer): boolean;
  /** `step` is later than the plan's where a snapshot overtook it. */
  sent?(plan: StepPlan, step: number): void;
  /** `send` is the plan's step. In real time only. */
  uncertain?(uncertain: UncertainSend): void;
  /** On the step channel: how long the server took from the grant to this snapshot's first byte. */
  updated?(step: number, ms: number): void;
  /** The server turned out not to be held, before that could matter. The run goes on in real time. */
  unstepped?(reason: string | undefined): void;
  /** While the result is pending, nothing more is read. */
  pause?(): Promise<void> | undefined;
}

export interface DriveSetup {
  feed: Feed;
  /** The feed is asked for a step only once the snapshot before it is whole and observed. */
  isReactive?: boolean;
  /** How many snapshots to take. */
  steps: number;
  /** A late input puts off what it causes. With this, a run in real time goes on for long enough to see it. */
  outlastsLateInputs?: boolean;
  /** After its last step the connection stays open, and the server is given no more. */
  holds?: object;
  profile: Profile;
  /** What to frame with until the server shows its own. */
  prefix?: Prefix;
  /** With neither, the run is in real time. */
  shim?: ShimChannel;
  channel?: StepChannel;
  /** How many steps the shim may be granted beyond the last snapshot. */
  stepsAhead?: number;
  /** How much longer than the recorded server a step may take. */
  stallMs?: number;
  observer: DriveObserver;
}

export type Ending =
  | { kind: 'finished' | 'closed' }
  | { kind: 'stalled'; waitedMs: number }
  | { kind: 'unframed' | 'stepping-lost'; reason: string };

/** Inputs wait in the server's receive buffer until their step, so they must fit in it. */
const BYTES_AHEAD_MAX = 16 * 1024;
/** How long the last snapshots of a dead server may take to arrive. */
const DRAIN_MS = 250;

/** Plays the client's part on one connection: each step's inputs go out as the snapshot before it begins. */
export class Driver {
  readonly done: Promise<Ending>;
  readonly framing: Framing;
  readonly stream: ClientStream = new ClientStream();
  /** Snapshots received whole. */
  steps = 0;
  /** Some snapshot came before the server had been sent a batch for each, so it does not wait for input. */
  outranInputs = false;
  readonly #socket: Socket;
  readonly #setup: DriveSetup;
  readonly #framer: Framer;
  readonly #cadence: Cadence;
  readonly #audit: SendAudit;
  readonly #stalls: StallWatch;
  #channel: StepChannel | undefined;
  #settle: { resolve(ending: Ending): void; reject(error: unknown): void } | undefined;
  /** Plans that the shim has been granted, and whose step has not come. */
  readonly #granted: { plan: StepPlan; start: number }[] = [];
  #nextPlan = 0;
  #inputsSent = 0;
  /** When the last snapshot that was asked for was observed. Every input had gone out by then. */
  #endedAt: number | undefined;
  #bytesReceived = 0;
  #grants = { total: 0, sinceBegin: 0, lastAt: 0 };
  #isFeeding = false;
  #hasDied = false;
  #gapMs = 0;

  constructor(socket: Socket, setup: DriveSetup) {
    const { profile, prefix, channel, observer } = setup;
    this.#socket = socket;
    this.#setup = setup;
    this.#channel = channel;
    this.framing = { prefix: knownPrefix(profile.prefix, prefix), limits: profile.limits };
    this.#framer = new Framer(this.framing);
    this.#cadence = new Cadence(profile.sleepMs);
    this.#audit = new SendAudit(this.#cadence, (uncertain) => {
      if (this.pace === 'realtime') observer.uncertain?.(uncertain);
    });
    this.done = new Promise((resolve, reject) => {
      this.#settle = { resolve, reject };
    });
    this.#stalls = new StallWatch(setup.shim, (waitedMs) =>
      this.#endOrBlameFraming(this.#hasDied ? { kind: 'closed' } : { kind: 'stalled', waitedMs }),
    );
    if (channel) channel.onChange = () => this.#guarded(() => this.#advance());
    if (setup.shim) setup.shim.onEnd = () => this.#guarded(() => this.#advance());
    socket.on('data', (chunk: Buffer) => this.#guarded(() => this.#receive(chunk)));
    for (const event of ['end', 'close']) socket.on(event, () => this.#endOrBlameFraming({ kind: 'closed' }));
    this.#guarded(() => this.#advance());
    this.#restartStallTimer();
  }

  get pace(): Pace {
    return this.#channel || this.#setup.shim ? 'step' : 'realtime';
  }

  get isInMidFrame(): boolean {
    return this.#cadence.begun > this.steps;
  }

  stop(): void {
    this.#end({ kind: 'finished' });
  }

  /** From now on, silence means that the connection is closed. */
  serverDied(): void {
    this.#hasDied = true;
    this.#restartStallTimer();
  }

  fail(error: unknown): void {
    this.#settle?.reject(error);
    this.stop();
  }

  #guarded(action: () => void): void {
    try {
      if (this.#settle) action();
    } catch (error) {
      this.fail(error);
    }
  }

  #receive(chunk: Buffer): void {
    const now = performance.now();
    const { observer, steps, holds } = this.#setup;
    const events = this.#framer.push(chunk);
    this.#bytesReceived += chunk.length;
    for (const { type } of events) if (type === 'begin') this.#snapshotBegan(now);
    // Inputs go out before any time is spent on observing.
    this.#advance();
    for (const event of events) {
      if (!this.#settle) return;
      if (event.type === 'unframed') this.#end({ kind: 'unframed', reason: event.reason });
      if (event.type !== 'frame') continue;
      if (observer.isBroken?.(event.payload)) {
        this.#end({ kind: 'unframed', reason: `frame ${this.steps} is not one value` });
        return;
      }
      observer.snapshot(this.steps++, event.payload);
      this.#announce();
      this.#restartStallTimer();
      if (this.steps >= steps && this.#hasOutlasted(now)) this.stop();
      if (this.steps >= steps && holds) this.#socket.unshift(this.#framer.takeAfter(event, events));
    }
    this.#advance();
    const pause = observer.pause?.();
    if (!pause) return;
    this.#socket.pause();
    this.#waitFor(pause, () => this.#socket.resume());
  }

  /** An input can be late by as long as we heard nothing, and by as many snapshots as queued up. */
  #hasOutlasted(now: number): boolean {
    const [{ steps, outlastsLateInputs }, { longestBacklog, longestGap }] = [this.#setup, this.#cadence];
    if (!outlastsLateInputs || this.pace === 'step') return true;
    this.#endedAt ??= performance.now();
    return this.steps >= steps + NEIGHBOURS + longestBacklog && now >= this.#endedAt + longestGap;
  }

  #snapshotBegan(now: number): void {
    const channel = this.#channel;
    const isFirst = this.#cadence.begun === 0;
    // A loop that sends before it reads has nothing to be held at before its first snapshot.
    if (channel && (isFirst ? !channel.isConnected : this.#grants.sinceBegin === 0)) {
      this.#loseStepping(
        channel.isConnected ? 'it sends snapshots without a read or a sleep to hold it at' : undefined,
      );
    }
    if (this.#grants.sinceBegin > 0) this.#setup.observer.updated?.(this.#cadence.begun, now - this.#grants.lastAt);
    this.#grants.sinceBegin = 0;
    this.outranInputs ||= this.#cadence.begun > this.#inputsSent;
    this.#cadence.snapshotBegan(now);
    this.#audit.snapshotBegan(now);
  }

  #loseStepping(seen: string | undefined): void {
    const reason = this.#channel?.quitReason ?? seen;
    if (this.#grants.total > 0) {
      this.#end({ kind: 'stepping-lost', reason: reason ?? 'it stopped answering' });
      return;
    }
    this.#channel?.turnOff();
    this.#channel = undefined;
    this.#setup.observer.unstepped?.(reason);
  }

  #advance(): void {
    const { begun } = this.#cadence;
    // The byte order may be known only once the first frame's prefix is whole.
    const canFrame = begun === 0 || this.steps > 0 || (this.framing.prefix ?? this.#setup.prefix) !== undefined;
    const { shim, isReactive } = this.#setup;
    // A run that is stopped early must not leave the server much more to do than it has done.
    const stepsAhead = Math.min(this.#setup.stepsAhead ?? 0, begun);
    if (shim?.quitReason !== undefined) this.#end({ kind: 'stepping-lost', reason: shim.quitReason });
    // Granting many steps at a time wakes the server less often.
    const isRunningLow = shim && this.steps > 0 && this.#nextPlan <= begun + stepsAhead / 2;
    const last = Math.min(isReactive ? this.steps : begun + (isRunningLow ? stepsAhead : 0), this.#setup.steps - 1);
    while (this.#settle && canFrame && !this.#isFeeding && this.#isDue(this.#nextPlan, last)) {
      const plan = this.#setup.feed.take(this.#nextPlan);
      if (plan instanceof Promise) this.#awaitPlan(plan);
      else this.#send(plan);
    }
    if (this.#channel?.quitReason !== undefined) this.#loseStepping(undefined);
    const heldAfter = this.#channel?.heldAfter;
    if (heldAfter === undefined || heldAfter > this.#bytesReceived || this.#isFeeding || !this.#settle) return;
    if ((isReactive && this.#nextPlan <= begun) || (this.#setup.holds && begun >= this.#setup.steps)) return;
    this.#grants.lastAt = performance.now();
    this.#channel?.grant(this.stream.written);
    this.#grants.total++;
    this.#grants.sinceBegin++;
  }

  #awaitPlan(plan: Promise<StepPlan>): void {
    this.#isFeeding = true;
    this.#waitFor(plan, (ready) => {
      this.#isFeeding = false;
      this.#send(ready);
      this.#advance();
    });
  }

  #isDue(step: number, last: number): boolean {
    const bytesAhead = this.stream.written - (this.#granted[0]?.start ?? this.stream.written);
    return step <= last && (step <= this.#cadence.begun || bytesAhead < BYTES_AHEAD_MAX);
  }

  #send(plan: StepPlan): void {
    const [{ shim, observer }, { begun }, start] = [this.#setup, this.#cadence, this.stream.written];
    const { bytes, deliveries } = this.stream.take(plan, this.framing.prefix ?? this.#setup.prefix, !!shim);
    this.#nextPlan++;
    this.#inputsSent += plan.inputs.length;
    if (bytes.length > 0) this.#socket.write(bytes);
    if (shim) {
      shim.grant(plan, deliveries, plan.step >= this.#setup.steps - 1);
      this.#granted.push({ plan, start });
      this.#announce();
      return;
    }
    this.#gapMs = plan.gapMs;
    if (bytes.length === 0) return;
    this.#audit.sent(plan.step, performance.now(), plan.step < begun ? 'after a stall' : undefined);
    observer.sent?.(plan, begun);
  }

  /** The observer hears of a granted plan only when its step comes, since the run may end sooner. */
  #announce(): void {
    if (this.#granted[0]?.plan.step !== this.steps) return;
    const { plan } = this.#granted.shift() as { plan: StepPlan };
    this.#gapMs = plan.gapMs;
    this.#setup.observer.sent?.(plan, plan.step);
  }

  #waitFor<Result>(promise: Promise<Result>, then: (result: Result) => void): void {
    const resume = (result: Result): void => {
      then(result);
      this.#restartStallTimer();
    };
    this.#stalls.excusing(promise).then(
      (result) => this.#guarded(() => resume(result)),
      (error: unknown) => this.fail(error),
    );
  }

  #restartStallTimer(): void {
    this.#stalls.restart(this.#hasDied ? DRAIN_MS : (this.#setup.stallMs ?? STALL_MS) + Math.max(0, this.#gapMs));
  }

  #endOrBlameFraming(ending: Ending): void {
    const [suspicion] = this.#framer.giveUpIfSuspect();
    this.#end(suspicion?.type === 'unframed' ? { kind: 'unframed', reason: suspicion.reason } : ending);
  }

  #end(ending: Ending): void {
    if (!this.#settle) return;
    this.#settle.resolve(ending);
    this.#settle = undefined;
    this.#stalls.stop();
    this.#audit.end();
    if (this.steps >= this.#setup.steps && this.#setup.holds) return void this.#socket.pause();
    // A FIN, with the rest read and dropped: a reset would look like an error to the server.
    const hangUp = (): void => void this.#socket.end().resume();
    if (this.#setup.shim) this.#setup.shim.endRun(hangUp);
    else hangUp();
    this.#channel?.turnOff();
  }
}
