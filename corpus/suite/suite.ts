import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { inParallel } from '../../base/pool.ts';
import { withoutRepeats } from '../../base/reporter.ts';
import { ScratchFolder } from '../../base/scratch.ts';
import { SeenFiles } from '../../base/seen-files.ts';
import { type Build, commitOfRevision, requireRestartable } from '../../builds/build.ts';
import { BuildResolver } from '../../builds/resolver.ts';
import { criteriaOf, type Project } from '../../config/project.ts';
import { PathPattern } from '../../differ/path.ts';
import { isBranchFault } from '../../search/hunt/findings.ts';
import { writeFileWhole } from '../../store/outputs.ts';
import { JSONL_NAME } from '../../store/script.ts';
import { TimeBudget } from '../../verdict/extra-runs.ts';
import { noteOnSuspect } from '../../verdict/report/protocol.ts';
import type { PageWriter } from '../../verdict/result.ts';
import { mergeBaseWith } from '../pull-request/base.ts';
import { shortHunt } from '../pull-request/hunt.ts';
import { summaryOf } from '../pull-request/summary.ts';
import { findCorpus, takeShard } from './corpus.ts';
import { allUntested, CoverageCollector, NOTHING_COMPARED } from './coverage.ts';
import { FormerBuilds } from './effects/former.ts';
import { passes, replayEntry, type SuiteEntry } from './entry.ts';
import { checkFlags, type SuiteOptions } from './options.ts';
import { replaceTape } from './replace.ts';
import { formatJunit, formatSuiteMarkdown, type SuiteResult } from './report.ts';
import { describeKind, groupChanges, type SuiteChange } from './review.ts';
import { sightFor } from './sight.ts';

const SHARD_CANNOT_TELL = 'A shard has only some of the tapes, so it does not say which changes are untested.';

export interface SuiteOutput {
  writePage: PageWriter;
  /** Gives the reason, if it fails. */
  writeSuitePage(path: string, result: SuiteResult): Promise<string[]>;
  /** Called before any tape is replaced. */
  onReview(changes: SuiteChange[]): void;
}

/** Replays every tape and JSONL file. One that cannot be replayed is an entry too, and does not stop the rest. */
export async function runSuite(
  project: Project,
  paths: string[],
  given: SuiteOptions,
  { writePage, writeSuitePage, onReview }: SuiteOutput,
): Promise<SuiteResult> {
  const { profile, reporter } = project;
  const { against, shard = { index: 1, count: 1 }, jobs = availableParallelism() } = given;
  checkFlags(given);
  criteriaOf(project, given);
  const options = { ...given, good: given.good ?? (given.pullRequest && (await mergeBaseWith(given.pullRequest))) };
  const accepted = (options.accept ?? []).map((path) => new PathPattern(path));
  const { files: all, checklists, skipped } = await findCorpus(paths);
  const files = await takeShard(all, shard, project);
  const seen = await SeenFiles.of(options.update ? files : []);
  await using resolver = new BuildResolver(project, options);
  const resolve = async (name: string): Promise<Build> => {
    const build = await resolver.resolve(name);
    requireRestartable(build, 'A suite starts a server for each tape');
    return build;
  };
  const build = await resolve(against);
  // A revision takes long to build, and a shard may have no tape for it.
  const good = options.good === undefined || files.length === 0 ? undefined : await resolve(options.good);
  const found = await sightFor({ build, good }, files, project, options);
  // With the world, every run is of the traced build anyway.
  if (found.sight.world) Object.assign(options, found.sight);
  const [coverage, formers] = [
    found.source && new CoverageCollector(found.source),
    new FormerBuilds(resolver, reporter),
  ];
  let done = 0;
  const progress = (): void => reporter.progress(`Replayed ${done} of ${files.length} tapes`);
  const quiet = { ...project, reporter: { warn: withoutRepeats(reporter.warn), progress, signal: reporter.signal } };
  const spareTime = new TimeBudget({ tapes: files.length, jobs, isPatient: options.update });
  const reportNames = new Set<string>();
  // All new tapes are made first, so that a build which turns out unsound changes no file.
  using drafts = options.update ? new ScratchFolder() : undefined;
  const draftOf = (file: string): string | undefined => drafts && join(drafts.path, `${files.indexOf(file)}.srtape`);
  const tapes = await inParallel(files, jobs, async (file) => {
    const html = options.html === undefined ? undefined : join(options.html, freeName(file, reportNames));
    const plan = {
      file,
      checklist: checklists.get(file),
      build,
      good,
      accepted,
      draft: draftOf(file),
      writePage,
      spareTime,
      formers,
      acceptsLost: !!options.acceptDeadInputs,
      coverage,
    };
    return replayEntry(quiet, plan, { ...options, html }).finally(() => done++);
  });
  tapes.sort((left, right) => (left.file < right.file ? -1 : 1));
  const changes = groupChanges(tapes);
  if (!options.pullRequest || options.update) onReview(changes);
  for (const entry of options.update ? chooseUpdates(tapes, options, quiet) : [])
    await replaceTape(project, entry, draftOf(entry.file) as string, seen);
  const isPart = shard.count > 1;
  const [untested, open] = (isPart ? undefined : await coverage?.untestedSince(good, build)) ?? [NOTHING_COMPARED, []];
  const result: SuiteResult = {
    ok: false,
    tapes,
    changes,
    skipped,
    coverage: (await coverage?.sumUp(options.coverage)) ?? null,
    ...untested,
    hunt: null,
    summary: null,
    notes: [...notesOn(tapes), ...(isPart && coverage && commitOfRevision(good) ? [SHARD_CANNOT_TELL] : [])],
    html: null,
    unsaved: [],
  };
  if (files.length === 0 && options.coverage !== undefined) await writeFileWhole(options.coverage, '');
  if (options.pullRequest) {
    result.hunt = await shortHunt(project, tapes, { ...options, jobs }, { build, good, found, untested: open });
    result.summary = summaryOf(result, { command: project.command, flags: options, paths, missing: found.missing });
  }
  result.ok = tapes.every(passes) && !failsBeyondTapes(result, options);
  if (options.html !== undefined) {
    // Named last, so that a tape called "index" keeps its page's name.
    const path = join(options.html, freeName('index', reportNames));
    result.unsaved = await writeSuitePage(path, result);
    if (result.unsaved.length === 0) result.html = path;
  }
  if (options.junit !== undefined) await writeFileWhole(options.junit, formatJunit(tapes, build.origin.build, profile));
  if (options.markdown !== undefined)
    await writeFileWhole(options.markdown, formatSuiteMarkdown(result, build.origin.build, profile));
  return result;
}

