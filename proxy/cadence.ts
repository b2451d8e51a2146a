const INTERVALS_KEPT = 20;
/** With fewer intervals than this, a loop's kind is not yet known. */
const INTERVALS_TO_JUDGE = 8;
/** A fixed-rate loop overshoots its period by less than this. */
const SLEEP_MARGIN_MS = 0.75;
/** Snapshots closer together than this share of a period were queued up, or the server is catching up. */
export const RUSHED_SHARE = 0.65;
const LOOK_BACK = 3;

/** The rhythm of a server's snapshots, and what it says about when the server is asleep. Times are in ms. */
export class Cadence {
  /** How many snapshots have begun. An input sent now belongs to this step, if it is in time. */
  begun = 0;
  period: number;
  /** The server sleeps for a known time after each update. Otherwise its update may take most of the period. */
  sleepsFixed = false;
  /** How much later than its rhythm the last snapshot was seen: our stall, or the server's slow update. */
  lateness = 0;
  readonly #sleepMs: number;
  readonly #times: number[] = [];

  constructor(sleepMs: number) {
    this.#sleepMs = sleepMs;
    this.period = sleepMs;
  }

  get lastBeganAt(): number | undefined {
    return this.#times.at(-1);
  }

  /** For how long after a snapshot begins the gate lets inputs through. */
  get window(): number {
    return this.sleepsFixed ? 0.7 * this.#sleepMs : 0.25 * this.period;
  }

  /** For how long after a snapshot begins an input is taken to be in time. It leaves the window some slack. */
  get budget(): number {
    return this.sleepsFixed ? 0.9 * this.#sleepMs : 0.35 * this.period;
  }

  /** The longest that the server may have been asleep at `now`. */
  asleepFor(now: number): number {
    const beganAt = this.lastBeganAt;
    return beganAt === undefined ? Number.POSITIVE_INFINITY : now - beganAt + this.lateness;
  }

  snapshotBegan(now: number): void {
    const times = this.#times;
    this.begun++;
    if (times.push(now) > INTERVALS_KEPT + 1) times.shift();
    const intervals = times.slice(1).map((time, index) => time - (times[index] as number));
    const sorted = intervals.toSorted((left, right) => left - right);
    const shortest = sorted[0] ?? this.#sleepMs;
    this.period =
      sorted.length < 3 ? Math.min(this.#sleepMs, sorted.at(-1) ?? shortest) : (sorted[sorted.length >> 1] as number);
    this.sleepsFixed = sorted.length >= INTERVALS_TO_JUDGE && shortest > this.#sleepMs + SLEEP_MARGIN_MS;
    // At a fixed rate, a slow update eats into the sleep for as long as it stays slow.
    const earlier = times.slice(this.sleepsFixed ? -2 : -1 - LOOK_BACK, -1).reverse();
    const isRushed = (intervals.at(-1) ?? this.period) < RUSHED_SHARE * this.period;
    const delays = earlier.map((time, index) => now - time - (index + 1) * this.period);
    this.lateness = isRushed ? Number.POSITIVE_INFINITY : Math.max(0, ...delays);
  }
}
