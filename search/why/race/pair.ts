// Shrinks the difference between two schedules to two operations that change places.
// A cut keeps a run as it is up to one moment, and has its threads keep fixed ranks from there. So moving one operation
// across others changes nothing else, unless they touch the same thing.

import type { Cut, Sighting } from '../../../builds/probe/probe.ts';
import { differs, type ProbedBuild, type ProbedTrial } from '../probed-build.ts';

/** How many orders are tried before a moment counts as too late, while searching and then to be sure. */
const TRIES = { step: 8, moment: 4, last: 20, later: 24 };
/** Each time that a moment turns out not to be the last, the search goes on from there. */
const SEARCHES_MAX = 6;
/** Fixed ranks alone never give some outcomes. */
const HOLDS_IN_TURN: Cut['hold'][] = ['none', 'last', 'last', 'stirs'];

export interface Pair {
  step: number;
  /** The operation that came first in the run, and the one that it must come after for another outcome. */
  first: Sighting | undefined;
  second: Sighting | undefined;
  /** Where the other threads were at the first. */
  others: Sighting[];
  /** Two runs that differ by that swap alone. */
  runs: [ProbedTrial, ProbedTrial];
}

/** The highest number from `low` up to, but not including, `high` that holds. It is taken to hold for `low`. */
async function lastThatHolds(low: number, high: number, holds: (number: number) => Promise<boolean>): Promise<number> {
  if (high - low <= 1) return low;
  const middle = Math.floor((low + high) / 2);
  return (await holds(middle)) ? lastThatHolds(middle, high, holds) : lastThatHolds(low, middle, holds);
}

export class PairSearch {
  readonly #probed: ProbedBuild;
  readonly #usual: ProbedTrial;
  readonly #steps: number;
  /** The cut that last gave another outcome. */
  #open: Cut | undefined;

  /** `usual` is the run to be changed, and `step` the one by which another outcome must show. */
  constructor(probed: ProbedBuild, usual: ProbedTrial, step: number) {
    [this.#probed, this.#usual, this.#steps] = [probed, usual, step + 1];
  }

  /** For threads that can run in either order. Nothing if no cut changes the run. */
  async amongOrders(knownStep?: number): Promise<Pair | undefined> {
    const isOpenAt = (step: number): Promise<boolean> => this.#isOpen({ step, moment: 0 }, TRIES.step);
    const last = this.#steps - 1;
    const step = knownStep ?? ((await isOpenAt(last)) ? last : await lastThatHolds(-1, last, isOpenAt));
    if (step < 0 && !(await isOpenAt(step))) return undefined;
    const { moments } = (await this.#run({ step, moment: Number.POSITIVE_INFINITY, seed: 0, hold: 'none' })).report;
    for (let [search, moment] = [0, 0]; search < SEARCHES_MAX && moment < moments; search++, moment++) {
      moment = await lastThatHolds(moment, moments, (at) => this.#isOpen({ step, moment: at }, TRIES.moment));
      if (await this.#isOpen({ step, moment: moment + 1 }, TRIES.last)) continue;
      const later = await this.#openAfter(step, moment + 1, moments);
      if (later !== undefined) {
        moment = later - 1;
        continue;
      }
      const isOpen = this.#open?.hold === 'last' || (await this.#isOpen({ step, moment }, TRIES.last, ['last']));
      const pair = isOpen && (await this.#pairAt({ ...(this.#open as Cut), step, moment }));
      if (pair) return pair;
    }
    return undefined;
  }

  /** For a thread whose work outlasts a wait. `late` is the run in which it is late from the start of that work. */
  async withLateThread(late: ProbedTrial): Promise<Pair | undefined> {
    const { schedule } = late.conditions;
    const cutAt = (moment: number): Cut => ({ step: schedule?.late?.step ?? 0, moment, seed: 0, hold: 'late' });
    const { report } = await this.#run(cutAt(Number.POSITIVE_INFINITY), late);
    const moment = await lastThatHolds(0, report.moments, async (at) => differs(await this.#run(cutAt(at), late)));
    return this.#pairAt(cutAt(moment), late);
  }

  #run(cut: Cut, { conditions } = this.#usual): Promise<ProbedTrial> {
    return this.#probed.run({ schedule: conditions.schedule, cut }, this.#plan);
  }

  get #plan() {
    return {
      what: 'one schedule, changed from one moment on',
      steps: this.#steps,
      baseline: this.#usual,
      isSearch: true,
    };
  }

  /** Whether the outcome can still be changed from this moment on. */
  async #isOpen(at: Pick<Cut, 'step' | 'moment'>, tries: number, holds = HOLDS_IN_TURN): Promise<boolean> {
    let number = 0;
    const cutOf = (): Cut => {
      const known = number++ === 0 && this.#open && holds.includes(this.#open.hold) && this.#open;
      const fresh = { seed: this.#probed.newSeed(), hold: holds[number % holds.length] as Cut['hold'] };
      return { ...(known || fresh), ...at };
    };
    return (await this.#firstOpen(tries, cutOf)) !== undefined;
  }

  async #firstOpen(tries: number, cutOf: () => Cut): Promise<Cut | undefined> {
    const { schedule } = this.#usual.conditions;
    const hit = await this.#probed.look(tries, () => ({ schedule, cut: cutOf() }), this.#plan);
    await hit?.run[Symbol.asyncDispose]();
    this.#open = hit?.conditions.cut ?? this.#open;
    return hit?.conditions.cut;
  }

  /** Chance can make a moment look closed. Holding a thread back further on then still changes the run. */
  async #openAfter(step: number, first: number, end: number): Promise<number | undefined> {
    // The nearest are the likeliest, so half of the tries go to them.
    const spread = Array.from({ length: TRIES.later / 2 }, (_, index) => [
      first + index,
      end - 1 - Math.floor((2 * index * (end - first)) / TRIES.later),
    ]);
    const moments = [...new Set(spread.flat())].filter((moment) => moment < end).sort((left, right) => right - left);
    const cutOf = (): Cut => ({ step, moment: moments.shift() ?? first, seed: this.#probed.newSeed(), hold: 'last' });
    return (await this.#firstOpen(moments.length, cutOf))?.moment;
  }

  /** The held thread's one operation is put off further and further, until the outcome changes. */
  async #pairAt(cut: Cut, base = this.#usual): Promise<Pair | undefined> {
    const held = await this.#run(cut, base);
    const releasedAt = (release: number, seen?: number): Promise<ProbedTrial> =>
      this.#run({ ...cut, release, seen }, base);
    // The run may end before the held thread goes on.
    const end = held.report.heldUntil || held.report.moments;
    if (!differs(held) || end <= cut.moment) return undefined;
    const moment = await lastThatHolds(cut.moment, end, async (at) => !differs(await releasedAt(at)));
    const runs = [await releasedAt(moment, moment), await releasedAt(moment + 1, moment)] as Pair['runs'];
    if (differs(runs[0]) || !differs(runs[1])) return undefined;
    const [[first, ...others], [second]] = [runs[0].report.sightings, runs[1].report.sightings];
    return { step: cut.step, first, second, others, runs };
  }
}
