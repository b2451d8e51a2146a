// Which reads of the clock reach the snapshots.

import { withoutClock } from '../../store/script-edits.ts';
import { RUNS } from '../../verdict/sample.ts';
import { addSite, isolate, lengthOf, nameOf, prove, SITES_MAX, type SuspectSearch, varying } from './isolate.ts';
import { differs, type ProbedBuild, type ProbedTrial } from './probed-build.ts';
import type { ProvedCause } from './result.ts';
import type { Suspect } from './suspects.ts';

const isBevys = ({ frame, caller }: Suspect): boolean => !frame && caller.startsWith('bevy_time::');

/** A crash alone does not count: one read in the future and one in the present can make innocent code panic. */
const diverges = ({ run }: ProbedTrial): boolean => run.divergedAt !== undefined;

/** A read that sets the loop's pace moves the clock for all other reads, so a difference after that proves nothing of it. */
function keptPace(trial: ProbedTrial, baseline: ProbedTrial): boolean {
  const steps = Math.min((trial.differsAt ?? Number.POSITIVE_INFINITY) + 1, trial.clock.length, baseline.clock.length);
  return trial.clock.slice(0, steps).every((time, step) => time === baseline.clock[step]);
}

export async function varyClock(probed: ProbedBuild, held: ProbedTrial, tries: number): Promise<void> {
  const steps = lengthOf(held);
  // A recorded input has its moment on the recorded clock, and would come on another step under a varied one.
  const script = withoutClock(probed.diagnosis.script);
  const baseline =
    script === held.script
      ? held
      : await probed.run({ watched: ['clock'] }, { what: 'Holding the clock', steps, script });
  const search: SuspectSearch = { probed, baseline, counts: diverges };
  const isDirect = (trial: ProbedTrial): boolean => diverges(trial) && keptPace(trial, baseline);
  const direct = { ...search, counts: isDirect };
  const indirect = { ...search, counts: (trial: ProbedTrial) => differs(trial) && !isDirect(trial) };
  const pacing: Suspect[] = [];
  let rest = probed.suspects.of('clock').filter(({ isWaiting }) => !isWaiting);
  let named = 0;
  while (rest.length > 0) {
    const what = `${named + pacing.length > 0 ? 'all other' : 'all'} reads of the clock varied`;
    const hit = await probed.look(tries, () => varying(rest, { seed: probed.newSeed() }), { what, steps, baseline });
    if (!hit) break;
    if (isDirect(hit) && named === SITES_MAX) {
      probed.diagnosis.known.moreRemain = true;
      return;
    }
    const found = await isolate(isDirect(hit) ? direct : indirect, rest, hit);
    const taken = found ? [found.culprit] : rest;
    rest = rest.filter((suspect) => !taken.includes(suspect));
    if (found && isDirect(hit) && (await followRead(direct, found.culprit, found.hit))) named++;
    else pacing.push(...taken);
    if (named > 0 && !probed.hasLines) return;
  }
  // With I/O in FixedUpdate, Bevy's own read sets the pace.
  for (const suspects of [pacing.filter(isBevys), named > 0 ? [] : pacing.filter((suspect) => !isBevys(suspect))]) {
    if (suspects.length === 0) continue;
    const plan = { what: 'the reads that pace the loop, a little varied', steps, baseline };
    const gently = () => varying(suspects, { isGentle: true, seed: probed.newSeed() });
    const hit = await probed.look(tries, gently, plan, diverges);
    const found = hit && (await isolate(search, suspects, hit));
    if (!found) continue;
    const isNamed = isBevys(found.culprit) || keptPace(found.hit, baseline);
    if (await followRead(search, isNamed ? found.culprit : { ...found.culprit, frame: undefined }, found.hit)) return;
  }
}

async function followRead(search: SuspectSearch, culprit: Suspect, hit: ProbedTrial): Promise<boolean> {
  const { probed, baseline } = search;
  const name = isBevys(culprit)
    ? "the clock of Bevy's Time"
    : probed.hasLines
      ? nameOf(culprit)
      : 'one read of the clock';
  const { proof } = await prove(search, `only ${name} varied`, varying([culprit], hit.conditions), hit.differsAt ?? 0);
  if (!proof) return false;
  const what = `the time on the clock${isBevys(culprit) ? ", through Bevy's Time," : ''}`;
  const proved = await probed.conclude('clock', what, baseline, proof);
  if (!probed.hasLines) return true;
  if (isBevys(culprit)) await findUsersOfTime(search, proved, proof);
  else if (culprit.frame) await addSite(search, proved, culprit, proof);
  else
    probed.diagnosis.addLimitation(
      `The read in ${culprit.caller} paces the loop or seeds a library, so the line that uses its value is unknown.`,
    );
  return true;
}

/** A line that uses Time is guilty if the clock changes what it gets, and what it gets changes the snapshots. */
async function findUsersOfTime(
  { probed, baseline }: SuspectSearch,
  proved: ProvedCause,
  proof: ProbedTrial,
): Promise<void> {
  const [steps, sitesBefore] = [(proof.differsAt ?? 0) + 1, proved.sites.length];
  const [held, varied] = await probed.runAll(
    [{ watched: ['Bevy time'] }, { ...proof.conditions, watched: ['clock', 'Bevy time'] }],
    { what: "Listing the uses of Bevy's Time", steps, script: baseline.script },
  );
  const digestOf = ({ stacks }: Suspect, trial: ProbedTrial | undefined): bigint =>
    BigInt.asUintN(
      64,
      (trial?.report.stacks ?? []).reduce((sum, { id, digest }) => (stacks.includes(id) ? sum + digest : sum), 0n),
    );
  let rest = probed.suspects
    .of('Bevy time')
    .filter((user) => user.frame && digestOf(user, held) !== digestOf(user, varied));
  const search: SuspectSearch = { probed, baseline, counts: diverges };
  const what = "what Bevy's Time tells the game varied";
  const plan = { what, steps: Math.min(lengthOf(baseline), 4 * steps + 20), baseline };
  while (rest.length > 0 && proved.sites.length < SITES_MAX) {
    const hit = await probed.look(RUNS.repeat, () => varying(rest, { seed: probed.newSeed() }), plan, diverges);
    const found = hit && (await isolate(search, rest, hit));
    if (!found) break;
    const only = await prove(
      search,
      `only ${nameOf(found.culprit)} varied`,
      found.hit.conditions,
      found.hit.differsAt ?? 0,
    );
    if (!only.proof) break;
    await addSite(search, proved, found.culprit, only.proof);
    rest = rest.filter((user) => user !== found.culprit);
  }
  if (proved.sites.length === sitesBefore)
    probed.diagnosis.addLimitation(
      'No line that reads Time was found to matter. Look at what runs in FixedUpdate, or under on_timer.',
    );
}
