// What a verdict says of the world, and the runs that it takes to say it.

import type { Comparison } from '../../differ/runs.ts';
import type { Script } from '../../store/script.ts';
import { compareWorlds } from '../../world/first.ts';
import { coverageOf, divergenceOf } from '../../world/result.ts';
import type { Rerun } from '../../world/writers/rerun.ts';
import type { Decision } from '../decide.ts';
import type { Subject } from '../experiment.ts';
import { REASONS } from '../reasons.ts';
import type { ReplayResult } from '../result.ts';

/** A step under breakpoints can take a thousand times as long. */
const TRACED_STALL_MS = 120_000;

export function rerunOf({ runner, run }: NonNullable<Subject['madeTape']>, script: Script): Rerun {
  const { entropy } = run;
  // With one more step, the last one has the same inputs after it as it had.
  return (trace, lastStep) =>
    runner.run({
      script: script.cutTo(lastStep + 2),
      purpose: 'Looking for the line',
      entropy,
      trace,
      stallMs: TRACED_STALL_MS,
    });
}

/** What rules hide in the world is added to `hidden`. */
export async function describeWorld(
  { run, rival, goodRun, ownRuns, reference, script, verdict }: Decision,
  { runner, good, madeTape }: Subject,
  hidden: Comparison['hidden'],
): Promise<Pick<ReplayResult, 'world' | 'worldDivergence'>> {
  const nothing = { world: null, worldDivergence: null };
  if (!run || run === goodRun || !runner.options.world) return nothing;
  const own = rival ?? ownRuns.find((other) => other !== run);
  const ofReference = goodRun && good ? { runner: good, run: goodRun } : madeTape;
  const withItself = async () => {
    const first = own && (await compareWorlds(own.tape, run.tape, runner.criteria, hidden));
    return own && first && { first, comparedWith: 'itself' as const, other: { runner, run: own } };
  };
  const withReference = async () => {
    const first = reference !== own?.tape && (await compareWorlds(reference, run.tape, runner.criteria, hidden));
    return first && { first, comparedWith: ofReference ? ('good' as const) : ('tape' as const), other: ofReference };
  };
  const flake = rival && (await withItself());
  const found = flake?.first.differences.length ? flake : (await withReference()) || flake || (await withItself());
  if (!found) return nothing;
  const { first, comparedWith, other } = found;
  const differs = verdict !== 'identical' && first.differences.length > 0;
  const reruns: Parameters<typeof divergenceOf>[1] = [
    other && rerunOf(other, script),
    rerunOf({ runner, run }, script),
  ];
  const context = { profile: runner.criteria.profile, reporter: runner.reporter };
  return {
    world: coverageOf(first, comparedWith),
    worldDivergence: differs ? await divergenceOf(first, reruns, context) : null,
  };
}

/** A verdict from traced builds holds only if the user's binaries send the same snapshots. A revision was built just as its copy was. */
export async function checkTracedBuilds(decision: Decision, { runner, good }: Subject): Promise<Decision> {
  const { verdict, run, goodRun, script } = decision;
  if (!runner.options.world || (verdict !== 'identical' && verdict !== 'diverged')) return decision;
  for (const [own, traced] of [[runner, run] as const, [good, goodRun] as const]) {
    if (!own || !traced || (own.build.kind === 'process' && own.build.revision)) continue;
    const { tape: reference, entropy } = traced;
    const spec = { script: script.cutTo(reference.steps), purpose: 'Checking the traced build', reference, entropy };
    await using plain = await own.run({ ...spec, stepsAfterDivergence: 0, isUntraced: true });
    const step = plain.divergedAt ?? (traced.fault ? undefined : plain.fault?.step);
    if (step !== undefined)
      return {
        ...decision,
        ...REASONS.tracedDiffers(own.build.origin.build, step),
        verdict: 'inconclusive',
        agreedRuns: 0,
      };
  }
  return decision;
}

export function notesOnWorld(
  { world, worldDivergence }: Pick<ReplayResult, 'world' | 'worldDivergence'>,
  steps: number,
): string[] {
  if (worldDivergence && world?.comparedWith === 'tape')
    return [
      'A tape does not say who wrote its values, so a write that this build leaves out is not seen. --good shows that.',
    ];
  return world && !worldDivergence && world.steps < steps
    ? [`The world was not compared from step ${world.steps} on, where one run ended in mid-update.`]
    : [];
}
