import { existsSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { messageOf, SrTapeError } from '../../base/error.ts';
import { writeFileWhole } from '../../base/output.ts';
import { inParallel } from '../../base/pool.ts';
import { ScratchFolder } from '../../base/scratch.ts';
import type { Project } from '../../config/project.ts';
import { type RunOptions, runnerSettings } from '../../replayer/options.ts';
import type { RunnerSettings } from '../../replayer/runner.ts';
import { openSource } from '../../replayer/source.ts';
import type { Build } from '../../runtime/build.ts';
import { BuildResolver } from '../../runtime/resolver.ts';
import { exportTape } from '../../store/care/share.ts';
import { type ReplayRequest, replay } from '../../verdict/replay.ts';
import { htmlWriter } from '../../viewer/html.ts';
import { refuseInCi } from '../ci.ts';
import { findTapes, type Shard, takeShard } from './corpus.ts';
import { formatJunit, formatSuiteMarkdown, type SuiteEntry } from './report.ts';
import { rerecord } from './update.ts';

export interface SuiteOptions extends RunOptions {
  against: string;
  jobs?: number;
  runs?: number;
  shard?: Shard;
  junit?: string;
  markdown?: string;
  /** A folder for a report on each failure. */
  html?: string;
  update?: boolean;
}

/** Replays every `.srtape`. One that cannot be replayed is an entry too, and does not stop the rest. */
export async function runSuite(project: Project, paths: string[], options: SuiteOptions): Promise<SuiteEntry[]> {
  const { store, reporter } = project;
  const { against, shard = { index: 1, count: 1 }, jobs = availableParallelism() } = options;
  if (options.update) refuseInCi('suite --update');
  const files = await takeShard(await findTapes(paths), shard, store);
  await using resolver = new BuildResolver(project, options);
  const build = await resolver.resolve(against);
  if (build.kind === 'running') {
    throw new SrTapeError(
      'cannot-restart',
      `A suite starts a server for each tape, and ${against} is already running.`,
    );
  }
  const warned = new Set<string>();
  const warn = (message: string): void => {
    const [first = ''] = message.split(', about');
    if (!warned.has(first)) reporter.warn(message);
    warned.add(first);
  };
  let done = 0;
  const progress = (): void => reporter.progress(`Replayed ${done} of ${files.length} tapes`);
  const settings = { ...runnerSettings(project, options), reporter: { warn, progress, signal: reporter.signal } };
  const reportNames = new Set<string>();
  const entries = await inParallel(files, jobs, async (file) => {
    const html = options.html === undefined ? undefined : join(options.html, freeName(file, reportNames));
    return replayOne(project, file, { ...settings, build, runs: options.runs, until: options.until }, html).finally(
      () => done++,
    );
  });
  entries.sort((left, right) => (left.file < right.file ? -1 : 1));
  if (options.update) await update(project, entries, build, settings, jobs);
  if (options.junit !== undefined) await writeFileWhole(options.junit, formatJunit(entries, against));
  if (options.markdown !== undefined) await writeFileWhole(options.markdown, formatSuiteMarkdown(entries, against));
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
  { store, profile }: Project,
  file: string,
  request: Omit<ReplayRequest, 'script' | 'tape'>,
  html: string | undefined,
): Promise<SuiteEntry> {
  const { reporter, criteria } = request;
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
  const onRuns: ReplayRequest['onRuns'] = async (result, expected, actual) => {
    if (html === undefined || result.verdict === 'identical') return;
    await htmlWriter(html, criteria, reporter.warn)(result, expected, actual);
    entry.html = existsSync(html) ? html : null;
  };
  try {
    await using source = await openSource(file, store, profile, reporter.warn);
    if (!source.tape) throw new SrTapeError('no-snapshots', `${file} has no snapshots to compare with.`);
    entry.result = await replay({ ...request, ...source, onRuns });
    entry.verdict = entry.result.verdict;
  } catch (error) {
    reporter.signal?.throwIfAborted();
    entry.error = messageOf(error);
  }
  return { ...entry, durationMs: Math.round(performance.now() - startedAt) };
}

/** All new tapes are made first, so that a build which turns out unsound changes no file. */
async function update(
  project: Project,
  entries: SuiteEntry[],
  build: Build,
  settings: RunnerSettings,
  jobs: number,
): Promise<void> {
  const isChanged = ({ verdict, result }: SuiteEntry): boolean =>
    verdict === 'diverged' || (verdict === 'inconclusive' && !!result?.firstDivergence);
  const changed = entries.filter(isChanged);
  const unsound = entries.find(({ verdict }) => verdict === 'nondeterministic');
  if (unsound) return project.reporter.warn(`Nothing was updated: the build is nondeterministic on ${unsound.file}.`);
  using scratch = new ScratchFolder();
  const draftOf = (entry: SuiteEntry): string => join(scratch.path, `${changed.indexOf(entry)}.srtape`);
  const refusals = await inParallel(changed, jobs, async (entry) => {
    await using old = await project.store.open(entry.file);
    const refusal = await rerecord(old, entry.result?.moves ?? [], build, settings, draftOf(entry));
    return refusal && `${entry.file}: ${refusal}`;
  });
  const refusal = refusals.find(Boolean);
  if (refusal) return project.reporter.warn(`Nothing was updated, because of ${refusal}`);
  for (const entry of changed) {
    await exportTape(project, draftOf(entry), entry.file);
    entry.updated = true;
  }
}
