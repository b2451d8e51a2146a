// One file of a suite: its replay, and what follows from it.

import { basename, dirname } from 'node:path';
import { messageOf, SrTapeError } from '../../base/error.ts';
import { realPathOf } from '../../base/paths.ts';
import { type Build, commitOfRevision } from '../../builds/build.ts';
import { git } from '../../builds/git.ts';
import { adviceOnStart } from '../../builds/origin.ts';
import type { Project } from '../../config/project.ts';
import type { PathPattern } from '../../differ/path.ts';
import { describeBreach } from '../../invariants/checker.ts';
import type { ReplayOptions } from '../../replayer/options.ts';
import { openSource } from '../../replayer/source.ts';
import type { Decision } from '../../verdict/decide.ts';
import type { Subject } from '../../verdict/experiment.ts';
import type { TimeBudget } from '../../verdict/extra-runs.ts';
import { replay } from '../../verdict/replay.ts';
import { commandsAfter } from '../../verdict/report/next.ts';
import type { PageWriter, ReplayResult, Verdict } from '../../verdict/result.ts';
import { isCheap, RUNS } from '../../verdict/sample.ts';
import type { WorldCoverage } from '../../world/result.ts';
import { hasWorld } from '../../world/state.ts';
import { Checklist } from '../checklist/checklist.ts';
import type { CoverageCollector } from './coverage.ts';
import type { FormerBuilds } from './effects/former.ts';
import { type Examination, emptyExamination, examine } from './examine.ts';
import { runAnew, writeDraft } from './update.ts';

export interface SuiteEntry extends Examination {
  file: string;
  /** `error` is for a tape that could not be replayed at all. */
  verdict: Verdict | 'error';
  durationMs: number;
  error: string | null;
  result: ReplayResult | null;
  /** The report that was written for it. */
  html: string | null;
  updated: boolean;
  /** The copy of an updated tape that git did not hold. */
  kept: string | null;
  /** Why `--update` left a divergent tape as it is. */
  refusal: string | null;
  /** It diverged on a server that was not started as the recorded one was. */
  startsOtherwise: boolean;
  holdsWorld: boolean;
  /** How it differs from `--good`, if it passes all the same. */
  intended: (Pick<Examination, 'changes'> & Pick<ReplayResult, 'worldDivergence'>) | null;
}

export const passes = ({ verdict, updated, problems }: SuiteEntry): boolean =>
  updated || ((verdict === 'identical' || verdict === 'recorded') && problems.length === 0);
export const isUndecided = ({ verdict, updated }: SuiteEntry): boolean =>
  !updated && (verdict === 'inconclusive' || verdict === 'error');

export interface EntryPlan {
  file: string;
  checklist: string | undefined;
  build: Build;
  good: Build | undefined;
  accepted: PathPattern[];
  /** Where to write the tape that would replace it. */
  draft: string | undefined;
  writePage: PageWriter;
  spareTime: TimeBudget;
  formers: FormerBuilds;
  acceptsLost: boolean;
  coverage: CoverageCollector | undefined;
}

export async function replayEntry(project: Project, plan: EntryPlan, options: ReplayOptions): Promise<SuiteEntry> {
  const startedAt = performance.now();
  const { file } = plan;
  const entry: SuiteEntry = {
    file,
    verdict: 'error',
    durationMs: 0,
    error: null,
    result: null,
    html: null,
    updated: false,
    kept: null,
    refusal: null,
    startsOtherwise: false,
    holdsWorld: false,
    intended: null,
    ...emptyExamination(),
  };
  try {
    const compared = (await passInCopy(project, plan, options)) ?? (await replayFile(project, plan, options));
    const own = await asIntended(compared, project, plan, options);
    Object.assign(entry, own ?? compared);
    if (own) entry.intended = { changes: compared.changes, worldDivergence: compared.result?.worldDivergence ?? null };
  } catch (error) {
    project.reporter.signal?.throwIfAborted();
    entry.error = messageOf(error);
  }
  return { ...entry, durationMs: Math.round(performance.now() - startedAt) };
}

type FileResult = Examination &
  Pick<SuiteEntry, 'verdict' | 'result' | 'html' | 'refusal' | 'startsOtherwise' | 'holdsWorld'>;

/** With coverage, a pass of the traced build spares the user's binary its runs. Any other verdict is that binary's own. */
async function passInCopy(project: Project, plan: EntryPlan, options: ReplayOptions): Promise<FileResult | undefined> {
  if (!plan.coverage?.standsFor(plan.build) || options.seesLines || plan.draft !== undefined) return undefined;
  const traced = await replayFile(project, plan, { ...options, seesLines: true, html: undefined });
  return traced.verdict === 'identical' && traced.problems.length === 0 ? traced : undefined;
}

