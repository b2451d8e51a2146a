// What differs from one start of a program to the next: the seeds of its maps, its randomness, its folders' order and its addresses.

import { plural } from '../../base/units.ts';
import type { Kind } from '../../builds/probe/probe.ts';
import { RUNS } from '../../verdict/sample.ts';
import { addSite, isolate, nameOf, prove, SITES_MAX, type SuspectSearch, varying } from './isolate.ts';
import { differs, type ProbedTrial } from './probed-build.ts';
import type { Suspect } from './suspects.ts';
import { FILE_ORDER } from './unprobed.ts';

export const SEEDED: Kind[] = ['map', 'thread keys', 'randomness', 'listing'];

const ONLY_ADDRESSES = 'only the addresses of memory varied';

const SUMMARIES = {
  'hash-order': 'the order of a HashMap or a HashSet',
  randomness: 'randomness from the system',
  'file-order': FILE_ORDER,
};
const NAMES = { 'hash-order': 'the seeds of maps', randomness: 'randomness', 'file-order': 'the order of folders' };
const causeOf = ({ kind }: Pick<Suspect, 'kind'>): keyof typeof SUMMARIES =>
  kind === 'randomness' ? kind : kind === 'listing' ? 'file-order' : 'hash-order';

/** Varies them all, `tries` times, and follows up each difference. It gives a held run that differed, if one did. */
export async function varySeeds(
  search: SuspectSearch,
  tries: number,
  steps: number,
  cleared: Set<number>,
): Promise<ProbedTrial | undefined> {
  const { probed, baseline } = search;
  for (let named = 0; ; named++) {
    const rest = (): Suspect[] => probed.suspects.of(...SEEDED).filter(({ site }) => !cleared.has(site));
    const folders = probed.suspects.of('listing').length > 0 ? ' folders,' : '';
    const what = `${cleared.size > 0 ? 'all other' : 'all'} maps,${folders} randomness and addresses varied`;
    const movesAddresses = baseline.report.holdsAddresses;
    const all = () => ({ ...varying(rest(), { seed: probed.newSeed() }), watched: SEEDED, movesAddresses });
    const hit = await probed.look(tries, all, { what, steps, baseline });
    if (hit?.differsAt === undefined) return undefined;
    // Addresses come first, since a map's order can move memory, and would then be blamed.
    const plan = { what: ONLY_ADDRESSES, steps: hit.differsAt + 1, baseline };
    const [moved, seeded] = (await probed.runAll([{ movesAddresses }, { ...hit.conditions, movesAddresses: false }], {
      ...plan,
      what: 'addresses apart from the rest',
      isSearch: true,
    })) as [ProbedTrial, ProbedTrial];
    const showsAgain = differs(moved) || differs(seeded);
    const byAddress = showsAgain ? moved : await probed.look(RUNS.likely, () => ({ movesAddresses }), plan);
    if (byAddress?.differsAt !== undefined) return followAddresses(search, byAddress.differsAt);
    if (named === SITES_MAX) {
      probed.diagnosis.known.moreRemain = true;
      return undefined;
    }
    const groups = probed.hasLines ? rest().map((one) => [one]) : byCause(rest());
    const found = await isolate(search, groups, differs(seeded) ? seeded : hit);
    const culprit = found?.culprit[0];
    if (!found || !culprit) return seeded.differsAt === hit.differsAt ? followSeveral(search, rest(), seeded) : hit;
    const name = probed.hasLines ? nameOf(culprit) : NAMES[causeOf(culprit)];
    const alone = varying(found.culprit, found.hit.conditions);
    const { proof, unsteady } = await prove(search, `only ${name} varied`, alone, found.hit.differsAt ?? 0);
    if (!proof) return unsteady ?? hit;
    const proved = await probed.conclude(causeOf(culprit), SUMMARIES[causeOf(culprit)], baseline, proof);
    for (const { site } of found.culprit) cleared.add(site);
    if (!probed.hasLines) continue;
    await addSite(search, proved, culprit, proof);
    if (!culprit.frame) probed.diagnosis.addLimitation(whyNoLine(culprit, proof.differsAt));
  }
}

/** For a difference that its seed brings back, and that no half of the suspects shows alone. */
async function followSeveral(
  search: SuspectSearch,
  suspects: Suspect[],
  hit: ProbedTrial,
): Promise<ProbedTrial | undefined> {
  const { probed, baseline } = search;
  const found = await isolate(search, byCause(suspects), hit);
  const { conditions, differsAt = 0 } = found?.hit ?? hit;
  const together = varying(found?.culprit ?? suspects, conditions);
  const { proof, unsteady } = await prove(search, 'several lines varied together', together, differsAt);
  if (!proof) return unsteady ?? hit;
  const cause = found?.culprit[0] && causeOf(found.culprit[0]);
  if (cause) await probed.conclude(cause, SUMMARIES[cause], baseline, proof);
  else probed.diagnosis.doubt = `runs differ at step ${differsAt} when maps, folders and randomness vary together`;
  probed.diagnosis.addLimitation(`No line changes step ${differsAt} alone. It takes several that vary together.`);
  return undefined;
}

function byCause(suspects: Suspect[]): Suspect[][] {
  const groups = Object.keys(SUMMARIES).map((cause) => suspects.filter((suspect) => causeOf(suspect) === cause));
  return groups.filter((group) => group.length > 0);
}

function whyNoLine({ kind, caller, entry }: Suspect, step: number | undefined): string {
  const matters = `that matters from step ${step}`;
  if (kind === 'listing') return `A folder ${matters} is listed by ${caller}, on no line of the game's.`;
  if (kind === 'thread keys')
    return `A map ${matters} is made in optimised code. Set opt-level to 0 for the dependencies, to get its line.`;
  return kind === 'map'
    ? `A map ${matters} is made by ${caller}, on no line of the game's. Look for a Local or a static with a HashMap in it.`
    : `A generator ${matters} is shared by many lines. It is seeded on a first call of ${entry}, so look for the uses of that crate.`;
}

async function followAddresses(search: SuspectSearch, step: number): Promise<ProbedTrial | undefined> {
  const { probed, baseline } = search;
  const { proof, unsteady } = await prove(search, ONLY_ADDRESSES, { movesAddresses: true }, step);
  if (proof?.differsAt === undefined) return unsteady;
  const proved = await probed.conclude('address', 'where the system puts memory', baseline, proof);
  probed.diagnosis.dependsOnAddresses = true;
  if (!probed.hasLines) return undefined;
  const steps = step + 1;
  await probed.run({ watched: ['allocation'] }, { what: 'Listing allocations', steps });
  const suspects = probed.suspects.of('allocation').filter(({ frame }) => frame);
  const plan = { what: `the memory of ${plural(suspects.length, 'line')} moved`, steps, baseline };
  const hit = await probed.look(RUNS.likely, () => varying(suspects, { seed: probed.newSeed() }), plan);
  const found = hit && (await isolate(search, suspects, hit));
  const only =
    found && (await prove(search, `only the memory of ${nameOf(found.culprit)} moved`, found.hit.conditions, step));
  if (found && only?.proof) await addSite(search, proved, found.culprit, only.proof);
  else
    probed.diagnosis.addLimitation(
      "No line allocates that memory with malloc. Look for a pointer to a local, a static or a component, or for hashbrown's own HashMap.",
    );
  return undefined;
}
