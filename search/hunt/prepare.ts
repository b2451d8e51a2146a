// All that comes before a hunt's time begins: its builds, what can be seen inside them, and the lines to aim at.

import { SILENT } from '../../base/reporter.ts';
import { commitOfRevision, type ProcessBuild, requireRestartable } from '../../builds/build.ts';
import type { BuildResolver } from '../../builds/resolver.ts';
import type { Project } from '../../config/project.ts';
import { type ChangedLine, changesSince } from '../../coverage/changes.ts';
import { Runner } from '../../replayer/runner.ts';
import { type FoundSight, findSight } from '../../replayer/sight.ts';
import { openSource } from '../../replayer/source.ts';
import { Script } from '../../store/script.ts';
import type { HuntOptions } from './options.ts';
import type { Builds } from './setting.ts';

/** What a suite has found out already, which the hunt then need not. */
export interface Prepared {
  builds: Builds;
  found: FoundSight;
  /** The changed lines that its tapes do not run. */
  untested: ChangedLine[];
}

export async function prepare(
  project: Project,
  resolver: BuildResolver,
  firstTape: string | undefined,
  options: HuntOptions,
): Promise<Prepared> {
  const resolve = async (name: string): Promise<ProcessBuild> => {
    const build = await resolver.resolve(name);
    requireRestartable(build, 'A hunt starts a build many times');
    return build as ProcessBuild;
  };
  const [build, good] = [
    await resolve(options.against),
    options.good === undefined ? undefined : await resolve(options.good),
  ];
  await using start =
    firstTape === undefined ? undefined : await openSource({ ...project, reporter: SILENT }, firstTape);
  const looksInside = options.world ?? !options.random;
  const request = { wanted: { world: looksInside, seesLines: looksInside }, needed: { world: options.world }, start };
  const found = await findSight(build, project, options, request);
  // A first start may compile.
  for (const one of [build, good ?? []].flat().filter(({ speaksStepChannel }) => !speaksStepChannel)) {
    await using runner = new Runner(
      one,
      project,
      { ...options, ...(one === build && found.sight), storesNoRuns: true },
      start?.tape,
    );
    if (options.for !== undefined)
      await runner.run({ script: start?.script.cutTo(1) ?? Script.ofBatches('no inputs', []), purpose: 'Starting' });
  }
  const commit = commitOfRevision(good);
  const untested = commit && found.source ? (await changesSince(commit, found.source)).lines : [];
  return { builds: { build, good }, found, untested };
}
