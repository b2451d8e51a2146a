import { mkdir } from 'node:fs/promises';
import { codeOf, messageOf, SrTapeError } from '../../base/error.ts';
import { cannotWrite } from '../../base/output.ts';
import { inParallel } from '../../base/pool.ts';
import { withoutRepeats } from '../../base/reporter.ts';
import { plural } from '../../base/units.ts';
import { type ProcessBuild, requireRestartable } from '../../builds/build.ts';
import { DID_NOT_START } from '../../builds/launch.ts';
import { BuildResolver } from '../../builds/resolver.ts';
import { invariantsOf } from '../../config/invariants.ts';
import { criteriaOf, type Project } from '../../config/project.ts';
import { notesOnUnapplied } from '../../invariants/checker.ts';
import { writeLines } from '../../store/input-lines.ts';
import { type Finding, freeFile, HuntFindings } from './findings.ts';
import { HuntLoop } from './loop.ts';
import { Openings, readGiven } from './openings.ts';
import type { HuntOptions } from './options.ts';
import { Reach, type Reached } from './reach.ts';
import type { Setting } from './setting.ts';

export interface HuntResult {
  /** Updates of the build while exploring, and in the runs that check those. */
  steps: number;
  states: number;
  episodes: number;
  seed: number;
  jobs: number;
  findings: Finding[];
  /** Seen once, and not again. */
  unconfirmed: Finding[];
  reached: Reached;
  /** What the given tapes never did. Null without tapes. */
  beyondTapes: Reached | null;
  /** The scripts that `--keep` wrote. */
  kept: string[];
  interrupted: boolean;
  /** How the `--good` build failed, if that left play uncompared. */
  goodFailure: string | null;
  notes: string[];
}

const NOTHING_KEPT =
  'Nothing was kept. JSONL cannot say how its server was started, so only play with the usual arguments is.';

/** Plays a build by itself. An interrupt ends it with the findings so far. The setting is the last that it started in. */
export async function hunt(
  project: Project,
  references: string[],
  options: HuntOptions,
): Promise<[HuntResult, Setting]> {
  const { profile, reporter, config } = project;
  criteriaOf(project, options);
  for (const folder of [options.out, ...(options.keep === undefined ? [] : [options.keep])])
    await mkdir(folder, { recursive: true }).catch((error: unknown) => Promise.reject(cannotWrite(folder, error)));
  const given = await inParallel(references, 1, (reference) => readGiven(project, reference));
  await using resolver = new BuildResolver(project, options);
  const resolve = async (name: string): Promise<ProcessBuild> => {
    const build = await resolver.resolve(name);
    requireRestartable(build, 'A hunt starts a build many times');
    return build as ProcessBuild;
  };
  const builds = {
    build: await resolve(options.against),
    good: options.good === undefined ? undefined : await resolve(options.good),
  };
  const openings = new Openings(builds, given, project);
  // The built-in rooms are the Gauntlet's, and say nothing of a game that keeps its player elsewhere.
  const reach = new Reach(config.profile?.state?.position ? (config.profile.rooms ?? []) : profile.rooms);
  const invariants = invariantsOf(project);
  let activity = 'Hunting';
  const progress = (): void =>
    reporter.progress(
      `${activity}: ${plural(loop.steps, 'step')}, ${plural(reach.states, 'state')}, ${plural(findings.all.length, 'finding')}`,
    );
  const quiet = { ...project, reporter: { warn: withoutRepeats(reporter.warn), progress, signal: reporter.signal } };
  const findings = new HuntFindings(quiet, options);
  const loop = new HuntLoop({ project: quiet, options, openings, findings, invariants, reach });
  try {
    await loop.explore();
    activity = 'Shrinking';
    for (const finding of findings.all) await findings.shrink(finding, options.jobs);
  } catch (error) {
    const code = codeOf(error) ?? '';
    if (options.jobs > 1 && DID_NOT_START.includes(code))
      throw new SrTapeError(code, `${messageOf(error)}\nIf two of these servers cannot run at once, give --jobs 1.`);
    if (!reporter.signal?.aborted) throw error;
  }
  const kept: string[] = [];
  for (const { lines } of options.keep === undefined ? [] : loop.widest) {
    kept.push(freeFile(options.keep as string, 'reach'));
    await writeLines(kept.at(-1) as string, lines);
  }
  const unconfirmed = await findings.writeUnconfirmed();
  if (!reach.hasSeenPlayer) for (const finding of [...findings.all, ...unconfirmed]) finding.position = null;
  const result: HuntResult = {
    steps: loop.steps,
    states: reach.states,
    episodes: loop.episodes,
    seed: options.seed,
    jobs: options.jobs,
    findings: findings.all,
    unconfirmed,
    reached: reach.all,
    beyondTapes: given.length > 0 ? reach.beyondTapes : null,
    kept,
    goodFailure: loop.goodFailure ?? null,
    interrupted: reporter.signal?.aborted ?? false,
    notes: [
      ...notesOn(loop, openings, reach),
      ...(options.keep !== undefined && kept.length === 0 ? [NOTHING_KEPT] : []),
      ...notesOnUnapplied(invariants, loop.appliedInvariants, !!options.world),
    ],
  };
  return [result, openings.home];
}

function notesOn(
  { keepsEnding, wasInRealTime, steps, tapesCut, goodFailure }: HuntLoop,
  { actionSet, unplayed }: Openings,
  reach: Reach,
): string[] {
  const { unplayable } = actionSet;
  return [
    keepsEnding && 'The hunt stopped early, since the server kept ending within a few steps.',
    wasInRealTime && 'The server was not stepped, so the same seed gives another hunt.',
    goodFailure !== undefined && `Some play was not compared, since on the --good build ${goodFailure}.`,
    unplayed + tapesCut > 0 &&
      `${plural(unplayed + tapesCut, 'tape')} could not be played to the end. Give the hunt more time or steps.`,
    unplayable.length > 0 &&
      `${unplayable.join(', ')} was never sent, since no value for it is known. A tape that has it would give one.`,
    steps > 0 &&
      !reach.hasSeenPlayer &&
      'No snapshot shows where the player is, so the hunt could not find its way. Check profile.state.position.',
    reach.hasSeenPlayer &&
      reach.all.tiles === 1 &&
      steps > 1000 &&
      "The player never moved. If the game's actions are not the profile's, give the hunt a tape of real play.",
  ].filter((note) => note !== false);
}
