// Finds, by runs without them, the inputs that had an effect before an update and have none now.

import { orNothing } from '../../../base/error.ts';
import { plural } from '../../../base/units.ts';
import type { Build } from '../../../builds/build.ts';
import type { Project } from '../../../config/project.ts';
import type { RunCoverage } from '../../../coverage/hits.ts';
import { isWord } from '../../../coverage/outline.ts';
import type { RunOptions } from '../../../replayer/options.ts';
import type { Trial } from '../../../replayer/run.ts';
import { Runner } from '../../../replayer/runner.ts';
import { findSight } from '../../../replayer/sight.ts';
import type { Sight } from '../../../replayer/traced-launch.ts';
import { withBatches } from '../../../store/script-edits.ts';
import type { Tape } from '../../../store/tape.ts';
import { runsWithin } from '../../../verdict/sample.ts';
import { IDLE } from '../../../wire/batches.ts';
import type { Migration } from '../../../wire/migrations/rules.ts';
import { firstDifference, type Played } from './dead.ts';
import { type Send, without } from './sends.ts';
import { suspectsAmong, tracesOf } from './traces.ts';

export interface Update extends Played {
  project: Project;
  tape: Tape;
  build: Build;
  /** The run that it replaces, and what bridges the two. */
  before: { tape: Tape; assumed: Migration };
  /** Builds that may give that run. */
  formers: AsyncIterable<Build> | Build[];
}

export interface LostEffects {
  lost: Send[];
  notes: string[];
}

/** One build's run of the whole script, with what it is watched by. */
interface Side extends Pick<Played, 'runner' | 'run'>, AsyncDisposable {}

/** For each build, and each way of watching it. */
const EFFORT = { steps: 3_000_000, fewest: 50, most: 1000 };
const SNAPSHOTS_ALONE: Sight = { world: false, seesLines: false };

export async function findLostEffects(update: Update): Promise<LostEffects> {
  const { sends, script, before, build } = update;
  await using now = await sideOf(update, build, SNAPSHOTS_ALONE);
  const { criteria } = now.runner;
  await using idle = await now.runner.run({
    script: withBatches(script, () => IDLE),
    purpose: 'Seeing what happens by itself',
  });
  const tapes = { before: before.tape, now: now.run.tape, idle: idle.tape };
  const traces = await tracesOf(sends, tapes, {
    ...criteria,
    profile: { ...criteria.profile, assumed: before.assumed },
  });
  const notes = new Set<string>();
  const sort = (some: Send[], side: Side) => sortByEffect(some, side, update, notes);
  const { idle: silent } = await sort(suspectsAmong(traces), now);
  if (silent.length === 0) return { lost: [], notes: [...notes] };
  await using former = await formerOf(update);
  if (!former) {
    const lost = silent.filter((send) =>
      traces.get(send)?.before.some((kind) => !traces.get(send)?.now.includes(kind)),
    );
    if (lost.length < silent.length) notes.add(noteOnUnknown(silent.length - lost.length));
    return { lost, notes: [...notes] };
  }
  const { effective: lost, idle: unseen } = await sort(silent, former);
  const sight = unseen.length > 0 ? await sightOfBoth(update, former.build) : {};
  if (sight.world || sight.seesLines) {
    await using inside = await sideOf(update, build, sight);
    await using formerInside = await sideOf(update, former.build, sight);
    const inWorld = sight.world
      ? await sort((await sort(unseen, inside)).idle, formerInside)
      : { effective: [], idle: unseen };
    lost.push(...inWorld.effective, ...(await withLostLines(inWorld.idle, formerInside, inside, update)));
  }
  return { lost: lost.sort((left, right) => left.step - right.step), notes: [...notes] };
}

const noteOnUnknown = (count: number): string =>
  `${plural(count, 'input has', 'inputs have')} no effect, and had none on the same step before. To see whether one came later, or was hidden, name the old build with --good.`;

async function sideOf(
  { project, runner: { options }, tape, script, run: { entropy } }: Update,
  build: Build,
  sight: RunOptions,
  reference?: Tape,
): Promise<Side> {
  const runner = new Runner(build, project, { ...options, ...sight, storesNoRuns: true }, tape);
  try {
    const run = await runner.run({
      script,
      purpose: 'Seeing whether the inputs matter',
      entropy,
      reference,
      stepsAfterDivergence: 0,
    });
    return { runner, run, [Symbol.asyncDispose]: () => runner[Symbol.asyncDispose]() };
  } catch (error) {
    await runner[Symbol.asyncDispose]();
    throw error;
  }
}

