import { mkdir } from 'node:fs/promises';
import { codeOf, messageOf, SrTapeError } from '../../base/error.ts';
import { cannotWrite } from '../../base/output.ts';
import { inParallel } from '../../base/pool.ts';
import { withoutRepeats } from '../../base/reporter.ts';
import { plural } from '../../base/units.ts';
import { DID_NOT_START } from '../../builds/launch.ts';
import { BuildResolver } from '../../builds/resolver.ts';
import { invariantsOf } from '../../config/invariants.ts';
import { criteriaOf, type Project } from '../../config/project.ts';
import { notesOnUnapplied } from '../../invariants/checker.ts';
import type { FoundSight } from '../../replayer/sight.ts';
import { writeLines } from '../../store/input-lines.ts';
import { Aim } from './aim.ts';
import { HuntClock } from './clock.ts';
import { type Finding, freeFile, HuntFindings } from './findings.ts';
import { HuntLoop } from './loop.ts';
import { huntInNetwork } from './network.ts';
import { Openings, readGiven } from './openings.ts';
import type { HuntOptions } from './options.ts';
import { type Prepared, prepare } from './prepare.ts';
import { Reach, type Reached } from './reach.ts';
import type { Setting } from './setting.ts';
import { HuntTargets, type Target } from './targets.ts';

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
  /** What it saw of the server's inside. */
  follows: { world: boolean; coverage: boolean };
  /** With a revision as `--good`: the changed lines that no given tape runs. */
  untested: Target[];
  /** The scripts that `--keep` wrote. */
  kept: string[];
  interrupted: boolean;
  /** How the `--good` build failed, if that left play uncompared. */
  goodFailure: string | null;
  notes: string[];
}

/** Of the hunt's time, at most. */
const NETWORK_SHARE = 1 / 2;

const NOTHING_KEPT =
  'Nothing was kept. JSONL cannot say how its server was started, so only play with the usual arguments is.';

/** Plays a build by itself. An interrupt ends it with the findings so far. The setting is the last that it started in. */
export async function hunt(
  project: Project,
  references: string[],
  { network, ...options }: HuntOptions,
  prepared?: Prepared,
): Promise<[HuntResult, Setting]> {
  const { profile, reporter, config } = project;
  criteriaOf(project, options);
  for (const folder of [options.out, ...(options.keep === undefined ? [] : [options.keep])])
    await mkdir(folder, { recursive: true }).catch((error: unknown) => Promise.reject(cannotWrite(folder, error)));
  const given = await inParallel(references, 1, (reference) => readGiven(project, reference));
  await using resolver = new BuildResolver(project, options);
  const { builds, found, untested } = prepared ?? (await prepare(project, resolver, references[0], options));
  const [{ sight }, aim, clock] = [found, new Aim(found.source, untested), new HuntClock(options.for)];
  const openings = new Openings(builds, given, project, aim, !prepared);
  // The built-in rooms are the Gauntlet's, and say nothing of another game.
  const reach = new Reach(builds.build.speaksStepChannel ? profile.rooms : (config.profile?.rooms ?? []));
  const invariants = invariantsOf(project);
  let activity = 'Hunting';
  const progress = (): void =>
    reporter.progress(
      `${activity}: ${plural(loop.steps, 'step')}, ${plural(reach.states, 'state')}, ${plural(findings.all.length, 'finding')}`,
    );
  const quiet = { ...project, reporter: { warn: withoutRepeats(reporter.warn), progress, signal: reporter.signal } };
  const [findings, targets] = [
    new HuntFindings(options.world ? { ...options, ...sight } : options),
    new HuntTargets(aim),
  ];
  const loop = new HuntLoop({
    project: quiet,
    options,
    openings,
    findings,
    invariants,
    reach,
    aim,
    sight,
    targets,
    clock,
  });
  let isCut = false;
  const inNetwork: Finding[] = [];
  try {
    await clock.limit(quiet, NETWORK_SHARE, async (limited) => {
      inNetwork.push(...(await huntInNetwork(limited, openings.home, openings.actionSet, { ...options, network })));
    });
    // What shrinking leaves of its time goes back to exploring.
    for (let goesOn = !options.first || inNetwork.length === 0; goesOn; ) {
      [activity, goesOn] = ['Hunting', false];
      isCut = !(await clock.limit(quiet, undefined, async (limited) => {
        goesOn = await loop.explore(limited);
      }));
      activity = 'Shrinking';
      const [jobs, { keep }] = [findings.takeUnshrunk(), options];
      if (keep !== undefined)
        await clock.limit(quiet, undefined, async (limited) =>
          jobs.push(...(await targets.write(keep, limited, { ...options, ...sight }))),
        );
      await inParallel([...jobs.entries()], options.jobs, ([index, job]) =>
        clock.limit(quiet, 1 / Math.ceil((jobs.length - index) / options.jobs), job),
      );
      goesOn &&= jobs.length > 0;
    }
  } catch (error) {
    const code = codeOf(error) ?? '';
    if (options.jobs > 1 && DID_NOT_START.includes(code))
      throw new SrTapeError(code, `${messageOf(error)}\nIf two of these servers cannot run at once, give --jobs 1.`);
    if (!reporter.signal?.aborted) throw error;
  }
  const isAimed = !!prepared || targets.all.length > 0;
  const kept = [...new Set(targets.all.flatMap(({ script }) => script ?? []))];
  for (const { lines } of options.keep === undefined || isAimed ? [] : loop.widest) {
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
    findings: [...inNetwork, ...findings.all],
    unconfirmed,
    reached: reach.all,
    beyondTapes: given.length > 0 ? reach.beyondTapes : null,
    follows: { world: !!sight.world, coverage: !!sight.seesLines },
    untested: targets.all,
    kept,
    goodFailure: loop.goodFailure ?? null,
    interrupted: reporter.signal?.aborted ?? false,
    notes: [
      ...notesOn(loop, openings, reach),
      ...(isCut ? ['The time ran out before the last of its play was checked.'] : []),
      ...(prepared || builds.build.speaksStepChannel ? [] : notesOnSight(found)),
      ...(options.keep !== undefined && kept.length === 0 && !isAimed ? [NOTHING_KEPT] : []),
      ...notesOnUnapplied(invariants, loop.appliedInvariants, !!options.world),
    ],
  };
  return [result, openings.home];
}

function notesOnSight({ missing: { world, seesLines } }: FoundSight): string[] {
  return seesLines
    ? [`It saw only ${world ? 'snapshots' : 'snapshots and the world'}. ${seesLines}`]
    : world
      ? [world]
      : [];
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
