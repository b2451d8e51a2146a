// Looks for a schedule that changes a run in which all else is held, and names the lines that race.

import { CALM, seedOf } from '../../../builds/entropy.ts';
import type { Conditions } from '../../../builds/probe/probe.ts';
import { dependsOnClock } from '../../../verdict/late-threads.ts';
import { RUNS } from '../../../verdict/sample.ts';
import { differs, type ProbedBuild, type ProbedTrial } from '../probed-build.ts';
import { findRacingFunctions } from './functions.ts';
import { linesOf, type RaceLines } from './lines.ts';
import { type Pair, PairSearch } from './pair.ts';

const ORDERS = 'threads in another order in each run';

const TEXTS: Record<RaceLines['kind'], { what: string; mend: string }> = {
  systems: {
    what: 'the order in which two systems run',
    mend: 'Give them an order, with .before(), .after() or .chain().',
  },
  threads: {
    what: 'the order in which two threads get there',
    mend: 'Have each thread give its result back, and apply the results in a fixed order once all are in.',
  },
  parallel: {
    what: 'the way that a pool shares out this work',
    mend: 'Collect the results, put them in the order of an id, and only then add them up or apply them, on one thread.',
  },
  poll: {
    what: 'the moment at which another thread finishes its work',
    mend: 'Take the result on a fixed tick, and wait for it there, as with block_on, join or recv.',
  },
  timeout: {
    what: "a timeout that races with another thread's work",
    mend: 'Wait with no timeout. If the work can take too long, ask for it some ticks earlier.',
  },
};

export interface SeenRace {
  probed: ProbedBuild;
  baseline: ProbedTrial;
  hit: ProbedTrial;
  step: number;
}

export const stirred = (probed: ProbedBuild): Conditions => ({
  schedule: { kind: 'stirred', seed: seedOf(`schedule ${probed.newSeed()}`) },
});

/** Tries up to `tries` orders, and then late threads. A schedule counts only if it and the calm one each repeat. */
export async function lookForRace(probed: ProbedBuild, tries: number, steps: number): Promise<SeenRace | undefined> {
  const baseline = await probed.run({}, { what: ORDERS, steps });
  const hit =
    (await lookForLateThread(probed, baseline, steps)) ??
    (await probed.look(tries, () => stirred(probed), { what: ORDERS, steps, baseline }));
  if (hit?.differsAt === undefined) return undefined;
  const plan = { steps: hit.differsAt + 1, baseline };
  const repeats = async ({ conditions, differsAt }: ProbedTrial, what: string): Promise<boolean> =>
    !(await probed.look(
      RUNS.likely,
      () => conditions,
      { ...plan, what },
      (trial) => trial.differsAt !== differsAt,
    ));
  const isProved =
    (await repeats(baseline, 'threads in one order')) && (await repeats(hit, 'threads in one other order'));
  return isProved ? { probed, baseline, hit, step: hit.differsAt } : undefined;
}

async function lookForLateThread(
  probed: ProbedBuild,
  baseline: ProbedTrial,
  steps: number,
): Promise<ProbedTrial | undefined> {
  const { diagnosis } = probed;
  const wasLate = diagnosis.tape?.summary.outranThreadAt !== undefined;
  for (const late of baseline.run.overlaps.toTry(diagnosis.failsAt, wasLate)) {
    const what = "a thread's work made to outlast a wait";
    const trial = await probed.run({ schedule: { ...CALM, late } }, { what, steps, baseline });
    const step = trial.differsAt ?? 0;
    const keptPace = trial.clock.slice(0, step).every((time, index) => time === baseline.clock[index]);
    if (
      differs(trial) &&
      (keptPace || !(await dependsOnClock(diagnosis.runner, baseline.script.cutTo(step + 1), 'held')))
    )
      return trial;
  }
  return undefined;
}

type Found = { pair?: Pair } & Awaited<ReturnType<typeof linesOf>>;

/** From the run that lost an update, the last race is between two writes. From the other, it is between the read and the write. */
async function findPair({ probed, baseline, hit, step }: SeenRace, isLate: boolean): Promise<Found> {
  const searchFrom = (usual: ProbedTrial): PairSearch => new PairSearch(probed, usual, step);
  const withLines = async (pair: Pair | undefined): Promise<Found> =>
    pair ? { pair, ...(await linesOf(probed.setup.program, pair, isLate)) } : {};
  if (isLate) return withLines(await searchFrom(baseline).withLateThread(hit));
  const first = await withLines(await searchFrom(hit).amongOrders());
  if (first.sure && (first.sure.sites.length > 1 || !first.isShared)) return first;
  const second = await withLines(await searchFrom(baseline).amongOrders(first.pair?.step));
  const worthOf = ({ pair, sure, likely }: Found): number => (sure ? 2 + sure.sites.length : likely ? 2 : pair ? 1 : 0);
  return worthOf(second) > worthOf(first) ? second : first;
}

/** Lists the cause, with its lines where the build has any. `crates` are the game's own. */
export async function explainRace(
  { probed, baseline, hit, step }: SeenRace,
  crates: () => Promise<string[]>,
): Promise<void> {
  const { diagnosis } = probed;
  const isLate = hit.conditions.schedule?.late !== undefined;
  const { pair, sure, likely } = probed.hasLines ? await findPair({ probed, baseline, hit, step }, isLate) : {};
  if (pair) diagnosis.count('two operations swapped, and nothing else', pair.runs[1].differsAt);
  const byFunctions = async (): Promise<RaceLines | undefined> =>
    probed.hasLines && !isLate ? findRacingFunctions(probed, await crates(), hit, () => stirred(probed)) : undefined;
  const lines = sure ?? (await byFunctions()) ?? likely;
  const { what, mend } = TEXTS[lines?.kind ?? (isLate ? 'poll' : 'threads')];
  const [usual, other] = pair?.runs ?? [baseline, hit];
  const proved = await probed.conclude('race', lines || isLate ? what : 'the order in which threads run', usual, other);
  const sites = lines?.sites.toSorted((left, right) => left.file.localeCompare(right.file) || left.line - right.line);
  Object.assign(proved, { mend, sites: sites ?? [] });
  diagnosis.explainedFrom = Math.min(
    diagnosis.explainedFrom,
    diagnosis.comesAndGoes ? (diagnosis.failsAt ?? step) : step,
  );
  if (probed.hasLines && !lines)
    diagnosis.addLimitation(
      'No two lines were found to decide it. Look for what depends on the thread that it runs on, such as a thread_local, and for unsafe code that shares memory.',
    );
}