/** A branch that changes the game on purpose cannot match its merge base. It brings updated tapes, or new JSONL. */
async function asIntended(
  compared: FileResult,
  project: Project,
  plan: EntryPlan,
  options: ReplayOptions,
): Promise<FileResult | undefined> {
  const { file, good } = plan;
  const commit = commitOfRevision(good);
  if (!good || !commit || (compared.verdict !== 'diverged' && compared.result?.reasonCode !== 'good-unsound'))
    return undefined;
  const isNew = await isNewSince(commit, file).catch(() => false);
  if (!isNew && !/\.srtape$/i.test(file)) return undefined;
  const own = await replayFile(
    project,
    { ...plan, good: undefined, draft: undefined },
    { ...options, html: undefined },
  );
  // A recording of another version cannot vouch for the fields that have been added since.
  if (own.verdict !== 'identical' || (!isNew && own.result?.migration)) return undefined;
  if (compared.result?.worldDivergence && /\.srtape$/i.test(file) && !vouchesForWorld(own.result?.world, isNew))
    return undefined;
  own.notes.push(`It differs from ${good.origin.build}, and passes on its own: the change is taken to be intended.`);
  return own;
}

/** A tape vouches for a hidden change only with a world of its own, which must have every type unless it was just made. */
function vouchesForWorld(world: WorldCoverage | null | undefined, isNew: boolean): boolean {
  return world?.comparedWith === 'tape' && (isNew || world.onlyActual.length + world.retyped.length === 0);
}

/** Whether a file that git tracks in this checkout has content that the commit has under no name. */
async function isNewSince(commit: string, file: string): Promise<boolean> {
  const real = realPathOf(file);
  const topOf = (folder: string): Promise<string> => git(folder, 'rev-parse', '--show-toplevel');
  if ((await topOf(dirname(real))) !== (await topOf('.'))) return false;
  if ((await git(dirname(real), '--literal-pathspecs', 'ls-files', '--', basename(real))) === '') return false;
  const hash = await git(dirname(real), 'hash-object', '--', basename(real));
  return !(await git('.', 'ls-tree', '-r', '--full-tree', commit)).includes(hash);
}

async function replayFile(project: Project, plan: EntryPlan, options: ReplayOptions): Promise<FileResult> {
  const { file, build, good, accepted, draft } = plan;
  await using source = await openSource(project, file);
  const { tape, script } = source;
  const checklist = plan.checklist === undefined ? undefined : await Checklist.read(plan.checklist, project.profile);
  if (!tape && script.steps < 2) throw new SrTapeError('no-snapshots', `${file} is empty, so it tests nothing.`);
  const outcome: FileResult = {
    ...emptyExamination(),
    verdict: 'error',
    result: null,
    html: null,
    refusal: null,
    startsOtherwise: false,
    holdsWorld: hasWorld(tape),
  };
  const writePage: PageWriter = async (path, content, warn) => {
    if (content.summary.verdict === 'identical' && content.summary.breaches.length === 0) return [];
    const unsaved = await plan.writePage(path, content, warn);
    outcome.html = unsaved.length === 0 ? path : null;
    return unsaved;
  };
  const onDecision = async (decision: Decision, subject: Subject): Promise<void> => {
    const recorded = decision.verdict === 'diverged' && !good ? tape?.header.server : undefined;
    const advice = recorded && adviceOnStart(recorded, subject.runner.build.origin);
    outcome.startsOtherwise = !!advice && recorded.args !== null && options.serverArgs === undefined;
    const isUpdate = draft !== undefined && tape && decision.verdict === 'diverged' && !outcome.startsOtherwise;
    const anew = isUpdate && (await runAnew(project, subject, tape, decision));
    const sound = anew && anew.agreedRuns > 0 ? anew.run : undefined;
    if (anew && !sound) outcome.refusal = anew.reason ?? `the build is ${anew.verdict}`;
    // What is reviewed is the very run that would be written.
    const examined = anew && sound ? { ...decision, run: sound, script: anew.script } : decision;
    const formers = good
      ? [good]
      : tape && build.kind === 'process' && !build.speaksStepChannel
        ? plan.formers.of(file, tape)
        : [];
    const update = sound && { project, build, formers, acceptsLost: plan.acceptsLost };
    Object.assign(outcome, await examine(examined, subject, { accepted, checklist, update }));
    outcome.notes.push(...((await plan.coverage?.add(file, decision, subject, project, build)) ?? []));
    if (advice) outcome.notes.push(advice);
    if (anew && sound) await writeDraft(tape, sound, anew.script, draft);
  };
  // JSONL has no snapshots, so its runs are compared with each other. `shrink` keeps a fault that shows in so many.
  const selfRuns = isCheap('step', script.steps) ? RUNS.self : RUNS.repeat;
  const assumptions = tape || good || options.network ? {} : { runs: Math.max(options.runs ?? 1, selfRuns) };
  const suggest = (result: ReplayResult): string[] => commandsAfter(result, file, options, project);
  const request = { ...source, build, good, suggest, writePage, onDecision, spareTime: plan.spareTime, assumptions };
  const result = await replay(project, request, options);
  outcome.problems.push(...(result.brokenInvariants ?? []).map(describeBreach));
  return { ...outcome, result, verdict: result.verdict };
}
