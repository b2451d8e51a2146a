// Holds everything that can change a run, and then varies one thing at a time.

import { codeOf } from '../../base/error.ts';
import { DID_NOT_START } from '../../builds/launch.ts';
import { compareTapes } from '../../differ/tapes.ts';
import { varyClock } from './clock.ts';
import type { Inquiry } from './diagnosis.ts';
import { HELD } from './isolate.ts';
import { type Lab, NOT_PROBED, type Trial } from './probed-build.ts';
import type { Labs } from './probed-builds.ts';
import { findRace } from './race.ts';
import { SEEDED, varySeeds } from './seeds.ts';

/** Past a known divergence, a second cause is looked for in this many steps. */
const STEPS_BEYOND = 2000;
/** How many steps to spend on a look, and the fewest and the most runs that make it up. */
const EFFORT = {
  usual: { steps: 2000, least: 2, most: 24 },
  /** For a divergence that has been seen, and has not come again. */
  unexplained: { steps: 20_000, least: 6, most: 96 },
  orders: { steps: 4000, least: 6, most: 24 },
};

const MEND_FIRST = 'More causes may remain: none can be proved until this one is mended.';

function triesFor({ options }: Inquiry, effort: keyof typeof EFFORT, steps: number): number {
  const { steps: budget, least, most } = EFFORT[effort];
  return Math.max(options.runs ?? 0, least, Math.min(most, Math.ceil(budget / steps)));
}

interface Outcome {
  baseline: Trial;
  /** The step on which runs differ although nothing was varied. */
  unsteadyAt: number | undefined;
}

async function varyEach(lab: Lab, steps: number, triesClock: boolean): Promise<Outcome> {
  const { inquiry } = lab;
  const plan = { what: HELD, steps };
  const [baseline, twin] = (await lab.runAll([{ watched: [...SEEDED, 'clock'] }, {}], plan)) as [Trial, Trial];
  const { criteria } = inquiry.runner;
  const { firstDivergence, steps: shared } = (
    await compareTapes(baseline.run.tape, twin.run.tape, { criteria, stopsAtFirst: true })
  ).result;
  const twinsPartAt = firstDivergence?.step ?? (baseline.failsAt === twin.failsAt ? undefined : shared);
  inquiry.count(HELD, twinsPartAt);
  if (twinsPartAt !== undefined) return { baseline, unsteadyAt: twinsPartAt };
  const [search, cleared] = [{ lab, baseline }, new Set<number>()];
  let unsteady = await varySeeds(search, triesFor(inquiry, 'usual', steps), steps, cleared);
  const { failsAt, known } = inquiry;
  if (!unsteady && failsAt !== undefined && !inquiry.isExplained && inquiry.comesAndGoes) {
    const window = Math.min(steps, failsAt + 1);
    unsteady = await varySeeds(search, triesFor(inquiry, 'unexplained', window), window, cleared);
  }
  if (inquiry.dependsOnAddresses) inquiry.lacks(MEND_FIRST);
  else if (!unsteady && triesClock && !known.crash) await varyClock(lab, baseline, triesFor(inquiry, 'usual', steps));
  return { baseline, unsteadyAt: unsteady?.differsAt };
}

/** False if the probe cannot be used. */
export async function varyConditions(inquiry: Inquiry, labs: Labs, triesClock: boolean): Promise<boolean> {
  const own = await labs.own();
  const steps = Math.min(inquiry.script.steps + 1, (inquiry.failsAt ?? Number.POSITIVE_INFINITY) + STEPS_BEYOND);
  const outcome = own && (await unlessUnreached(inquiry, varyEach(own, steps, triesClock)));
  if (!own || !outcome) return false;
  const { baseline } = outcome;
  let { unsteadyAt } = outcome;
  const lacksLine = inquiry.causes.some(({ cause, sites }) => cause !== 'crash' && sites.length === 0);
  // In optimised code on a pool, a map's seed depends on the thread that made it, so the runs were not really held.
  if (!own.hasLines && (lacksLine || unsteadyAt !== undefined) && !own.setup.program.missingTool) {
    const traced = await labs.traced(lacksLine ? 'to get the line' : 'to hold the seed of each map');
    // A fault that only the newer source has must not be taken for this one.
    const known = inquiry.causes.map(({ step }) => (step ?? 0) + 1);
    const window = traced?.setup.isOfNewerSource && lacksLine ? Math.max(...known) : steps;
    const notes = inquiry.known.missing.length;
    const closer = traced && (await unlessUnreached(inquiry, varyEach(traced, window, triesClock)));
    if (closer) unsteadyAt = closer.unsteadyAt;
    if (
      closer &&
      lacksLine &&
      inquiry.causes.every(({ sites }) => sites.length === 0) &&
      inquiry.known.missing.length === notes
    )
      inquiry.lacks('The source as it is now does not show it. Build again, or name the revision with --against.');
  }
  const mayRace =
    unsteadyAt !== undefined || (!inquiry.isExplained && (inquiry.failsAt === undefined || inquiry.comesAndGoes));
  if (baseline.report.hasThreads && mayRace) {
    const ordered = await labs.traced('to vary the order of threads', true);
    const window = Math.min(steps, 2 * (unsteadyAt ?? inquiry.failsAt ?? steps) + 20);
    const tries = triesFor(
      inquiry,
      unsteadyAt !== undefined || inquiry.comesAndGoes ? 'unexplained' : 'orders',
      window,
    );
    if (ordered) await unlessUnreached(inquiry, findRace(ordered, (await labs.cargo())?.crates ?? [], tries, window));
    if (ordered && unsteadyAt !== undefined && inquiry.causes.some(({ cause }) => cause === 'race')) {
      // With more systems ready than threads, the pool still chooses which of them start.
      if ((await varyEach(ordered, steps, triesClock)).unsteadyAt !== undefined) inquiry.lacks(MEND_FIRST);
      return true;
    }
  } else if (baseline.report.hasThreads && inquiry.isExplained) {
    inquiry.lacks('The order of threads was not varied, so a rare race may remain.');
  }
  if (unsteadyAt === undefined) return true;
  const suspects = baseline.report.holdsAddresses
    ? 'the process id, rdtsc or another process'
    : 'addresses, which this system does not let sr-tape hold';
  inquiry.doubt = `runs differ at step ${unsteadyAt} although the clock, the maps and the randomness are held`;
  inquiry.lacks(
    `Something that is not held is at work from step ${unsteadyAt}, such as ${baseline.report.hasThreads ? 'threads, ' : ''}${suspects}.`,
  );
  return true;
}

export async function unlessUnreached<Result>(inquiry: Inquiry, work: Promise<Result>): Promise<Result | undefined> {
  try {
    return await work;
  } catch (error) {
    if (![NOT_PROBED, ...DID_NOT_START].includes(codeOf(error) ?? '')) throw error;
    inquiry.lacks('The server did not run under the probe, which needs a native program on glibc.');
    return undefined;
  }
}