/** The first that really gives the old run. */
async function formerOf(update: Update): Promise<(Side & { build: Build }) | undefined> {
  const { formers, before, project } = update;
  for await (const build of formers) {
    const side = await orNothing(sideOf(update, build, SNAPSHOTS_ALONE, before.tape), project.reporter.signal);
    if (side && side.run.divergedAt === undefined && side.run.tape.steps >= before.tape.steps)
      return { ...side, build };
    await side?.[Symbol.asyncDispose]();
  }
  return undefined;
}

async function sightOfBoth(
  { project, runner: { options }, script, tape, build }: Update,
  former: Build,
): Promise<Sight> {
  let wanted: Sight = { world: true, seesLines: true };
  for (const one of [build, former])
    wanted = (await findSight(one, project, options, { wanted, start: { script, tape } })).sight;
  return { ...SNAPSHOTS_ALONE, ...wanted };
}

/**
 * Leaves them all out. Where the run then first differs, one of those so far has had an effect: it is found by halves, and
 * put back. Those that are left when the run no longer differs have none.
 */
async function sortByEffect(
  sends: Send[],
  side: Side,
  { script }: Update,
  notes: Set<string>,
): Promise<Record<'effective' | 'idle', Send[]>> {
  const [effective, idle] = [[] as Send[], [...sends]];
  let runsLeft = runsWithin(EFFORT, script.steps);
  const differenceWithout = (some: Send[], lastStep?: number): Promise<number | undefined> => {
    runsLeft--;
    return firstDifference(side, without(script, some, side.runner.criteria.profile), lastStep);
  };
  while (idle.length > 0) {
    const step = await differenceWithout(idle);
    if (step === undefined) break;
    let [low, high] = [0, idle.findLastIndex((send) => send.step <= step)];
    if (high < 0 || runsLeft <= 0) {
      notes.add(
        `From step ${step} on, it is not known whether an input has lost its effect: ${high < 0 ? 'the runs do not repeat' : 'that takes too many runs'}.`,
      );
      return { effective, idle: idle.slice(0, Math.max(0, high)) };
    }
    // Mostly it is the last.
    for (let middle = high - 1; low < high; middle = (low + high) >> 1)
      if ((await differenceWithout(idle.slice(0, middle + 1), step)) === undefined) low = middle + 1;
      else high = middle;
    effective.push(...idle.splice(high, 1));
  }
  return { effective, idle };
}

/** An effect on a `Local` or a static shows only as code: what an input used to run, is still there, and now never runs. */
async function withLostLines(sends: Send[], former: Side, now: Side, { script }: Update): Promise<Send[]> {
  const [before, after] = [former.run.coverage, now.run.coverage];
  if (!before || !after) return [];
  const [unrun, lost] = [new Map<string, boolean>(), [] as Send[]];
  for (const [part, code] of codeOfParts(after)) unrun.set(code, (unrun.get(code) ?? true) && !after.parts.has(part));
  const parts = [...codeOfParts(before)].flatMap(([part, code]) => (unrun.get(code) ? part : []));
  const stepOf = ({ coverage }: Trial, part: number): number | undefined => coverage?.parts.get(part);
  for (const send of sends) {
    const own = parts.filter((part) => [send.step, send.step + 1].includes(stepOf(former.run, part) ?? -1));
    if (own.length === 0) continue;
    const shorter = without(script, [send], former.runner.criteria.profile).cutTo(send.step + 2);
    await using run = await former.runner.run({
      script: shorter,
      purpose: 'Seeing whether the inputs matter',
      entropy: former.run.entropy,
    });
    if (own.some((part) => stepOf(run, part) !== stepOf(former.run, part))) lost.push(send);
  }
  return lost;
}

/** Each part's file, function and words, by which it is known in another build. */
function codeOfParts({ source }: RunCoverage): Map<number, string> {
  const code = new Map<number, string>();
  for (const { name, tokens } of source.files)
    for (const token of tokens.filter((one) => one.part >= 0 && isWord(one)))
      code.set(token.part, `${code.get(token.part) ?? `${name} ${token.function?.name}`} ${token.text}`);
  return code;
}
