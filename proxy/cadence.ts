const INTERVALS_KEPT = 20;
/** With fewer intervals than this, a loop's kind is not yet known. */
const INTERVALS_TO_JUDGE = 8;
/** A fixed-rate loop overshoots its period by less than this. */
const SLEEP_MARGIN_MS = 0.75;
/** Snapshots closer together than this share of a period were queued up, or the server is catching up. */
const EARLY_SHARE = 0.65;
/** How many snapshots to either side are looked at to judge one. */
export const NEIGHBOURS = 3;

/** The intervals between a server's snapshots, and what they say about when the server is asleep. Times are in ms. */
export class Cadence {
  /** How many snapshots have begun. An input sent now belongs to this step, if it is in time. */
  begun = 0;
  period: number;
  /** The server sleeps for a known time after each update. Otherwise its update may take most of the period. */
  sleepsFixed = false;
  /** The most snapshots that were ever queued up. */
  longestBacklog = 0;
  /** The longest wait for a snapshot, the first included. */
  longestGap = 0;
  #backlog = 0;
  readonly #startedAt = performance.now();
  readonly #sleepMs: number;
  readonly #times: number[] = [];
  #firstAt: number | undefined;
  readonly #intervals = new Float64Array(INTERVALS_KEPT);

  constructor(sleepMs: number) {
    this.#sleepMs = sleepMs;
    this.period = sleepMs;
  }

  /** For how long after a snapshot begins the gate lets inputs through. */
  get window(): number {
    return this.sleepsFixed ? 0.7 * this.#sleepMs : 0.25 * this.#trustedPeriod;
  }

  /** For how long after a snapshot begins an input is taken to be in time. It leaves the window some slack. */
  get budget(): number {
    return this.sleepsFixed ? 0.9 * this.#sleepMs : 0.35 * this.#trustedPeriod;
  }

  get #trustedPeriod(): number {
    return this.begun > NEIGHBOURS ? this.period : Math.min(this.period, this.#sleepMs);
  }

  snapshotBegan(now: number): void {
    const times = this.#times;
    this.begun++;
    this.#firstAt ??= now;
    this.longestGap = Math.max(this.longestGap, now - (times.at(-1) ?? this.#startedAt));
    if (times.push(now) > INTERVALS_KEPT + 1) times.shift();
    const sorted = this.#intervals.subarray(0, times.length - 1);
    for (let index = 0; index < sorted.length; index++)
      sorted[index] = (times[index + 1] as number) - (times[index] as number);
    sorted.sort();
    this.period = sorted[sorted.length >> 1] ?? this.#sleepMs;
    this.sleepsFixed = sorted.length >= INTERVALS_TO_JUDGE && (sorted[0] ?? 0) > this.#sleepMs + SLEEP_MARGIN_MS;
    // At the start there is no period to go by, but what came in one read was queued.
    this.#backlog = this.isInBacklog || now === times.at(-2) ? this.#backlog + 1 : 0;
    this.longestBacklog = Math.max(this.longestBacklog, this.#backlog);
  }

  /** When a recent step's snapshot was seen to begin. */
  beganAt(step: number): number | undefined {
    return this.#times[step - this.begun + this.#times.length];
  }

  /** Whether the last snapshot was queued behind the one before. A long backlog shortens the median, but not the mean. */
  get isInBacklog(): boolean {
    const [last, before] = [this.#times.at(-1), this.#times.at(-2)];
    if (last === undefined || before === undefined) return false;
    const mean = (last - (this.#firstAt ?? last)) / (this.begun - 1);
    return last - before < EARLY_SHARE * Math.max(this.period, Math.min(mean, this.#sleepMs));
  }

  #isEarly(step: number): boolean {
    return (this.#delay(step, -1) ?? 0) < (EARLY_SHARE - 1) * this.period;
  }

  /**
   * How much later than due a snapshot was seen, through our stall or the server's slow update.
   * The snapshots after it count once they have come: a process cannot see its own stall on waking.
   */
  lateness(step: number): number {
    if (this.beganAt(step) === undefined || this.#isEarly(step)) return Number.POSITIVE_INFINITY;
    let lateness = 0;
    // At a fixed rate, a slow update shortens the sleep for as long as it stays slow.
    for (let distance = this.sleepsFixed ? -1 : -NEIGHBOURS; distance <= NEIGHBOURS; distance++) {
      lateness = Math.max(lateness, this.#delay(step, distance) ?? 0);
    }
    return lateness;
  }

  /** How far the intervals around a step stray from the period, where that hides how long an update took. */
  jitter(step: number): number {
    let jitter = 0;
    for (let near = step - NEIGHBOURS + 1; near <= step + NEIGHBOURS && !this.sleepsFixed; near++) {
      jitter = Math.max(jitter, Math.abs(this.#delay(near, -1) ?? 0));
    }
    return jitter;
  }

  /** How much later `step` began than the snapshot `distance` steps away from it would suggest. */
  #delay(step: number, distance: number): number | undefined {
    const [time, other] = [this.beganAt(step), this.beganAt(step + distance)];
    return time === undefined || other === undefined ? undefined : time - other + distance * this.period;
  }
}
