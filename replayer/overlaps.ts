import type { LateThread } from '../builds/entropy.ts';
import type { Overlap } from '../builds/shim/channel.ts';

/** More than the steps that a run goes on for after it has diverged. */
const RECENT_MAX = 256;
const RUNS_MAX = 3;
const MARGIN_US = 1000;

/** On a machine half as fast, it would not be done in time. */
const isSlow = ({ workUs, restUs }: Overlap): boolean => 2 * workUs >= restUs;

function lateBy({ step, choice, workUs, restUs }: Overlap): LateThread {
  return { step, choice, lengthUs: Math.min(Math.max(2 * workUs, restUs) + MARGIN_US, 999_999_999) };
}

/** The work that a run's threads did while its loop rested, as far as it is worth making one of them late. */
export class Overlaps {
  readonly #recent: Overlap[] = [];
  /** The 1st, the 2nd, the 4th and so on. */
  readonly #slow: Overlap[] = [];
  #slowCount = 0;

  add(overlap: Overlap): void {
    if (this.#recent.push(overlap) > RECENT_MAX) this.#recent.shift();
    if (isSlow(overlap) && Number.isInteger(Math.log2(++this.#slowCount))) this.#slow.push(overlap);
  }

  /** The likeliest first. Where the reference is known to have had a late thread, work of any length counts. */
  toTry(divergedAt = Number.POSITIVE_INFINITY, referenceWasLate = false): LateThread[] {
    const isBefore = ({ step }: Overlap): boolean => step <= divergedAt;
    const counts = (overlap: Overlap): boolean => isSlow(overlap) || (referenceWasLate && Number.isFinite(divergedAt));
    const [slow, recent] = [this.#slow, this.#recent.filter(isBefore).filter(counts)];
    const likeliest = Number.isFinite(divergedAt) ? [recent.at(-1), recent.at(-2)] : [slow[0], slow.at(-1)];
    const chosen = new Set([...likeliest, slow[0], slow[1]].filter((overlap) => overlap !== undefined));
    return [...chosen].slice(0, RUNS_MAX).map(lateBy);
  }
}
