// The one answer to "how many runs?". Every command that repeats a run does so through `sample`, with these numbers.
import { Pool } from '../replayer/pool.ts';

/** How many runs it takes to see, with this chance, what comes in this share of runs. */
export const runsToSee = (share: number, chance: number): number => Math.ceil(Math.log1p(-chance) / Math.log1p(-share));

export const RUNS = {
  /** What has come twice was no accident of the machine. */
  repeat: 2,
  /** For an experiment: so many with one thing changed, and so many without. */
  proof: 3,
  /** These three see a fault that comes in every other run, nine times in ten and better. */
  likely: runsToSee(1 / 2, 0.9),
  steady: runsToSee(1 / 2, 0.95),
  certain: runsToSee(1 / 2, 0.995),
  /** For a build that is compared with itself, and so needs a run to compare with. */
  self: 1 + runsToSee(1 / 2, 0.95),
  /** A fault that comes in one run of four. */
  rare: runsToSee(1 / 4, 0.99),
};

/** A stepped run of up to this many steps is cheap. */
const CHEAP_STEPS_MAX = 1000;

export const isCheap = (pace: string | undefined, steps: number): boolean =>
  pace === 'step' && steps <= CHEAP_STEPS_MAX;

/** For a search that knows no rate: as many runs as make up `steps` in all, within bounds. */
export interface Effort {
  steps: number;
  fewest: number;
  most: number;
}

export function runsWithin({ steps, fewest, most }: Effort, stepsEach: number): number {
  return Math.max(fewest, Math.min(most, Math.ceil(steps / stepsEach)));
}

export interface Sample<Result> {
  /** In the order in which they were started. */
  all: Result[];
  hits: Result[];
  passes: Result[];
}

/** How many runs to make next. With none, the sample is whole. */
export type Sureness<Result = unknown> = (seen: Sample<Result>) => number;

/** Draws results until `sureness` wants no more. A hit is one that `shows` what is looked for. */
export async function sample<Result>(
  draw: (number: number, seen: Sample<Result>) => Promise<Result>,
  shows: (result: Result) => boolean,
  sureness: Sureness<Result>,
  pool: Pool = new Pool(),
): Promise<Sample<Result>> {
  const seen: Sample<Result> = { all: [], hits: [], passes: [] };
  for (let count = sureness(seen); count > 0; count = sureness(seen)) {
    const numbers = Array.from({ length: count }, (_, index) => seen.all.length + index);
    for (const result of await pool.all(numbers, (number) => draw(number, seen))) {
      seen.all.push(result);
      (shows(result) ? seen.hits : seen.passes).push(result);
    }
  }
  return seen;
}

export const exactly =
  (runs: number): Sureness =>
  ({ all }) =>
    runs - all.length;

/** Up to `most` runs, `batch` at a time, until enough of them are hits. */
export const untilSeen =
  (most: number, { batch = 1, hits = 1 } = {}): Sureness =>
  (seen) =>
    seen.hits.length >= hits ? 0 : Math.min(batch, most - seen.all.length);

/** The first of up to `most` tries that gives something. */
export async function firstSeen<Result>(
  most: number,
  draw: (number: number) => Promise<Result | undefined>,
): Promise<Result | undefined> {
  return (await sample(draw, (result) => result !== undefined, untilSeen(most))).hits[0];
}

/** Whether it holds so many times in a row. */
export async function holdsIn(runs: number, holds: (number: number) => Promise<boolean>): Promise<boolean> {
  return (await sample(holds, (held) => !held, untilSeen(runs))).hits.length === 0;
}
