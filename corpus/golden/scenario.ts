import type { Build } from '../../builds/build.ts';
import type { Project } from '../../config/project.ts';
import type { RunOptions } from '../../replayer/options.ts';
import { Runner } from '../../replayer/runner.ts';
import type { Script } from '../../store/script.ts';
import { idleUntil } from '../../store/script-edits.ts';
import { tickAt } from '../../store/steps.ts';
import type { Tape } from '../../store/tape.ts';
import { decide } from '../../verdict/decide.ts';
import type { TimeBudget } from '../../verdict/extra-runs.ts';
import type { Profile } from '../../wire/profile.ts';

/** They count from the server's first tick. */
const DEFAULT_TICKS = [0, 10, 100];

export interface Scenario {
  name: string;
  script: Script;
  ticks: number[] | undefined;
  build: Build;
  spareTime: TimeBudget;
}

export type Capture = { snapshots: Map<number, Buffer> } | { failure: string; isBuildsFault: boolean };

/** Runs a scenario, idle after its inputs end, and gives the first snapshot with each of its ticks. */
export async function capture(
  { name, script, ticks: given, build, spareTime }: Scenario,
  project: Project,
  options: RunOptions,
  isForUpdate: boolean,
): Promise<Capture> {
  await using runner = new Runner(build, project, options, undefined);
  const lastTick = Math.max(...(given ?? DEFAULT_TICKS));
  let failure = '';
  // A pause or a half rate makes a tick come later than its step.
  for (const steps of [lastTick + 1, script.steps + 2 * lastTick + 2]) {
    const subject = { runner, spareTime, script: idleUntil(script, runner.canRestart ? steps : steps + script.steps) };
    const { verdict, reason, run, step } = await decide(subject, { isForUpdate, first: true });
    if (verdict === 'nondeterministic')
      return { failure: `Two runs of ${build.origin.build} disagree at step ${step}.`, isBuildsFault: true };
    if (!run || (verdict !== 'recorded' && verdict !== 'identical')) {
      return {
        failure: [reason, ...(run?.fault?.failure?.stderr ?? []).map((line) => `  | ${line}`)].join('\n'),
        isBuildsFault: verdict !== 'inconclusive',
      };
    }
    const first = await tickAt(run.tape, 0, project.profile);
    const ticks = given ?? DEFAULT_TICKS.map((tick) => tick + (typeof first === 'number' ? first : 0));
    const snapshots = await snapshotsAt(run.tape, ticks, project.profile);
    const last = await tickAt(run.tape, run.tape.steps - 1, project.profile);
    const absent = ticks.filter((tick) => !snapshots.has(tick));
    if (absent.length === 0) return { snapshots };
    failure = `${name} has no snapshot with tick ${absent.join(', ')}. Its ticks go from ${first} to ${last}.`;
    if (!runner.canRestart || absent.some((tick) => last === null || tick < last)) break;
  }
  return { failure, isBuildsFault: false };
}

async function snapshotsAt(tape: Tape, ticks: number[], profile: Profile): Promise<Map<number, Buffer>> {
  const snapshots = new Map<number, Buffer>();
  for (let step = 0; step < tape.steps; step++) {
    const tick = await tickAt(tape, step, profile);
    if (typeof tick === 'number' && ticks.includes(tick) && !snapshots.has(tick))
      snapshots.set(tick, await tape.snapshot(step));
  }
  return snapshots;
}
