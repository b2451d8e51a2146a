// One file of a suite: its replay, and what follows from it.
import { existsSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { messageOf, SrTapeError } from '../../base/error.ts';
import type { Project } from '../../config/project.ts';
import type { PathPattern } from '../../differ/path.ts';
import { describeBreach } from '../../invariants/checker.ts';
import type { RunOptions } from '../../replayer/options.ts';
import { openSource } from '../../replayer/source.ts';
import type { Build } from '../../runtime/build.ts';
import { git } from '../../runtime/git.ts';
import type { Decision } from '../../verdict/decide.ts';
import type { Subject } from '../../verdict/experiment.ts';
import { replay } from '../../verdict/replay.ts';
import type { PageWriter, ReplayResult, Verdict } from '../../verdict/result.ts';
import { Checklist } from '../checklist/checklist.ts';
import { examine, type Findings, noFindings } from './examine.ts';
import { runAnew, writeDraft } from './update.ts';

export interface SuiteEntry extends Findings {
  file: string;
  /** `error` is for a tape that could not be replayed at all. */
  verdict: Verdict | 'error';
  durationMs: number;
  error: string | null;
  result: ReplayResult | null;
  /** The report that was written for it. */
  html: string | null;
  updated: boolean;
  /** Why `--update` left a divergent tape as it is. */
  refusal: string | null;
}

export const passes = ({ verdict, updated, problems }: SuiteEntry): boolean =>
  updated || (verdict === 'identical' && problems.length === 0);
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
}

/** JSONL has no snapshots, so its runs are compared with each other. `shrink` keeps a fault that shows in this many. */
const SELF_RUNS = { short: 6, long: 2 };
const SHORT_STEPS_MAX = 1000;

export async function replayEntry(project: Project, plan: EntryPlan, options: RunOptions): Promise<SuiteEntry> {
  const startedAt = performance.now();
  const { file, good } = plan;
  const entry: SuiteEntry = {
    file,
    verdict: 'error',
    durationMs: 0,
    error: null,
    result: null,
    html: null,
    updated: false,
    refusal: null,
    ...noFindings(),
  };
  try {
    const compared = await replayFile(project, plan, options);
    const own =
      good &&
      (await mayStandAlone(compared, file, good)) &&
      (await replayFile(project, { ...plan, good: undefined }, { ...options, html: undefined }));
    const isIntended = own && own.verdict === 'identical';
    if (isIntended)
      own.notes.push(
        `It differs from ${good.origin.build}, and passes on its own: the change is taken to be intended.`,
      );
    Object.assign(entry, isIntended ? own : compared);
  } catch (error) {
    project.reporter.signal?.throwIfAborted();
    entry.error = messageOf(error);
  }
  return { ...entry, durationMs: Math.round(performance.now() - startedAt) };
}

type Outcome = Findings & Pick<SuiteEntry, 'verdict' | 'result' | 'html' | 'refusal'>;

/** A branch that changes the game on purpose cannot match its merge base. It brings updated tapes, or new JSONL. */
async function mayStandAlone({ verdict, result }: Outcome, file: string, good: Build): Promise<boolean> {
  const commit = good.kind === 'process' && good.revision ? good.origin.gitCommit : null;
  if (!commit || (verdict !== 'diverged' && result?.reasonCode !== 'good-unsound')) return false;
  if (/\.srtape$/i.test(file)) return true;
  const hashOf = (...args: string[]): Promise<string | undefined> => git(dirname(file), ...args).catch(() => undefined);
  return (
    (await hashOf('rev-parse', `${commit}:./${basename(file)}`)) !== (await hashOf('hash-object', '--', basename(file)))
  );
}

async function replayFile(project: Project, plan: EntryPlan, options: RunOptions): Promise<Outcome> {
  const { file, build, good, accepted, draft } = plan;
  await using source = await openSource(project, file);
  const { tape, script } = source;
  const checklist =
    plan.checklist === undefined
      ? undefined
      : await Checklist.read(plan.checklist, project.profile, project.reporter.warn);
  if (!tape && script.steps < 2) throw new SrTapeError('no-snapshots', `${file} is empty, so it tests nothing.`);
  const outcome: Outcome = { ...noFindings(), verdict: 'error', result: null, html: null, refusal: null };
  const writePage: PageWriter = async (path, scene, warn) => {
    if (scene.result.verdict === 'identical') return;
    await plan.writePage(path, scene, warn);
    outcome.html = existsSync(path) ? path : null;
  };
  const onDecision = async (decision: Decision, subject: Subject): Promise<void> => {
    const isUpdate = draft !== undefined && tape && decision.verdict === 'diverged';
    const anew = isUpdate && (await runAnew(project, subject, tape, decision));
    const sound = anew && anew.verdict === 'identical' ? anew.run : undefined;
    if (anew && !sound) outcome.refusal = anew.reason ?? `the build is ${anew.verdict}`;
    // What is reviewed is the very run that would be written.
    const examined = anew && sound ? { ...decision, run: sound, script: anew.script } : decision;
    Object.assign(outcome, await examine(examined, subject, { accepted, checklist }));
    if (anew && sound) await writeDraft(tape, sound, anew.script, draft);
  };
  const isAlone = !tape && !good;
  const selfRuns = SELF_RUNS[script.steps <= SHORT_STEPS_MAX ? 'short' : 'long'];
  const runs = isAlone ? Math.max(options.runs ?? 1, selfRuns) : options.runs;
  const result = await replay(project, { ...source, build, good, writePage, onDecision }, { ...options, runs });
  outcome.problems.push(...(result.brokenInvariants ?? []).map(describeBreach));
  return { ...outcome, result, verdict: result.verdict };
}
