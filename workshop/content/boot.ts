import { hasCode, messageOf } from '../../base/error.ts';
import { maskedLine } from '../../base/secrets.ts';
import { DID_NOT_START, withOutput } from '../../builds/launch.ts';
import { BuildResolver, type StartOptions } from '../../builds/resolver.ts';
import type { Project } from '../../config/project.ts';
import { Runner } from '../../replayer/runner.ts';
import { Script } from '../../store/script.ts';
import { idleUntil } from '../../store/script-edits.ts';
import { tickAt } from '../../store/steps.ts';

export interface Boot {
  build: string;
  problem: string | null;
}

const BOOT_TICKS = 10;

/** Content that fits its schemas can still stop a server as it loads, or on its first ticks. */
export async function bootBuild(project: Project, name: string, options: StartOptions): Promise<Boot> {
  await using resolver = new BuildResolver(project, options);
  await using runner = new Runner(await resolver.resolve(name), project, options, undefined);
  const build = maskedLine(name);
  // At half rate a tick takes two steps.
  const script = idleUntil(Script.ofBatches('boot', []), 2 * BOOT_TICKS + 1);
  try {
    const run = await runner.run({ script, purpose: 'Booting' });
    if (run.fault) return { build, problem: withOutput(run.fault.reason ?? '', run.fault.failure?.stderr ?? []) };
    const [first, last] = [
      await tickAt(run.tape, 0, project.profile),
      await tickAt(run.tape, script.steps - 1, project.profile),
    ];
    const standsStill = first !== null && last !== null && Number(last) - Number(first) < BOOT_TICKS;
    return {
      build,
      problem: standsStill ? `Its tick went only from ${first} to ${last} in ${script.steps} steps.` : null,
    };
  } catch (error) {
    if (!hasCode(error, ...DID_NOT_START)) throw error;
    return { build, problem: messageOf(error) };
  }
}