export function failsBeyondTapes(result: SuiteResult, { failUntested }: SuiteOptions): boolean {
  return (!!failUntested && allUntested(result).length > 0) || !!result.hunt?.findings.some(isBranchFault);
}

function freeName(file: string, taken: Set<string>): string {
  const stem = file.replace(/^.*\/|\.(srtape|jsonl)$/gi, '');
  let name = `${stem}.html`;
  for (let number = 2; taken.has(name); number++) name = `${stem}-${number}.html`;
  taken.add(name);
  return name;
}

/** Gives each divergent tape that is not chosen its reason. */
function chooseUpdates(
  tapes: SuiteEntry[],
  { accept, acceptDeadInputs, world }: SuiteOptions,
  { reporter }: Project,
): SuiteEntry[] {
  const divergent = tapes.filter(({ verdict }) => verdict === 'diverged');
  const unsound = tapes.find(({ verdict, refusal }) => verdict === 'nondeterministic' || refusal !== null);
  const obstacle = unsound && `${unsound.file}: ${unsound.refusal ?? 'the build is nondeterministic'}`;
  if (obstacle) reporter.warn(`Nothing was updated, because of ${obstacle}`);
  for (const entry of divergent) {
    const unnamed = accept ? entry.changes.filter((change) => !change.accepted) : [];
    if (obstacle) entry.refusal ??= 'the build is unsound on another tape';
    else if (JSONL_NAME.test(entry.file)) entry.refusal = 'JSONL has no snapshots to update';
    else if (entry.startsOtherwise) entry.refusal = 'its server was started another way';
    else if (entry.holdsWorld && !world) entry.refusal = 'it would lose its world. Add --world';
    else if (!acceptDeadInputs && entry.deadInputs.some(({ lostSteps }) => lostSteps.length > 0))
      entry.refusal = 'it would test less than it did. Record it again, or add --accept-dead-inputs';
    else if (entry.deadInputs.some(({ lostSteps }) => lostSteps.length === 0))
      entry.refusal = 'it would keep dead inputs. Give them a rule under migrations, or record it again';
    else if (entry.result?.brokenInvariants?.length) entry.refusal = 'it would keep a broken invariant';
    else if (entry.problems.length > 0) entry.refusal = 'it would not meet its checklist';
    else if (unnamed.length > 0)
      entry.refusal = `--accept does not name this: ${unnamed.slice(0, 3).map(describeKind).join('; ')}`;
  }
  return divergent.filter(({ refusal }) => refusal === null);
}

/** A rule is reported only if it matched nothing in any tape that it applies to. */
function notesOn(tapes: SuiteEntry[]): string[] {
  const uses = tapes.flatMap(({ result }) => result?.migration ?? []);
  const matchesSomewhere = (label: string): boolean =>
    uses.some(
      (use) =>
        !use.unmatched.includes(label) &&
        uses.some((other) => other.unmatched.includes(label) && other.from === use.from),
    );
  const unmatched = [...new Set(uses.flatMap((use) => use.unmatched))].filter((label) => !matchesSomewhere(label));
  const onRules = uses.flatMap(({ suspects = [] }) => suspects.map(noteOnSuspect));
  const ofEach = tapes.flatMap(({ result }) => (result?.brokenInvariants ? [result.unappliedInvariants] : []));
  const onInvariants = (ofEach[0] ?? []).filter((note) => ofEach.every((notes) => notes.includes(note)));
  return [...onInvariants, ...new Set(onRules), ...unmatched.map((label) => `${label} matched nothing in any tape.`)];
}
