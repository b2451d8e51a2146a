// What can be seen inside a build. Only a run can tell.

import { codeOf, messageOf } from '../base/error.ts';
import type { Build } from '../builds/build.ts';
import type { Project } from '../config/project.ts';
import { NO_COVERAGE } from '../coverage/missing.ts';
import type { CoveredSource } from '../coverage/source.ts';
import { Script } from '../store/script.ts';
import { idleUntil } from '../store/script-edits.ts';
import { NO_WORLD } from '../world/missing.ts';
import type { RunOptions } from './options.ts';
import { Runner } from './runner.ts';
import type { ReplaySource } from './source.ts';
import type { Sight } from './traced-launch.ts';

export interface FoundSight {
  sight: Sight;
  source: CoveredSource | undefined;
  /** Why each part that was wanted cannot be had. */
  missing: Partial<Record<keyof Sight, string>>;
}

export interface SightRequest {
  wanted: Sight;
  /** Without these it is an error. */
  needed?: Sight;
  /** Its first steps are played, for the sake of its arguments and its saves. */
  start?: ReplaySource;
}

const STEPS = 3;

/** It also makes the builds, so that no later run waits for them. */
export async function findSight(
  build: Build,
  project: Project,
  options: RunOptions,
  request: SightRequest,
): Promise<FoundSight> {
  const { wanted, needed = {}, start } = request;
  const script = start?.script.cutTo(STEPS) ?? idleUntil(Script.ofBatches('no inputs', []), STEPS);
  const missing: FoundSight['missing'] = {};
  const both = [true, false].flatMap((world) => [true, false].map((seesLines) => ({ world, seesLines })));
  for (const sight of both) {
    const parts = (['world', 'seesLines'] as const).filter((part) => sight[part]);
    if (parts.some((part) => !wanted[part] || missing[part])) continue;
    if (parts.length === 0) break;
    try {
      await using runner = new Runner(build, project, { ...options, ...sight, storesNoRuns: true }, start?.tape);
      const { coverage } = await runner.run({ script, purpose: 'Looking inside' });
      return { sight, source: coverage?.source, missing };
    } catch (error) {
      const part = ({ [NO_WORLD]: 'world', [NO_COVERAGE]: 'seesLines' } as const)[codeOf(error) ?? ''];
      if (!part || needed[part]) throw error;
      missing[part] = messageOf(error).split('\n')[0];
    }
  }
  return { sight: {}, source: undefined, missing };
}
