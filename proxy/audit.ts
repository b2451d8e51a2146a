import { type Cadence, RUSHED_SHARE } from './cadence.ts';

/** A send that the server may have read after the step that it was meant for. */
export interface Doubt {
  /** The number that the sender gave it. */
  send: number;
  step: number;
  latestStep: number;
  reason: string;
}

interface Pending extends Doubt {
  sentAt: number;
  /** Snapshots begun since. */
  seen: number;
  /** A regular interval has passed since, so the server has surely read it. */
  isRead: boolean;
}

/** A send is judged once this many snapshots have followed it. */
export const AUDIT_STEPS = 3;
const LATEST_STEP_DISTANCE_MAX = 40;

/**
 * Judges whether sends reached the server in time. A process cannot see its own stall on waking, so
 * this also looks at the snapshots that follow: they come too soon after a send that was late.
 */
export class SendAudit {
  readonly #cadence: Cadence;
  readonly #onDoubt: (doubt: Doubt) => void;
  #pending: Pending[] = [];
  #lastBeganAt = Number.NEGATIVE_INFINITY;

  constructor(cadence: Cadence, onDoubt: (doubt: Doubt) => void) {
    this.#cadence = cadence;
    this.#onDoubt = onDoubt;
  }

  /** `now` is taken after the write, so that a stall before the write counts. */
  sent(send: number, now: number, knownReason?: string): void {
    const { begun: step, budget, lateness } = this.#cadence;
    const lateReason =
      step === 0 ? 'before the first snapshot' : lateness > budget / 2 ? 'after a stall' : 'outside the window';
    const reason = knownReason ?? (this.#cadence.asleepFor(now) > budget ? lateReason : '');
    this.#pending.push({ send, step, latestStep: step + 1, reason, sentAt: now, seen: 0, isRead: false });
  }

  /** Call after the cadence has been told. */
  snapshotBegan(now: number): void {
    const { period, budget, begun } = this.#cadence;
    const wasRegular = now - this.#lastBeganAt >= RUSHED_SHARE * period;
    this.#lastBeganAt = now;
    for (const pending of this.#pending) {
      const elapsed = now - pending.sentAt;
      pending.seen++;
      if (pending.seen <= AUDIT_STEPS && elapsed < pending.seen * period - budget) pending.reason ||= 'after a stall';
      if (pending.isRead) continue;
      pending.latestStep = Math.max(pending.latestStep, begun - 1);
      pending.isRead = pending.seen > 1 && wasRegular && elapsed >= period;
    }
    this.#settle(({ seen, isRead }) => seen >= (isRead ? AUDIT_STEPS : LATEST_STEP_DISTANCE_MAX));
  }

  /** Judges the rest on what has been seen. */
  end(): void {
    this.#settle(() => true);
  }

  #settle(isDue: (pending: Pending) => boolean): void {
    const due = this.#pending.filter(isDue);
    if (due.length > 0) this.#pending = this.#pending.filter((pending) => !isDue(pending));
    for (const { send, step, latestStep, reason } of due) if (reason) this.#onDoubt({ send, step, latestStep, reason });
  }
}
