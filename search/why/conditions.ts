// Holds everything that can change a run, and then varies one thing at a time.

import { codeOf } from '../../base/error.ts';
import { DID_NOT_START } from '../../builds/launch.ts';
import { RUNS, runsWithin } from '../../verdict/sample.ts';
import { varyClock } from './clock.ts';
import type { Diagnosis } from './diagnosis.ts';
import { HELD } from './isolate.ts';
import { differs, NOT_PROBED, type ProbedBuild, type ProbedTrial } from './probed-build.ts';
import type { ProbedBuilds } from './probed-builds.ts';
import { explainRace, lookForRace } from './race/race.ts';
import type { ProvedCause } from './result.ts';
import { SEEDED, varySeeds } from './seeds.ts';

/** Past a known divergence, a second cause is looked for in this many steps. */
const STEPS_BEYOND = 2000;
/** How hard to look. */
const EFFORT = {
  usual: { steps: 2000, fewest: 2, most: 24 },
  /** For a divergence that has been seen, and has not come again. */
  unexplained: { steps: 20_000, fewest: 6, most: 96 },
  orders: { steps: 4000, fewest: 6, most: 24 },
};

const MEND_FIRST = 'More causes may remain: none can be proved until this one is mended.';

function triesFor({ options }: Diagnosis, effort: keyof typeof EFFORT, steps: number): number {
  return Math.max(options.runs ?? 0, runsWithin(EFFORT[effort], steps));
}

interface Variation {
  baseline: ProbedTrial;
  /** The step on which runs differ although nothing was varied. */
  unsteadyAt: number | undefined;
}

async function varyEach(probed: ProbedBuild, steps: number, triesClock: boolean): Promise<Variation> {
  const { diagnosis } = probed;
  const plan = { what: HELD, steps };
  const [baseline, twin] = (await probed.runAll([{ watched: [...SEEDED, 'clock'] }, {}], plan)) as [
    ProbedTrial,
    ProbedTrial,
  ];
  const { firstDivergence, steps: shared } = (await diagnosis.compare(baseline.run.tape, twin.run.tape)).result;
  const twinsPartAt = firstDivergence?.step ?? (baseline.failsAt === twin.failsAt ? undefined : shared);
  diagnosis.count(HELD, twinsPartAt);
  if (twinsPartAt !== undefined) return { baseline, unsteadyAt: twinsPartAt };
  const [search, cleared] = [{ probed, baseline, counts: differs }, new Set<number>()];
  let unsteady = await varySeeds(search, triesFor(diagnosis, 'usual', steps), steps, cleared);
  const { failsAt, known } = diagnosis;
  const isUnexplained = failsAt !== undefined && !diagnosis.isExplained && diagnosis.comesAndGoes;
  // A race is likelier than a rare seed, and far quicker to rule out.
  if (
    !unsteady &&
    isUnexplained &&
    !(baseline.report.hasThreads && (await lookForRace(probed, RUNS.rare, Math.min(steps, failsAt + 1))))
  ) {
    const window = Math.min(steps, failsAt + 1);
    unsteady = await varySeeds(search, triesFor(diagnosis, 'unexplained', window), window, cleared);
  }
  if (diagnosis.dependsOnAddresses) diagnosis.addLimitation(MEND_FIRST);
  else if (!unsteady && triesClock && !known.crash)
    await varyClock(probed, baseline, triesFor(diagnosis, 'usual', steps));
  return { baseline, unsteadyAt: unsteady?.differsAt };
}

