import { existsSync } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { availableParallelism } from 'node:os';
import { join, relative, resolve } from 'node:path';
import { SrTapeError } from '../../base/error.ts';
import { stateOf } from '../../base/output.ts';
import { inParallel } from '../../base/pool.ts';
import { describeChanged, SeenFiles } from '../../base/seen-files.ts';
import { didYouMean } from '../../base/suggest.ts';
import { requireRestartable } from '../../builds/build.ts';
import { BuildResolver } from '../../builds/resolver.ts';
import { type Project, rulesOf } from '../../config/project.ts';
import { type RuleSpec, Rules } from '../../differ/rules.ts';
import type { Comparison } from '../../differ/runs.ts';
import type { RunOptions } from '../../replayer/options.ts';
import { openSource } from '../../replayer/source.ts';
import { writeFileWhole } from '../../store/outputs.ts';
import { Script } from '../../store/script.ts';
import { TimeBudget } from '../../verdict/extra-runs.ts';
import { formatGolden } from '../../wire/json-write.ts';
import { decodeSnapshot, type Profile } from '../../wire/profile.ts';
import { refuseInCi } from '../ci.ts';
import { keepOld } from '../keep-old.ts';
import { compareWithGolden } from './compare.ts';
import { readGolden } from './file.ts';
import { capture } from './scenario.ts';

export interface GoldenOptions extends RunOptions {
  dir?: string;
}

export interface GoldenFile {
  file: string;
  tick: number;
  /** Against the file as it was before any update. */
  state: 'same' | 'differs' | 'missing';
  written: boolean;
  /** The copy of a rewritten file that git did not hold. */
  kept: string | null;
  comparison: Comparison | null;
  notes: string[];
}

export interface GoldenScenario {
  name: string;
  files: GoldenFile[];
  /** Why it has no files, and whether the build is to blame. */
  failure: { message: string; isBuildsFault: boolean } | null;
}

export interface GoldenResult {
  scenarios: GoldenScenario[];
  /** Golden files in the folder that no scenario makes. */
  orphans: string[];
}

const FILE_NAME = /^(.+)_tick_(\d+)\.json$/;
const POSITION_TOLERANCE = 0.01;
const POSITIONS = ['entities', 'pending_recognitions'].flatMap((list) => [`${list}[*].x`, `${list}[*].y`]);

/** A rule for a path wins over one for all floats, so ours give way to a wider one of those. */
function withPositions(given: RuleSpec): RuleSpec {
  const isWider = (new Rules(given).tolerance([], true)?.amount ?? 0) >= POSITION_TOLERANCE;
  const ours = isWider ? [] : POSITIONS.map((path) => `${path}=${POSITION_TOLERANCE}`);
  return { ...given, tolerance: [...ours, ...(given.tolerance ?? [])] };
}

/** Compares each scenario with its golden files. With `update` it then rewrites them, from a build that agrees with itself. */
export async function runGolden(
  project: Project,
  names: string[],
  options: GoldenOptions,
  update: boolean,
): Promise<GoldenResult> {
  const [{ base }, { golden = {} }] = [project, project.config];
  if (update) refuseInCi('golden update');
  const scenarios = golden.scenarios ?? { gauntlet: {} };
  const unknown = names.find((name) => !Object.hasOwn(scenarios, name));
  if (unknown)
    throw new SrTapeError(
      'no-such-scenario',
      `There is no "${unknown}" under golden.scenarios.${didYouMean(unknown, Object.keys(scenarios))}`,
    );
  const against = options.against ?? golden.against;
  if (against === undefined)
    throw new SrTapeError('bad-flag', 'Name the build with --against, or with golden.against in sr-tape.yaml.');
  const folder = options.dir ?? relative('.', resolve(base, golden.dir ?? 'golden'));
  // An update reports every change, so no rule applies.
  const rules = update ? {} : withPositions(rulesOf(project, options));
  const seen = await SeenFiles.of(update ? (await goldenNamesIn(folder)).map((name) => join(folder, name)) : []);
  await using resolver = new BuildResolver(project, options);
  const build = await resolver.resolve(against);
  const chosen = Object.entries(scenarios).filter(([name]) => names.length === 0 || names.includes(name));
  if (chosen.length > 1) requireRestartable(build, 'Each scenario needs a new server');
  const spareTime = new TimeBudget({ tapes: chosen.length, isPatient: update });
  const results = await inParallel(chosen, availableParallelism(), async ([name, { inputs, ticks }]) => {
    const reference = inputs !== undefined && /\.\w+$/.test(inputs) ? relative('.', resolve(base, inputs)) : inputs;
    await using source = reference === undefined ? undefined : await openSource(project, reference);
    const script = source?.script ?? Script.ofBatches(name, []);
    const captured = await capture({ name, script, ticks, build, spareTime }, project, options, update);
    if ('failure' in captured)
      return { name, files: [], failure: { message: captured.failure, isBuildsFault: captured.isBuildsFault } };
    const fileAt = (tick: number): string => join(folder, `${name}_tick_${tick}.json`);
    for (const [tick, payload] of update ? captured.snapshots : []) {
      // Another update may have made the very same change.
      if (
        (await seen.hasChanged(fileAt(tick))) &&
        (await stateOf(fileAt(tick), textOf(payload, project.profile))) !== 'current'
      )
        return { name, files: [], failure: { message: describeChanged(fileAt(tick)), isBuildsFault: false } };
    }
    const files: GoldenFile[] = [];
    for (const [tick, payload] of captured.snapshots) {
      files.push({ tick, ...(await settleFile(fileAt(tick), payload, project, rules, update)) });
    }
    return { name, files, failure: null };
  });
  return { scenarios: results, orphans: await orphansIn(folder, Object.keys(scenarios), results) };
}

const textOf = (payload: Buffer, profile: Profile): string => formatGolden(decodeSnapshot(payload, profile));

async function goldenNamesIn(folder: string): Promise<string[]> {
  return (await readdir(folder).catch(() => [])).filter((name) => FILE_NAME.test(name));
}

async function orphansIn(folder: string, known: string[], results: GoldenScenario[]): Promise<string[]> {
  const isOrphan = (fileName: string): boolean => {
    const [, name, tick] = FILE_NAME.exec(fileName) ?? [];
    const ran = results.find((scenario) => scenario.name === name && !scenario.failure);
    return ran ? !ran.files.some((file) => file.tick === Number(tick)) : name !== undefined && !known.includes(name);
  };
  return (await goldenNamesIn(folder))
    .filter(isOrphan)
    .sort()
    .map((fileName) => join(folder, fileName));
}

async function settleFile(
  file: string,
  payload: Buffer,
  { profile, store }: Project,
  rules: RuleSpec,
  update: boolean,
): Promise<Omit<GoldenFile, 'tick'>> {
  const reading = existsSync(file) ? readGolden(file, profile) : undefined;
  // An update replaces an unreadable file, such as one with conflict markers.
  const golden = await (update ? reading?.catch(() => undefined) : reading);
  const { comparison, notes = [] } = golden ? compareWithGolden(golden, payload, profile, rules) : {};
  const text = textOf(payload, profile);
  const written = update && (await stateOf(file, text)) !== 'current';
  const kept = written ? await keepOld(file, store) : null;
  if (written) await writeFileWhole(file, text);
  const state = !comparison ? 'missing' : comparison.result.firstDivergence ? 'differs' : 'same';
  return { file, state, written, kept, comparison: comparison?.result ?? null, notes };
}
