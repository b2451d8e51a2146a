import { type Address, formatAddress } from '../../base/address.ts';
import { messageOf, SrTapeError } from '../../base/error.ts';
import { connectTo } from '../../base/sockets.ts';
import { formatDuration, plural } from '../../base/units.ts';
import type { Recording } from '../../recorder/recording.ts';
import { type DriveObserver, Driver, type Ending } from '../../replayer/driver.ts';
import type { StepPlan } from '../../store/plans.ts';
import { hasInputs } from '../../store/script.ts';
import { type Batches, IDLE } from '../../wire/batches.ts';
import { encodeBatch, inputOf } from '../../wire/jsonl.ts';
import { decodeSnapshot, type Profile, snapshotNumber } from '../../wire/profile.ts';
import type { Integer, Value } from '../../wire/value.ts';

interface Snapshot {
  step: number;
  payload: Buffer;
  /** With named fields. */
  value: Value;
}

export interface SessionSetup {
  address: Address;
  profile: Profile;
  /** One for each step from 1 on, as from a JSONL file. */
  batches: Batches;
  /** How many snapshots to take. Infinite means until either side stops. */
  ticks: number;
  stallMs?: number;
}

/** Below this, a server is answering each batch at once, and no batch can be late. */
const FREE_RUNNING_PERIOD_MS = 20;

/** The test client's one connection: a batch after every snapshot, empty if there is nothing to send. */
export class ClientSession {
  last: Snapshot | undefined;
  tick: Integer = 0;
  /** If set before `run`, every frame goes to it. */
  recording: Recording | undefined;
  readonly #setup: SessionSetup;
  readonly #listeners: ((snapshot: Snapshot) => void)[] = [];
  readonly #queue: (Buffer | (() => void))[] = [];
  #dueAction: (() => void) | undefined;
  readonly #lateSteps: number[] = [];
  #driver: Driver | undefined;
  #stopsWhenIdle = false;
  #stopsAfter = Number.POSITIVE_INFINITY;
  /** The step by which the last input has surely shown, even if it was late. */
  #settledAt = 0;
  #meanPeriodMs = 0;

  constructor(setup: SessionSetup) {
    this.#setup = setup;
  }

  /** The first step whose scripted inputs may have come too late for it. */
  get firstLateStep(): number | undefined {
    const mattered = (step: number): boolean => hasInputs(this.#setup.batches.at(step - 1) ?? IDLE);
    return this.#meanPeriodMs < FREE_RUNNING_PERIOD_MS ? undefined : this.#lateSteps.find(mattered);
  }

  onSnapshot(listener: (snapshot: Snapshot) => void): void {
    this.#listeners.push(listener);
  }

  /** Sent on the next step that has nothing else. */
  queue(batch: Buffer): void {
    this.#queue.push(batch);
  }

  /** Queues one action, stamped with the last tick. */
  press(action: Value): void {
    const { profile } = this.#setup;
    this.queue(encodeBatch([inputOf(this.tick, action, profile)], profile));
  }

  /** Calls back once the batches queued so far have shown their effect. */
  afterQueue(action: () => void): void {
    this.#queue.push(action);
  }

  get queued(): number {
    return this.#queue.length;
  }

  stop(): void {
    this.#stopsAfter = -1;
    this.#driver?.stop();
  }

  /** Stops once the last queued batch has shown its effect. */
  stopWhenIdle(): void {
    this.#stopsWhenIdle = true;
  }

  /** Throws for a connection or protocol error. */
  async run(): Promise<void> {
    const { address, profile, ticks, stallMs } = this.#setup;
    const socket = await connectTo(address);
    const startedAt = performance.now();
    const feed = { take: (step: number): StepPlan => this.#plan(step) };
    const driver = new Driver(socket, { feed, steps: ticks, profile, stallMs, observer: this.#observer() });
    this.#driver = driver;
    if (this.recording) this.recording.framing = driver.framing;
    if (this.#stopsAfter < 0) driver.stop();
    const ending = await driver.done.finally(() => socket.destroySoon());
    this.#meanPeriodMs = (performance.now() - startedAt) / driver.steps;
    this.recording?.observe({ type: 'close', by: ending.kind === 'closed' ? 'server' : 'client' });
    const problem = this.#problemWith(ending, driver.steps);
    if (problem) throw new SrTapeError('protocol-error', `The server at ${formatAddress(address)} ${problem}.`);
  }

  #plan(step: number): StepPlan {
    if (step === 0) return { step, inputs: [], gapMs: 0 };
    const scripted = this.#setup.batches.at(step - 1);
    const payload = scripted && hasInputs(scripted) ? scripted : this.#nextQueued();
    const isDone =
      this.#stopsWhenIdle && !payload && !this.#dueAction && this.queued === 0 && step > this.#setup.batches.length;
    if (isDone) this.#stopsAfter = Math.min(this.#stopsAfter, Math.max(step - 1, this.#settledAt));
    return { step, inputs: [{ index: step - 1, payload: payload ?? IDLE }], gapMs: 0 };
  }

  #nextQueued(): Buffer | undefined {
    const next = this.#dueAction ? undefined : this.#queue.shift();
    if (typeof next !== 'function') return next;
    this.#dueAction = next;
    return undefined;
  }

  #observer(): DriveObserver {
    return {
      snapshot: (step, payload) => this.#receive(step, payload),
      sent: ({ inputs }, step) => {
        if (inputs.some(({ payload }) => hasInputs(payload))) this.#settledAt = step + 1;
        for (const { payload: bytes } of inputs)
          this.recording?.observe({ type: 'frame', direction: 'client', step, bytes });
      },
      uncertain: (uncertain) => {
        this.#lateSteps.push(uncertain.send);
        this.recording?.observe({ type: 'uncertain', uncertain: { ...uncertain, send: uncertain.send - 1 } });
      },
    };
  }

  #receive(step: number, payload: Buffer): void {
    const { profile } = this.#setup;
    this.recording?.observe({ type: 'frame', direction: 'server', step, bytes: payload });
    try {
      this.last = { step, payload, value: decodeSnapshot(payload, profile) };
    } catch (error) {
      throw new SrTapeError('protocol-error', `Snapshot ${step} cannot be read. ${messageOf(error)}`);
    }
    this.tick = snapshotNumber(payload, 'tick', profile) ?? step;
    for (const listener of this.#listeners) listener(this.last);
    if (step >= this.#settledAt) {
      this.#dueAction?.();
      this.#dueAction = undefined;
    }
    if (step >= this.#stopsAfter) this.#driver?.stop();
  }

  #problemWith(ending: Ending, steps: number): string | undefined {
    const { ticks } = this.#setup;
    if (ending.kind === 'stalled')
      return `sent no snapshot for ${formatDuration(ending.waitedMs)}, after ${plural(steps, 'snapshot')}`;
    if ('reason' in ending) return `does not frame as expected: ${ending.reason}`;
    if (ending.kind !== 'closed') return undefined;
    if (this.#driver?.isInMidFrame) return `closed the connection inside snapshot ${steps}`;
    return steps === 0 || Number.isFinite(ticks)
      ? `closed the connection after ${plural(steps, 'snapshot')}`
      : undefined;
  }
}
