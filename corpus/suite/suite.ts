import { existsSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { messageOf, SrTapeError } from '../../base/error.ts';
import { inParallel } from '../../base/pool.ts';
import { withoutRepeats } from '../../base/reporter.ts';
import { ScratchFolder } from '../../base/scratch.ts';
import { criteriaOf, type Project } from '../../config/project.ts';
import type { ReplayOptions, RunOptions } from '../../replayer/options.ts';
import { Runner } from '../../replayer/runner.ts';
import { openSource } from '../../replayer/source.ts';
import { type Build, requireRestartable } from '../../runtime/build.ts';
import { BuildResolver } from '../../runtime/resolver.ts';
import { exportTape } from '../../store/care/share.ts';
import { writeFileWhole } from '../../store/outputs.ts';
import { replay } from '../../verdict/replay.ts';
import type { PageWriter } from '../../verdict/result.ts';
import { refuseInCi } from '../ci.ts';
import { findTapes, type Shard, takeShard } from './corpus.ts';
import { formatJunit, formatSuiteMarkdown, type SuiteEntry } from './report.ts';
import { rerecord } from './update.ts';

export interface SuiteOptions extends ReplayOptions {
  jobs?: number;
  shard?: Shard;
  junit?: string;
  markdown?: string;
  /** A folder for a report on each failure. */
  html?: string;
  update?: boolean;
}

/** Replays every `.srtape`. One that cannot be replayed is an entry too, and does not stop the rest. */
export async function runSuite(
  project: Project,
  paths: string[],
  options: SuiteOptions,
  writePage: PageWriter,
): Promise<SuiteEntry[]> {
  const { store, profile, reporter } = project;
  const { against, shard = { index: 1, count: 1 }, jobs = availableParallelism() } = options;
  if (options.update) refuseInCi('suite --update');
  criteriaOf(project, options);
  const files = await takeShard(await findTapes(paths), shard, store);
  await using resolver = new BuildResolver(project, options);
  const build = await resolver.resolve(against);
  requireRestartable(build, 'A suite starts a server for each tape');
  const warn = withoutRepeats(reporter.warn);
  let done = 0;
  const progress = (): void => reporter.progress(`Replayed ${done} of ${files.length} tapes`);
  const quiet = { ...project, reporter: { warn, progress, signal: reporter.signal } };
  const reportNames = new Set<string>();
  const entries = await inParallel(files, jobs, async (file) => {
    const html = options.html === undefined ? undefined : join(options.html, freeName(file, reportNames));
    return replayOne(quiet, file, build, { ...options, html }, writePage).finally(() => done++);
  });
  entries.sort((left, right) => (left.file < right.file ? -1 : 1));
  if (options.update) await update(quiet, entries, build, options, jobs);
  if (options.junit !== undefined) await writeFileWhole(options.junit, formatJunit(entries, against, profile));
  if (options.markdown !== undefined)
    await writeFileWhole(options.markdown, formatSuiteMarkdown(entries, against, profile));
  return entries;
}

function freeName(file: string, taken: Set<string>): string {
  const stem = file.replace(/^.*\/|\.srtape$/gi, '');
  let name = `${stem}.html`;
  for (let number = 2; taken.has(name); number++) name = `${stem}-${number}.html`;
  taken.add(name);
  return name;
}

async function replayOne(
  project: Project,
  file: string,
  build: Build,
  options: RunOptions,
  writePage: PageWriter,
): Promise<SuiteEntry> {
  const startedAt = performance.now();
  const entry: SuiteEntry = {
    file,
    verdict: 'error',
    durationMs: 0,
    error: null,
    result: null,
    html: null,
    updated: false,
  };
  const writeIfFailed: PageWriter = async (path, scene, warn) => {
    if (scene.result.verdict === 'identical') return;
    await writePage(path, scene, warn);
    entry.html = existsSync(path) ? path : null;
  };
  try {
    await using source = await openSource(project, file);
    if (!source.tape) throw new SrTapeError('no-snapshots', `${file} has no snapshots to compare with.`);
    entry.result = await replay(project, { ...source, build, writePage: writeIfFailed }, options);
    entry.verdict = entry.result.verdict;
  } catch (error) {
    project.reporter.signal?.throwIfAborted();
    entry.error = messageOf(error);
  }
  return { ...entry, durationMs: Math.round(performance.now() - startedAt) };
}

/** All new tapes are made first, so that a build which turns out unsound changes no file. */
async function update(
  project: Project,
  entries: SuiteEntry[],
  build: Build,
  options: RunOptions,
  jobs: number,
): Promise<void> {
  const changed = entries.filter(({ verdict }) => verdict === 'diverged');
  const unsound = entries.find(({ verdict }) => verdict === 'nondeterministic');
  if (unsound) return project.reporter.warn(`Nothing was updated: the build is nondeterministic on ${unsound.file}.`);
  using scratch = new ScratchFolder();
  const draftOf = (entry: SuiteEntry): string => join(scratch.path, `${changed.indexOf(entry)}.srtape`);
  const refusals = await inParallel(changed, jobs, async (entry) => {
    await using old = await project.store.open(entry.file);
    await using runner = new Runner(build, project, options, old);
    const refusal = await rerecord(old, entry.result?.moves ?? [], runner, draftOf(entry));
    return refusal && `${entry.file}: ${refusal}`;
  });
  const refusal = refusals.find(Boolean);
  if (refusal) return project.reporter.warn(`Nothing was updated, because of ${refusal}`);
  for (const entry of changed) {
    await exportTape(project, draftOf(entry), entry.file);
    entry.updated = true;
  }
}
