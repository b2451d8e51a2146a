import { basename } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { type Measurement, parseResults } from '../checks/perf/results.ts';
import { type TapeTiming, timeScript } from '../checks/perf/run.ts';
import { openSource } from '../replayer/source.ts';
import { decodeText, readTextFile } from '../wire/text.ts';
import { buildResolver } from './builds.ts';
import type { Project } from './project.ts';
import { type RunOptions, runnerSettings } from './replay.ts';

export { readBaseline, writeBaseline } from '../checks/perf/baseline.ts';
export { comparePerf, formatPerf } from '../checks/perf/compare.ts';
export { formatResult } from '../checks/perf/results.ts';

export interface PerfRunOptions extends RunOptions {
  against: string;
  runs: number;
  name?: string;
}

/** `-` is stdin. */
export async function readResults({ reporter: { warn } }: Project, path: string): Promise<Map<string, Measurement>> {
  if (path === '-') return parseResults(decodeText(await buffer(process.stdin), 'stdin', warn), 'stdin');
  return parseResults(await readTextFile(path, warn), path);
}

export async function timeTape(
  project: Project,
  reference: string,
  options: PerfRunOptions,
): Promise<TapeTiming & { name: string }> {
  const { store, profile, reporter } = project;
  await using source = await openSource(reference, store, profile, reporter.warn);
  await using resolver = buildResolver(project, options);
  const timing = await timeScript(
    source.script,
    await resolver.resolve(options.against),
    runnerSettings(project, options),
    options.runs,
  );
  const name = options.name ?? basename(reference).replace(/\.\w+$/, '');
  return { name: name.replace(/[\s\p{Cc}]+/gu, '_'), ...timing };
}
