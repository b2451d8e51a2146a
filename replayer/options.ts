import { SrTapeError } from '../base/error.ts';
import { type Project, rulesOf } from '../config/project.ts';
import { type RuleSpec, Rules } from '../differ/rules.ts';
import type { StartOptions } from '../runtime/resolver.ts';
import { BuildResolver } from '../runtime/resolver.ts';
import { bisect } from '../search/bisect/bisect.ts';
import type { BisectResult } from '../search/bisect/result.ts';
import type { ShrinkResult } from '../search/shrink/result.ts';
import { shrink } from '../search/shrink/shrink.ts';
import { checkedName } from '../store/names.ts';
import { stepsUntil } from '../store/steps.ts';
import { replay } from '../verdict/replay.ts';
import type { ReplayResult } from '../verdict/result.ts';
import { htmlWriter } from '../viewer/html.ts';
import type { RunnerSettings } from './runner.ts';
import { openSource } from './source.ts';

export const PACES = ['auto', 'step', 'realtime'] as const;
export type Pace = Exclude<(typeof PACES)[number], 'auto'>;

export interface RunOptions extends StartOptions, RuleSpec {
  /** `auto` steps the server where it can, and otherwise runs in real time. */
  pace?: RunnerSettings['pace'];
  /** How much longer than in the recording a snapshot may take before the verdict is `stalled`, in ms. */
  stallTimeout?: number;
  /** The last step, or the note of a mark. */
  until?: string | number;
}

export interface ReplayOptions extends RunOptions {
  /** The build to replay against. */
  against: string;
  /** A build to compare with, in place of the recording. */
  good?: string;
  /** How many runs must agree. */
  runs?: number;
  /** Stops at the first divergence. */
  first?: boolean;
  /** Keeps the run under this name, even if it is identical. */
  name?: string;
  /** Also writes the viewer, for the steps around the divergence, to this file. */
  html?: string;
}

export function runnerSettings(project: Project, options: RunOptions): RunnerSettings {
  const criteria = { profile: project.profile, rules: new Rules(rulesOf(project, options)) };
  return { pace: options.pace ?? 'auto', stallMs: options.stallTimeout, criteria, reporter: project.reporter };
}

/** `reference` is a tape, or a JSONL file. */
export async function replayTape(project: Project, reference: string, options: ReplayOptions): Promise<ReplayResult> {
  const { store, profile, reporter } = project;
  const [settings, name] = [runnerSettings(project, options), checkedName(options.name)];
  await using source = await openSource(reference, store, profile, reporter.warn);
  await using resolver = new BuildResolver(project, options);
  const build = await resolver.resolve(options.against);
  const good = options.good === undefined ? undefined : await resolver.resolve(options.good);
  const { runs, first, until, html } = options;
  const onRuns = html === undefined ? undefined : htmlWriter(html, settings.criteria, reporter.warn);
  return await replay({ ...source, ...settings, build, good, runs, first, until, name, store, onRuns });
}

export interface BisectOptions extends RunOptions {
  good: string;
  bad: string;
  build?: string;
  against?: string;
  runs?: number;
}

export async function bisectTape(project: Project, reference: string, options: BisectOptions): Promise<BisectResult> {
  const { store, profile, reporter } = project;
  const settings = runnerSettings(project, options);
  await using source = await openSource(reference, store, profile, reporter.warn);
  if (!source.tape) {
    const advice = `Make a tape of it first: sr-tape replay ${reference} --against ${options.good} --name good`;
    throw new SrTapeError('no-snapshots', `${reference} has no snapshots to compare with. ${advice}`);
  }
  await using resolver = new BuildResolver(project, options);
  const recipe = resolver.recipe({ build: options.build, server: options.against });
  const { good, bad, runs, until } = options;
  return await bisect({ ...settings, source, good, bad, runs, until, recipe, worktree: await resolver.openWorktree() });
}

export interface ShrinkOptions extends RunOptions {
  against: string;
  good?: string;
  out: string;
}

export async function shrinkTape(project: Project, reference: string, options: ShrinkOptions): Promise<ShrinkResult> {
  const { store, profile, reporter } = project;
  const settings = runnerSettings(project, options);
  if (/\.srtape$/i.test(options.out))
    throw new SrTapeError('bad-flag', `--out takes a .jsonl file, not ${options.out}.`);
  await using source = await openSource(reference, store, profile, reporter.warn);
  await using resolver = new BuildResolver(project, options);
  const script = source.script.cutTo(await stepsUntil(options.until, source.tape));
  const build = await resolver.resolve(options.against);
  const good = options.good === undefined ? undefined : await resolver.resolve(options.good);
  return await shrink({ ...settings, script, build, good, out: options.out });
}
