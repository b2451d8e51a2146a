import { SrTapeError } from '../../base/error.ts';
import type { Project } from '../../config/project.ts';
import { failureOf } from '../../replayer/failure.ts';
import type { RunOptions } from '../../replayer/options.ts';
import type { Run } from '../../replayer/run.ts';
import type { RunPlan } from '../../replayer/run-log.ts';
import { Runner } from '../../replayer/runner.ts';
import type { ReplaySource } from '../../replayer/source.ts';
import type { Build } from '../../runtime/build.ts';
import { tickAt } from '../../store/steps.ts';
import type { Integer } from '../../wire/value.ts';
import type { Measurement } from './results.ts';

export interface TapeTiming extends Measurement {
  steps: number;
  slowest: { step: number; tick: Integer | null; ms: number }[];
}

const SLOWEST_SHOWN = 5;

export const median = (values: number[]): number =>
  values.toSorted((left, right) => left - right)[values.length >> 1] ?? 0;

/** The server's mean time for a step, from the grant to its snapshot's first byte, over some stepped runs. */
export async function timeScript(
  source: ReplaySource,
  build: Build,
  project: Project,
  options: RunOptions,
  runs: number,
): Promise<TapeTiming> {
  await using runner = new Runner(build, project, { ...options, pace: 'step' }, source.tape);
  const { script } = source;
  const runWhole = async (plan: RunPlan): Promise<Run> => {
    const run = await runner.run(script.cutTo(script.steps), plan);
    const failed = await failureOf(run, script);
    if (failed || script.steps === 0)
      throw new SrTapeError('run-failed', `There is nothing to time. ${failed?.message ?? 'It has no steps.'}`);
    return run;
  };
  // This warms the caches, and knows each step's tick.
  const { tape } = await runWhole({ purpose: 'Warming up' });
  const times: number[][] = [];
  for (let number = 1; number <= runs; number++) {
    const stepTimes: number[] = [];
    const onUpdate = (step: number, ms: number): void => {
      stepTimes[step] = ms;
    };
    await runner.discard(await runWhole({ purpose: `Run ${number} of ${runs}`, onUpdate }));
    times.push(Array.from({ length: script.steps }, (_, step) => stepTimes[step] ?? 0));
  }
  const means = times.map((run) => run.reduce((sum, ms) => sum + ms, 0) / script.steps);
  const steps = Array.from({ length: script.steps }, (_, step) => ({
    step,
    ms: median(times.map((run) => run[step] ?? 0)),
  }));
  const slowest: TapeTiming['slowest'] = [];
  for (const { step, ms } of steps.sort((left, right) => right.ms - left.ms).slice(0, SLOWEST_SHOWN)) {
    slowest.push({ step, ms, tick: await tickAt(tape, step, project.profile) });
  }
  return {
    median_ms: median(means),
    min_ms: Math.min(...means),
    max_ms: Math.max(...means),
    runs,
    steps: script.steps,
    slowest,
  };
}
