import { SrTapeError } from '../../base/error.ts';
import { inParallel } from '../../base/pool.ts';
import type { Build } from '../../builds/build.ts';
import type { Project } from '../../config/project.ts';
import type { RunOptions } from '../../replayer/options.ts';
import type { Trial } from '../../replayer/run.ts';
import { Runner } from '../../replayer/runner.ts';
import type { ReplaySource } from '../../replayer/source.ts';
import type { RunSpec } from '../../replayer/spec.ts';
import { tickAt } from '../../store/steps.ts';
import type { Tape } from '../../store/tape.ts';
import type { Profile } from '../../wire/profile.ts';
import type { Integer } from '../../wire/value.ts';
import type { Measurement } from './results.ts';

export interface TapeTiming extends Measurement {
  steps: number;
  slowest: { step: number; tick: Integer | null; ms: number }[];
  /** How many steps took longer than the budget in most runs. Step 0 holds the server's start, and does not count. */
  overBudget: number | null;
}

const SLOWEST_SHOWN = 5;

export const median = (values: number[]): number =>
  values.toSorted((left, right) => left - right)[values.length >> 1] ?? 0;

/**
 * Each build's mean time for a step, from the grant to its snapshot's first byte, over some stepped runs. The builds take
 * turns, so that noise falls on all alike.
 */
export async function timeScript(
  source: ReplaySource,
  builds: Build[],
  project: Project,
  options: RunOptions & { runs: number; budget?: number },
): Promise<TapeTiming[]> {
  const runners = builds.map((build) => new Runner(build, project, { ...options, pace: 'step' }, source.tape));
  const { script } = source;
  const runWhole = async (runner: Runner, spec: Omit<RunSpec, 'script'>): Promise<Trial> => {
    const run = await runner.run({ ...spec, script: script.cutTo(script.steps) });
    if (run.fault || script.steps === 0)
      throw new SrTapeError(
        'run-failed',
        `There is nothing to time on ${runner.build.origin.build}. ${run.fault?.reason ?? 'It has no steps.'}`,
      );
    return run;
  };
  try {
    // This warms the caches, and knows each step's tick.
    const sides = await inParallel(runners, 1, async (runner) => {
      const { tape } = await runWhole(runner, { purpose: 'Warming up' });
      return { runner, tape, times: [] as number[][] };
    });
    for (let number = 1; number <= options.runs; number++) {
      for (const { runner, times } of sides) {
        const stepTimes = Array.from({ length: script.steps }, () => 0);
        const onUpdate = (step: number, ms: number): void => {
          if (step < script.steps) stepTimes[step] = ms;
        };
        await using _trial = await runWhole(runner, { purpose: `Run ${number} of ${options.runs}`, onUpdate });
        times.push(stepTimes);
      }
    }
    return await inParallel(sides, 1, ({ times, tape }) => summarise(times, tape, project.profile, options.budget));
  } finally {
    for (const runner of runners) await runner[Symbol.asyncDispose]();
  }
}

async function summarise(
  times: number[][],
  tape: Tape,
  profile: Profile,
  budget: number | undefined,
): Promise<TapeTiming> {
  const means = times.map((run) => run.reduce((sum, ms) => sum + ms, 0) / tape.steps);
  const steps = Array.from({ length: tape.steps }, (_, step) => ({
    step,
    ms: median(times.map((run) => run[step] ?? 0)),
  }));
  const slowest: TapeTiming['slowest'] = [];
  for (const { step, ms } of steps.sort((left, right) => right.ms - left.ms).slice(0, SLOWEST_SHOWN))
    slowest.push({ step, ms, tick: await tickAt(tape, step, profile) });
  return {
    median_ms: median(means),
    min_ms: Math.min(...means),
    max_ms: Math.max(...means),
    runs: times.length,
    steps: tape.steps,
    slowest,
    overBudget: budget === undefined ? null : steps.filter(({ step, ms }) => step > 0 && ms > budget).length,
  };
}