/** False if the probe cannot be used. */
export async function varyConditions(
  diagnosis: Diagnosis,
  probedBuilds: ProbedBuilds,
  triesClock: boolean,
): Promise<boolean> {
  const own = await probedBuilds.own();
  const steps = Math.min(diagnosis.script.steps + 1, (diagnosis.failsAt ?? Number.POSITIVE_INFINITY) + STEPS_BEYOND);
  const outcome = own && (await unlessUnreached(diagnosis, varyEach(own, steps, triesClock)));
  if (!own || !outcome) return false;
  const { baseline } = outcome;
  let { unsteadyAt } = outcome;
  const lacksLine = diagnosis.causes.some(({ cause, sites }) => cause !== 'crash' && sites.length === 0);
  // In optimised code on a pool, a map's seed depends on the thread that made it, so the runs were not really held.
  if (!own.hasLines && (lacksLine || unsteadyAt !== undefined) && !own.setup.program.missingTool) {
    const traced = await probedBuilds.traced(lacksLine ? 'to get the line' : 'to hold the seed of each map');
    // A fault that only the newer source has must not be taken for this one.
    const known = diagnosis.causes.map(({ step }) => (step ?? 0) + 1);
    const window = traced?.setup.isOfNewerSource && lacksLine ? Math.max(...known) : steps;
    const notes = diagnosis.known.missing.length;
    const closer = traced && (await unlessUnreached(diagnosis, varyEach(traced, window, triesClock)));
    if (closer) unsteadyAt = closer.unsteadyAt;
    if (
      closer &&
      lacksLine &&
      diagnosis.causes.every(({ sites }) => sites.length === 0) &&
      diagnosis.known.missing.length === notes
    )
      diagnosis.addLimitation(
        'The source as it is now does not show it. Build again, or name the revision with --against.',
      );
  }
  if (baseline.report.hasThreads && unsteadyAt === undefined) await varyThreads(own, probedBuilds, steps);
  if (unsteadyAt === undefined) return true;
  const suspects = baseline.report.holdsAddresses
    ? 'the process id, rdtsc or another process'
    : 'addresses, which this system does not let sr-tape hold';
  diagnosis.doubt = `runs differ at step ${unsteadyAt} although the clock, the maps, the randomness and the threads are held`;
  diagnosis.addLimitation(
    `Something that is not held is at work from step ${unsteadyAt}, such as ${baseline.run.unrepeatable ? 'a thread that runs out of turn, ' : ''}${suspects}.`,
  );
  return true;
}

async function varyThreads(own: ProbedBuild, probedBuilds: ProbedBuilds, steps: number): Promise<void> {
  const { diagnosis } = own;
  const { failsAt, comesAndGoes, causes, known, options } = diagnosis;
  const mayRace = comesAndGoes || known.verdict === 'inconclusive' || options.entropy !== undefined;
  if (!mayRace && diagnosis.isExplained)
    return diagnosis.addLimitation('The order of threads was not varied, so a rare race may remain.');
  if (!mayRace && failsAt !== undefined) return;
  const window = Math.min(steps, 2 * (failsAt ?? steps) + 20);
  const hasSeededCause = causes.some(({ cause }) => cause !== 'clock' && cause !== 'crash');
  const tries = triesFor(diagnosis, mayRace && !hasSeededCause ? 'unexplained' : 'orders', window);
  // In optimised code a map's seed depends on the thread that made it, which would look like a race.
  let seen = own.hasLines || !hasSeededCause ? await lookForRace(own, tries, window) : undefined;
  if (!own.hasLines && (seen || hasSeededCause) && !own.setup.program.missingTool) {
    const traced = await probedBuilds.traced('to get the lines');
    seen = (traced && (await unlessUnreached(diagnosis, lookForRace(traced, tries, window)))) ?? seen;
  }
  if (!seen) return;
  // Whatever changes how long a thread works can turn a race, and would be blamed for it.
  const { firstDivergence } = (await diagnosis.compare(seen.baseline.run.tape, seen.hit.run.tape)).result;
  const paths = firstDivergence?.changes.map(({ path }) => path) ?? [];
  const isApart = ({ cause, firstDivergence: its }: ProvedCause): boolean =>
    cause === 'crash' || (!!its && !its.changes.some(({ path }) => paths.includes(path)));
  if (!causes.every(isApart)) diagnosis.addLimitation(MEND_FIRST);
  causes.splice(0, causes.length, ...causes.filter(isApart));
  diagnosis.holdsClock ||= comesAndGoes;
  await explainRace(seen, async () => (await probedBuilds.cargo())?.crates ?? []);
}

export async function unlessUnreached<Result>(
  diagnosis: Diagnosis,
  work: Promise<Result>,
): Promise<Result | undefined> {
  try {
    return await work;
  } catch (error) {
    if (![NOT_PROBED, ...DID_NOT_START].includes(codeOf(error) ?? '')) throw error;
    diagnosis.addLimitation('The server did not run under the probe, which needs a native program on glibc.');
    return undefined;
  }
}
