// From "one of these matters" to the one, by varying halves; and the proof that it is no accident.

import { basename } from 'node:path';
import { hashOf } from '../../base/random.ts';
import type { Conditions, Kind } from '../../builds/probe/probe.ts';
import { siteAt } from '../../builds/sites.ts';
import { RUNS, type Sample, type Sureness, sample, untilSeen } from '../../verdict/sample.ts';
import { minimize, type Pass } from '../minimize.ts';
import { BATCH } from './diagnosis.ts';
import { earliestOf, type ProbedBuild, type ProbedTrial } from './probed-build.ts';
import type { ProvedCause } from './result.ts';
import type { Suspect } from './suspects.ts';

type Variable = Pick<Suspect, 'kind' | 'site' | 'stacks'>;

export interface SuspectSearch {
  probed: ProbedBuild;
  baseline: ProbedTrial;
  /** What a run must show. */
  counts(trial: ProbedTrial): boolean;
}

export const HELD = 'everything held';
/** How many lines one search names. */
export const SITES_MAX = 4;
/** What shows only now and then gets this many tries. */
const TRIES_MAX = 12;

export function varying(suspects: Variable[], others: Conditions): Conditions {
  const watched = new Set<Kind>(suspects.map(({ kind }) => kind));
  return { ...others, movesAddresses: false, watched: [...watched], varied: suspects };
}

export function nameOf({ frame, caller }: Suspect): string {
  return frame ? `${basename(frame.file)}:${frame.line}` : caller || 'one call';
}

/** `hit` varied all of `suspects`. A list among them is never split. Nothing if no half shows the same alone. */
export async function isolate<One extends Variable | Variable[]>(
  { probed, baseline, counts }: SuspectSearch,
  suspects: One[],
  hit: ProbedTrial,
): Promise<{ culprit: One; hit: ProbedTrial } | undefined> {
  type Suspected = { rest: One[]; hit: ProbedTrial; misses: number };
  const halve: Pass<Suspected> = async ({ best, adoptFirst }) => {
    for (let misses = 0; best.rest.length > 1 && misses < TRIES_MAX; misses++) {
      const rankOf = (one: One): number => hashOf(misses, suspects.indexOf(one));
      const order = misses === 0 ? best.rest : best.rest.toSorted((one, other) => rankOf(one) - rankOf(other));
      const halves = [order.slice(0, order.length >> 1), order.slice(order.length >> 1)];
      if ((await adoptFirst(halves.map((rest) => ({ ...best, rest, misses })))) !== undefined) return;
    }
  };
  const test = async (halves: Suspected[]): Promise<(Suspected | undefined)[]> => {
    const [{ hit: last, misses }] = halves as [Suspected];
    // The same seed gives each site the same values again. Where that is not enough, other halves and seeds may be.
    const seed = misses < 2 ? last.conditions.seed : probed.newSeed();
    const steps = ((last.differsAt ?? last.run.tape.steps) + 1) * (1 + misses) + 8 * misses;
    const trials = await probed.runAll(
      halves.map(({ rest }) => varying(rest.flat() as Variable[], { ...hit.conditions, seed })),
      { what: 'half of the suspects at a time', steps: Math.min(steps, lengthOf(baseline)), baseline, isSearch: true },
    );
    return trials.map((trial, index) => (counts(trial) ? { ...(halves[index] as Suspected), hit: trial } : undefined));
  };
  const found = await minimize({ rest: suspects, hit, misses: 0 }, [halve], { test });
  return found.rest.length === 1 ? { culprit: found.rest[0] as One, hit: found.hit } : undefined;
}

/** With the step that it failed on. */
export function lengthOf({ run, failsAt }: ProbedTrial): number {
  return run.tape.steps + (failsAt === undefined ? 0 : 1);
}

/**
 * The same conditions must change the run again, and the held ones never. `unsteady` is a held run that differed all
 * the same, so something that we do not hold is at work.
 */
export async function prove(
  { probed, baseline, counts }: SuspectSearch,
  what: string,
  conditions: Conditions,
  step: number,
): Promise<{ proof?: ProbedTrial; unsteady?: ProbedTrial }> {
  const draw = (_: number, { passes }: Sample<ProbedTrial>): Promise<ProbedTrial> => {
    const [seed, steps] = passes.length === 0 ? [conditions.seed, step + 1] : [probed.newSeed(), 2 * step + 20];
    return probed.run({ ...conditions, seed }, { what, steps: Math.min(lengthOf(baseline), steps), baseline });
  };
  const sureness: Sureness = (seen) =>
    untilSeen(TRIES_MAX, { batch: seen.all.length === 0 ? RUNS.proof : BATCH, hits: RUNS.proof })(seen);
  const { all: trials, hits } = await sample(draw, counts, sureness, probed.diagnosis.pool);
  const steps = Math.max(...hits.map(({ differsAt = step }) => differsAt), hits.length > 0 ? 0 : step) + 1;
  const agreed = probed.agreements.filter((length) => length >= steps).length;
  const controls = Math.max(RUNS.repeat, 2 * trials.length + 2 - agreed);
  const unsteady = await probed.look(controls, () => ({ watched: conditions.watched }), {
    what: HELD,
    steps,
    baseline,
  });
  return unsteady ? { unsteady } : { proof: hits.length >= RUNS.proof ? earliestOf(hits) : undefined };
}

/** Adds a proved suspect's line to a cause. For a helper with many callers, it also finds the call that matters. */
export async function addSite(
  search: SuspectSearch,
  proved: ProvedCause,
  culprit: Suspect,
  proof: ProbedTrial,
): Promise<void> {
  if (!culprit.frame) return;
  const site = await siteAt(culprit.frame);
  if (proved.sites.some(({ file, line }) => file === site.file && line === site.line)) return;
  proved.sites.push(site);
  const calls = [...culprit.byCaller.values()].map((call) => ({ ...culprit, ...call }));
  const call = calls.length > 1 ? await isolate(search, calls, proof) : undefined;
  if (!call?.culprit.frame) return;
  const what = `only its call from ${nameOf(call.culprit)} varied`;
  if ((await prove(search, what, call.hit.conditions, call.hit.differsAt ?? 0)).proof)
    site.calledFrom = await siteAt(call.culprit.frame);
}
