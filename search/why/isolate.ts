// From "one of these matters" to the one, by varying halves; and the proof that it is no accident.
import { basename } from 'node:path';
import type { Conditions, Kind } from '../../builds/probe/probe.ts';
import { BATCH } from './diagnosis.ts';
import type { ProbedBuild, ProbedTrial } from './probed-build.ts';
import type { ProvedCause } from './result.ts';
import { siteAt } from './source.ts';
import type { Suspect } from './suspects.ts';

type Variable = Pick<Suspect, 'kind' | 'site' | 'stacks'>;

export interface SuspectSearch {
  probed: ProbedBuild;
  baseline: ProbedTrial;
  /** What a run must show. By default, any difference. */
  counts?(trial: ProbedTrial): boolean;
}

export const HELD = 'everything held';
const MISSES_MAX = 12;
const PROOF = { hits: 3, tries: 12, controls: 2 };

export function varying(suspects: Variable[], others: Conditions): Conditions {
  const watched = new Set<Kind>(suspects.map(({ kind }) => kind));
  return { ...others, movesAddresses: false, watched: [...watched], varied: suspects };
}

export function nameOf({ frame, caller }: Suspect): string {
  return frame ? `${basename(frame.file)}:${frame.line}` : caller || 'one call';
}

const differs = (trial: ProbedTrial): boolean => trial.differsAt !== undefined;

export async function isolateOne<One extends Variable>(
  search: SuspectSearch,
  suspects: One[],
  hit: ProbedTrial,
): Promise<{ culprit: One; hit: ProbedTrial } | undefined> {
  const found = await isolate(
    search,
    suspects.map((one) => [one]),
    hit,
  );
  return found && { culprit: found.culprit[0] as One, hit: found.hit };
}

/** `hit` varied all of `groups`, which are never split. Nothing if no half shows the same alone. */
export async function isolate<One extends Variable>(
  { probed, baseline, counts = differs }: SuspectSearch,
  groups: One[][],
  hit: ProbedTrial,
): Promise<{ culprit: One[]; hit: ProbedTrial } | undefined> {
  let [rest, last, misses] = [groups, hit, 0];
  while (rest.length > 1 && misses < MISSES_MAX) {
    // The same seed gives each site the same values again. Where that is not enough, other halves and seeds may be.
    const order = misses === 0 ? rest : rest.toSorted(() => Math.random() - 0.5);
    const seed = misses < 2 ? last.conditions.seed : probed.newSeed();
    const halves = [order.slice(0, order.length >> 1), order.slice(order.length >> 1)];
    const steps = ((last.differsAt ?? last.run.tape.steps) + 1) * (1 + misses) + 8 * misses;
    const trials = await probed.runAll(
      halves.map((half) => varying(half.flat(), { ...hit.conditions, seed })),
      { what: 'half of the suspects at a time', steps: Math.min(steps, lengthOf(baseline)), baseline, isSearch: true },
    );
    const at = trials.findIndex(counts);
    misses = at < 0 ? misses + 1 : 0;
    if (at >= 0) [rest, last] = [halves[at] as One[][], trials[at] as ProbedTrial];
  }
  return rest.length === 1 ? { culprit: rest[0] as One[], hit: last } : undefined;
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
  { probed, baseline, counts = differs }: SuspectSearch,
  what: string,
  conditions: Conditions,
  step: number,
): Promise<{ proof?: ProbedTrial; unsteady?: ProbedTrial }> {
  const trials: ProbedTrial[] = [];
  while (trials.filter(counts).length < PROOF.hits && trials.length < PROOF.tries) {
    const repeats = trials.every(counts);
    const steps = Math.min(lengthOf(baseline), repeats ? step + 1 : 2 * step + 20);
    const seeds = Array.from({ length: repeats ? PROOF.hits : BATCH }, () =>
      repeats ? conditions.seed : probed.newSeed(),
    );
    trials.push(
      ...(await probed.runAll(
        seeds.map((seed) => ({ ...conditions, seed })),
        { what, steps, baseline },
      )),
    );
  }
  const hits = trials.filter(counts).sort((one, other) => (one.differsAt ?? 0) - (other.differsAt ?? 0));
  const steps = (hits.at(-1)?.differsAt ?? step) + 1;
  const agreed = probed.agreements.filter((length) => length >= steps).length;
  const controls = Math.max(PROOF.controls, 2 * trials.length + 2 - agreed);
  const unsteady = await probed.look(controls, () => ({ watched: conditions.watched }), {
    what: HELD,
    steps,
    baseline,
  });
  return unsteady ? { unsteady } : { proof: hits.length >= PROOF.hits ? hits[0] : undefined };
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
  const call = calls.length > 1 ? await isolateOne(search, calls, proof) : undefined;
  if (!call?.culprit.frame) return;
  const what = `only its call from ${nameOf(call.culprit)} varied`;
  if ((await prove(search, what, call.hit.conditions, call.hit.differsAt ?? 0)).proof)
    site.calledFrom = await siteAt(call.culprit.frame);
}
