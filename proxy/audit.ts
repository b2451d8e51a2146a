import { type Cadence, NEIGHBOURS } from './cadence.ts';

/** A send that the server may have read after the step that it was meant for. */
export interface UncertainSend {
  /** The number that the sender gave it. */
  send: number;
  step: number;
  latestStep: number;
  reason: string;
}

interface Pending extends Omit<UncertainSend, 'reason'> {
  sentAt: number;
  /** Empty once it is judged to have been in time. */
  reason: string | undefined;
  /** A regular interval has passed since, so the server has read it, unless a backlog shows yet. */
  isRead: boolean;
}

const LATEST_STEP_DISTANCE_MAX = 40;

/** Judges whether sends reached the server in time, each once a few more snapshots have shown the intervals around it. */
export class SendAudit {
  readonly #cadence: Cadence;
  readonly #onUncertain: (uncertain: UncertainSend) => void;
  #pending: Pending[] = [];

  constructor(cadence: Cadence, onUncertain: (uncertain: UncertainSend) => void) {
    this.#cadence = cadence;
    this.#onUncertain = onUncertain;
  }

  /** `now` is taken after the write, so that a stall before the write counts. */
  sent(send: number, now: number, knownReason?: string): void {
    const { begun: step } = this.#cadence;
    const reason = knownReason ?? (step === 0 ? 'before the first snapshot' : undefined);
    this.#pending.push({ send, step, latestStep: step + 1, reason, sentAt: now, isRead: false });
  }

  /** Call after the cadence has been told. */
  snapshotBegan(now: number): void {
    const { period, begun, isInBacklog } = this.#cadence;
    for (const pending of this.#pending) {
      if (begun - pending.step >= NEIGHBOURS) pending.reason ??= this.#judge(pending);
      if (pending.isRead && !isInBacklog) continue;
      pending.latestStep = Math.max(pending.latestStep, begun - 1);
      pending.isRead = begun - pending.step > 1 && !isInBacklog && now - pending.sentAt >= period;
    }
    this.#settle(
      ({ step, latestStep, reason, isRead }) =>
        begun - step >= LATEST_STEP_DISTANCE_MAX || (isRead && begun - (reason ? latestStep : step) >= NEIGHBOURS),
    );
  }

  /** Judges the rest on what has been seen. */
  end(): void {
    for (const pending of this.#pending)
      if (!pending.isRead) pending.latestStep = Math.max(pending.latestStep, this.#cadence.begun);
    this.#settle(() => true);
  }

  #judge({ step, sentAt }: Pending): string {
    const cadence = this.#cadence;
    const offset = sentAt - (cadence.beganAt(step - 1) ?? 0);
    if (offset > cadence.budget) return 'outside the window';
    return offset + cadence.lateness(step - 1) + cadence.jitter(step - 1) > cadence.budget ? 'after a stall' : '';
  }

  #settle(isDue: (pending: Pending) => boolean): void {
    const due = this.#pending.filter(isDue);
    if (due.length > 0) this.#pending = this.#pending.filter((pending) => !isDue(pending));
    for (const pending of due) {
      const { send, step, latestStep, reason = this.#judge(pending) } = pending;
      if (reason) this.#onUncertain({ send, step, latestStep, reason });
    }
  }
}
