import { randomInt } from 'node:crypto';
import type { Build } from '../../builds/build.ts';
import type { Project } from '../../config/project.ts';
import { type HuntResult, hunt } from '../../search/hunt/hunt.ts';
import type { Prepared } from '../../search/hunt/prepare.ts';
import type { SuiteEntry } from '../suite/entry.ts';
import type { SuiteOptions } from '../suite/options.ts';

const USUAL_MS = 30_000;

/** It goes for the untested lines at once, since the suite has just played the tapes. */
export async function shortHunt(
  project: Project,
  tapes: SuiteEntry[],
  options: SuiteOptions & { jobs: number },
  { build, good, ...known }: Omit<Prepared, 'builds'> & { build: Build; good: Build | undefined },
): Promise<HuntResult | null> {
  const { hunt: ms = USUAL_MS, out = 'findings', html: _html, until: _until, runs: _runs, ...flags } = options;
  const files = tapes.flatMap(({ file, verdict }) => (verdict === 'error' ? [] : file));
  if (ms === false || files.length === 0 || build.kind !== 'process' || good?.kind === 'running') return null;
  const own = { ...flags, for: ms, out, seed: randomInt(1_000_000), keepsOnlyAgreed: true };
  const [result] = await hunt(project, files, own, { ...known, builds: { build, good } });
  project.reporter.signal?.throwIfAborted();
  return result;
}
