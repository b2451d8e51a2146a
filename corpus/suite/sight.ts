// What a suite looks at inside its builds. For a pull request, that is all that can be had.

import { SrTapeError } from '../../base/error.ts';
import { SILENT } from '../../base/reporter.ts';
import { type Build, commitOfRevision } from '../../builds/build.ts';
import type { Project } from '../../config/project.ts';
import { type FoundSight, findSight } from '../../replayer/sight.ts';
import { openSource } from '../../replayer/source.ts';
import type { SuiteOptions } from './options.ts';

export async function sightFor(
  { build, good }: { build: Build; good: Build | undefined },
  files: string[],
  project: Project,
  options: SuiteOptions,
): Promise<FoundSight> {
  const { pullRequest, failUntested, coverage, world } = options;
  const needed = { world, seesLines: failUntested || (coverage !== undefined && !pullRequest) };
  if (failUntested && !pullRequest && !commitOfRevision(good))
    throw new SrTapeError('bad-flag', '--fail-untested needs a git revision as --good, to know what has changed.');
  if (files.length === 0 || !(pullRequest || needed.seesLines)) return { sight: {}, source: undefined, missing: {} };
  // A damaged tape is reported as its own entry.
  await using start = await openSource({ ...project, reporter: SILENT }, files[0] as string).catch(() => undefined);
  const wanted = { world: world ?? !!pullRequest, seesLines: true };
  const found = await findSight(build, project, options, { wanted, needed, start });
  if (!found.sight.world || !good) return found;
  const other = await findSight(good, project, options, { wanted: { world: true }, needed, start });
  return {
    ...found,
    sight: { ...found.sight, world: !!other.sight.world },
    missing: { ...found.missing, ...other.missing },
  };
}
