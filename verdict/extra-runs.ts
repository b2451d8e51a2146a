// Once the runs that must agree do, more are made with fresh entropy for as long as they are cheap.

import { availableParallelism } from 'node:os';
import { SrTapeError } from '../base/error.ts';
import type { Pool } from '../replayer/pool.ts';
import type { Evidence, Observation, RunExperiment } from './evidence.ts';
import { RUNS, type Sample, sample, untilSeen } from './sample.ts';

const SECONDS_VARIABLE = 'SR_TAPE_EXTRA_SECONDS';
const USUAL_SECONDS = 4;
/** For where much is at stake: a file is to be rewritten, or a run has gone wrong. */
const PATIENCE = 8;

/** The time for extra runs, which one command shares among its tapes. What one does not use goes to the later ones. */
export class TimeBudget {
  readonly #jobs: number;
  readonly #wholeMs: number;
  /** On one core. */
  #leftMs: number;
  #tapesLeft: number;

  constructor({ tapes = 1, jobs = availableParallelism(), isPatient = false } = {}) {
    const seconds = Number(process.env[SECONDS_VARIABLE] || USUAL_SECONDS);
    if (!(seconds >= 0 && seconds <= 3600))
      throw new SrTapeError('bad-flag', `${SECONDS_VARIABLE} must be a number of seconds, from 0 to 3600.`);
    this.#jobs = Math.max(1, Math.floor(jobs / tapes));
    this.#wholeMs = 1000 * seconds * (isPatient ? PATIENCE : 1);
    this.#leftMs = this.#wholeMs * jobs;
    this.#tapesLeft = tapes;
  }

  /** One tape's share. Disposing of it gives back what is left of it. */
  take(): TimeShare & Disposable {
    const jobs = this.#jobs;
    const ms = Math.min(this.#wholeMs, Math.max(0, this.#leftMs) / Math.max(1, this.#tapesLeft--) / jobs);
    const endsAt = performance.now() + ms;
    this.#leftMs -= ms * jobs;
    const giveBack = (): void => {
      this.#leftMs += (endsAt - performance.now()) * jobs;
    };
    return { jobs, ms, wholeMs: this.#wholeMs, [Symbol.dispose]: giveBack };
  }
}

export interface TimeShare {
  jobs: number;
  ms: number;
  wholeMs: number;
}

/** Gives nothing for a server that has not started by `startsBy`. */
export type DrawRun = (
  conditions: Pick<RunExperiment, 'entropy' | 'isFree' | 'startsBy'>,
) => Promise<Observation | undefined>;

/** Gives the runs that count. `agreed` are those so far, whose time says whether another will fit. */
export async function makeExtraRuns(
  agreed: Observation[],
  draw: DrawRun,
  time: TimeShare,
  pool: Pool,
): Promise<Pick<Evidence, 'runs' | 'besideOthers'>> {
  const [first] = agreed as [Observation];
  const isUnlike = (run: Observation | undefined): boolean =>
    !!run &&
    (!!run.fault || run.divergedAt !== undefined || run.differsFrom.size > 0 || !run.wentPast !== !first.wentPast);
  const runsIn = ({ all }: Sample<Observation | undefined>): Observation[] => all.filter((run) => run !== undefined);
  const patientMs = Math.max(time.wholeMs, 1000 * USUAL_SECONDS * PATIENCE);
  // A slow start may have been `cargo run` at work, so it is tried once more.
  const { start, play } = first.durationMs;
  const look = (ms: number, most: number, { hits = 1, entropy }: { hits?: number; entropy?: string }, using?: Pool) => {
    const [startsBy, endsAt] = [AbortSignal.timeout(Math.ceil(Math.max(ms, time.wholeMs))), performance.now() + ms];
    let [batchMs, batchAt, freeNumber] = [start < time.wholeMs / 2 ? start + play : play, 0, -1];
    const sureness = (seen: Sample<Observation | undefined>): number => {
      const now = performance.now();
      [batchMs, batchAt] = [batchAt ? now - batchAt : batchMs, now];
      const isCheap = now + batchMs < endsAt && seen.all.every((run) => run?.pace === 'step');
      const count = isCheap ? untilSeen(most, { batch: using?.jobs, hits })(seen) : 0;
      // What a free run shows may not come again, so it is the last that is sure to fit.
      const isLast = seen.all.length + count >= most || now + 3 * batchMs >= endsAt;
      if (isLast && freeNumber < 0) freeNumber = seen.all.length + count - 1;
      return count;
    };
    return sample(
      (number) => draw({ startsBy, entropy: number === 0 ? entropy : undefined, isFree: number === freeNumber }),
      isUnlike,
      sureness,
      using,
    );
  };
  const usual = await look(time.ms, RUNS.rare - agreed.length, {}, pool);
  const [odd] = usual.hits;
  // One stall is no verdict, and a server may be disturbed by its twin. So either must come again, alone.
  if (!odd || (pool.jobs === 1 && odd.fault?.kind !== 'stalled')) return { runs: runsIn(usual) };
  const alone = await look(patientMs, RUNS.rare, { entropy: odd.entropy });
  if (alone.hits.length > 0 || pool.jobs === 1) return { runs: [...runsIn(usual), ...runsIn(alone)] };
  const again = await look(patientMs, RUNS.rare, { hits: RUNS.repeat }, pool);
  const runs = [usual, alone, again].flatMap(runsIn).filter((run) => !isUnlike(run));
  const isOften = again.hits.length >= RUNS.repeat;
  return odd.fault?.kind === 'stalled' && !isOften
    ? { runs: [...runs, odd] }
    : { runs, besideOthers: { run: odd, isOften } };
}
