import { basename } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { maskedLine } from '../../base/secrets.ts';
import { decodeText, readTextFile } from '../../base/text-file.ts';
import { BuildResolver } from '../../builds/resolver.ts';
import type { Project } from '../../config/project.ts';
import type { ReplayOptions } from '../../replayer/options.ts';
import { openSource } from '../../replayer/source.ts';
import { type Measurement, parseResults } from './results.ts';
import { type TapeTiming, timeScript } from './run.ts';

export interface PerfRunOptions extends ReplayOptions {
  runs: number;
  /** In ms. */
  budget?: number;
  beside?: string;
}

export interface PerfRun extends TapeTiming {
  name: string;
  /** The other build's timing, and by how many per cent `against` is slower. */
  beside: (TapeTiming & { build: string; changePercent: number }) | null;
}

/** `-` is stdin. */
export async function readResults(path: string): Promise<Map<string, Measurement>> {
  if (path === '-') return parseResults(decodeText(await buffer(process.stdin), 'stdin'), 'stdin');
  return parseResults(await readTextFile(path), path);
}

export async function timeTape(project: Project, reference: string, options: PerfRunOptions): Promise<PerfRun> {
  await using source = await openSource(project, reference);
  await using resolver = new BuildResolver(project, options);
  const builds = [await resolver.resolve(options.against)];
  if (options.beside !== undefined) builds.push(await resolver.resolve(options.beside));
  const [timing, other] = (await timeScript(source, builds, project, options)) as [TapeTiming, TapeTiming?];
  const beside = other && {
    ...other,
    build: maskedLine(options.beside as string),
    changePercent: 100 * (timing.median_ms / other.median_ms - 1),
  };
  const name = options.name ?? basename(reference).replace(/\.\w+$/, '');
  return { name: name.replace(/[\s\p{Cc}]+/gu, '_'), ...timing, beside: beside ?? null };
}
