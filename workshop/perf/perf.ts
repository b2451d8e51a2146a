import { basename } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { decodeText, readTextFile } from '../../base/text-file.ts';
import type { Project } from '../../config/project.ts';
import type { ReplayOptions } from '../../replayer/options.ts';
import { openSource } from '../../replayer/source.ts';
import { BuildResolver } from '../../runtime/resolver.ts';
import { type Measurement, parseResults } from './results.ts';
import { type TapeTiming, timeScript } from './run.ts';

export interface PerfRunOptions extends ReplayOptions {
  runs: number;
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
  await using source = await openSource(project, reference);
  await using resolver = new BuildResolver(project, options);
  const timing = await timeScript(source, await resolver.resolve(options.against), project, options, options.runs);
  const name = options.name ?? basename(reference).replace(/\.\w+$/, '');
  return { name: name.replace(/[\s\p{Cc}]+/gu, '_'), ...timing };
}
