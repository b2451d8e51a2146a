import { ByteQueue } from '../wire/byte-queue.ts';
import { SendAudit, type UncertainSend } from './audit.ts';
import { Cadence } from './cadence.ts';

export const GATE_MODES = ['window', 'hold', 'off'] as const;
export type GateMode = (typeof GATE_MODES)[number];

export interface GatePorts {
  now(): number;
  /** Sends bytes to the server. */
  write(bytes: Buffer): void;
  /** A whole frame has gone out. */
  sent(payload: Buffer, step: number): void;
  /** `send` counts frames from 0. */
  uncertain(uncertain: UncertainSend): void;
  serverWaits(waits: boolean): void;
}

const FIRST_SNAPSHOT_WAIT_MS = 1000;
const WAIT_MS = { least: 10, most: 500 };
const HELD_BYTES_MAX = 1024 * 1024;
/** This many steps in a row show that a server waits for input, or that it does not after all. */
const STEPS_TO_SWITCH = 3;

/**
 * Decides when the client's bytes go to the server, so that each input's step is known. It has no
 * sockets or timers: its owner calls `poll` after every event, and again at `deadline`.
 */
export class Gate {
  readonly #ports: GatePorts;
  readonly #cadence: Cadence;
  readonly #audit: SendAudit;
  readonly #held = new ByteQueue();
  #mode: GateMode;
  readonly #frames: Buffer[] = [];
  #counts = { framedBytes: 0, writtenBytes: 0, frames: 0 };
  #heldSince: number | undefined;
  #snapshotIsFresh = false;
  #waits = false;
  #lastSend = { step: -1, atDeadline: false };
  #streak = 0;

  constructor(mode: GateMode, sleepMs: number, ports: GatePorts) {
    this.#mode = mode;
    this.#ports = ports;
    this.#cadence = new Cadence(sleepMs);
    this.#audit = new SendAudit(this.#cadence, (uncertain) => ports.uncertain(uncertain));
  }

  /** When the oldest held byte must go out. Nothing while none is held. */
  get deadline(): number | undefined {
    if (this.#heldSince === undefined) return undefined;
    const { begun, period } = this.#cadence;
    const wait = Math.min(Math.max(2 * period, WAIT_MS.least), WAIT_MS.most);
    return this.#heldSince + (begun === 0 ? FIRST_SNAPSHOT_WAIT_MS : wait);
  }

  get step(): number {
    return this.#cadence.begun;
  }

  clientBytes(chunk: Buffer): void {
    this.#heldSince ??= this.#ports.now();
    this.#held.push(chunk);
  }

  /** The bytes so far complete a frame of `size` bytes, prefix included. */
  clientFrame(payload: Buffer, size: number): void {
    this.#counts.framedBytes += size;
    this.#frames.push(payload);
  }

  snapshotBegan(now: number): void {
    const followsSend = this.#lastSend.step === this.step;
    const suggestsChange = this.#waits ? !followsSend : followsSend && this.#lastSend.atDeadline;
    this.#streak = suggestsChange ? this.#streak + 1 : 0;
    if (this.#streak === STEPS_TO_SWITCH) {
      [this.#waits, this.#streak] = [!this.#waits, 0];
      this.#ports.serverWaits(this.#waits);
    }
    // The long wait for a first snapshot must not count against the short ones that follow.
    if (this.step === 0 && this.#heldSince !== undefined) this.#heldSince = now;
    this.#cadence.snapshotBegan(now);
    this.#audit.snapshotBegan(now);
    this.#snapshotIsFresh = true;
  }

  setMode(mode: GateMode): void {
    this.#mode = mode;
  }

  poll(): void {
    const [now, deadline, isFresh] = [this.#ports.now(), this.deadline, this.#snapshotIsFresh];
    this.#snapshotIsFresh = false;
    if (deadline === undefined) return;
    const { window, period } = this.#cadence;
    const asleepFor = now - (this.#cadence.beganAt(this.step - 1) ?? 0) + this.#cadence.lateness(this.step - 1);
    const isAsleep = asleepFor <= window && (isFresh || this.#mode === 'window');
    // With no snapshot due before the deadline, just after this one is the best moment left.
    const isLastChance = isFresh && now + period >= deadline;
    if (this.#mode === 'off' || this.#waits || this.#held.size > HELD_BYTES_MAX) this.flush();
    else if ((isAsleep || isLastChance) && this.#frames.length > 0) this.#release(this.#counts.framedBytes);
    else if (now >= deadline) this.flush('at a deadline');
  }

  /** Sends all that is held, a half-received frame too. */
  flush(reason?: string): void {
    this.#release(this.#counts.writtenBytes + this.#held.size, reason);
  }

  end(): void {
    this.#audit.end();
  }

  #release(end: number, reason?: string): void {
    const size = end - this.#counts.writtenBytes;
    if (size > 0) this.#ports.write(this.#held.take(size));
    const now = this.#ports.now();
    this.#counts.writtenBytes = end;
    this.#heldSince = this.#held.size > 0 ? now : undefined;
    for (const payload of this.#frames.splice(0)) {
      this.#lastSend = { step: this.step, atDeadline: reason !== undefined };
      this.#ports.sent(payload, this.step);
      this.#audit.sent(this.#counts.frames++, now, reason);
    }
  }
}
