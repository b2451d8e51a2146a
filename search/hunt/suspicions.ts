// What an episode gives reason to look into, and how to see whether a script shows it again.

import { invariantsOf } from '../../config/invariants.ts';
import type { Project } from '../../config/project.ts';
import { type Breach, checkTape } from '../../invariants/checker.ts';
import type { Fault } from '../../replayer/fault.ts';
import type { Trial } from '../../replayer/run.ts';
import type { Runner } from '../../replayer/runner.ts';
import { Script } from '../../store/script.ts';
import { encodeBatch } from '../../wire/jsonl.ts';
import type { Profile } from '../../wire/profile.ts';
import type { Value } from '../../wire/value.ts';
import { worldsOf } from '../../world/select.ts';
import { differenceOf, failureOf } from '../fault.ts';
import { lookForFault } from '../look.ts';
import type { Episode, Trail } from './episode.ts';
import type { Runners, Setting } from './setting.ts';

export type FindingKind = 'crashed' | 'stalled' | 'invariant' | 'diverged' | 'nondeterministic';

export interface Suspicion {
  kind: FindingKind;
  fault: Fault;
  /** It ends with the line that brings the fault about. */
  trail: Trail;
  setting: Setting;
  /** How many steps the hunt had made. */
  foundAfter: number;
  /** That of the run which showed it. */
  entropy: string;
  /** How many runs a build gets to disagree with itself, if not the usual number. */
  selfRuns?: number;
}

export function scriptOf(lines: Value[][], profile: Profile): Script {
  return Script.ofBatches(
    'the hunt',
    lines.map((inputs) => encodeBatch(inputs, profile)),
  );
}

const AFTER_NEWS_STEPS = 100;

export const checkEntropyOf = (entropy: string): string => `${entropy}-again`;

export function breachAsFault({ invariant, step, message }: Breach): Fault {
  return { kind: 'invariant', description: `${invariant}: ${message}`, subjects: [invariant], step, values: [message] };
}

export async function failureIn(run: Trial, runner: Runner): Promise<[FindingKind, Fault] | undefined> {
  const fault = await failureOf(run, runner);
  return fault && [fault.kind === 'stalled' ? 'stalled' : 'crashed', fault];
}

export interface Check {
  found: [FindingKind, Fault][];
  /** Those of the build's own run. */
  steps: number;
  /** How the good build failed, before a difference could show. */
  goodFailure?: string;
}

/** Replays an episode on its own build with other entropy, and on the good one. */
export async function differencesIn({ lines, plan, guide }: Episode, run: Trial): Promise<Check> {
  const { runner, good } = plan.runners;
  let script = scriptOf(lines, runner.criteria.profile).cutTo(run.tape.steps);
  const result: Check = { found: [], steps: 0 };
  const check = {
    purpose: 'Checking',
    reference: run.tape,
    stepsAfterDivergence: 0,
    entropy: checkEntropyOf(plan.entropy),
  };
  for (const [kind, other] of [
    ['nondeterministic', runner],
    ['diverged', good],
  ] as const) {
    if (!other || script.steps === 0) continue;
    // A climb mostly repeats itself, so the build is held to it only as far as it brought something new.
    const steps = other === runner && plan.climbs && guide ? guide.progress.newsAt + AFTER_NEWS_STEPS : script.steps;
    await using again = await other.run({ ...check, script: script.cutTo(steps) });
    const [actual, expected] = kind === 'diverged' ? [run, again] : [again, run];
    const fault = await differenceOf(expected.tape, actual, runner, kind === 'diverged');
    const failure = !fault && (await failureIn(again, other));
    if (fault) result.found.push([kind, fault]);
    if (failure && other === runner) result.found.push(failure);
    else if (failure) result.goodFailure = `${failure[1].description}, at step ${failure[1].step}`;
    if (other === runner) result.steps = again.tape.steps;
    // Past a step on which the build disagrees with itself, a difference from another says nothing.
    script = script.cutTo(fault?.step ?? script.steps);
  }
  return result;
}

/** The fault of a suspicion's kind that a script shows, if any. */
export async function lookAgain(
  { kind, fault, selfRuns }: Suspicion,
  script: Script,
  { runner, good }: Runners,
  project: Project,
): Promise<Fault | undefined> {
  if (kind !== 'invariant')
    return lookForFault(runner, kind === 'diverged' ? good : undefined, script, fault.kind, selfRuns);
  await using run = await runner.run({ script, purpose: 'Checking' });
  const invariants = invariantsOf(project).filter(({ name }) => name === fault.subjects[0]);
  const [breach] = (await checkTape(run.tape, { ...project, invariants, worlds: worldsOf(run.tape, project.profile) }))
    .breaches;
  return breach && breachAsFault(breach);
}
