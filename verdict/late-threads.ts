// Work takes no time on a replay's clock. So where a thread's work is long enough to outlast the loop's wait, a run makes it do so.

import { CALM, scheduleOf, withoutLateThread } from '../builds/entropy.ts';
import type { Trial } from '../replayer/run.ts';
import type { Runner } from '../replayer/runner.ts';
import type { RunSpec } from '../replayer/spec.ts';
import type { Script } from '../store/script.ts';
import type { Tape } from '../store/tape.ts';
import type { Observation } from './evidence.ts';
import { perform, type Subject } from './experiment.ts';
import { STEPS_AFTER_DIVERGENCE } from './reading.ts';

const CLOCK_CHECK = 'Seeing whether the clock matters';

/** The first run with a late thread that is unlike the same run without. Only one run's threads are tried. */
export async function runWithLateThread(
  runs: Observation[],
  subject: Subject,
  reference: Tape | undefined,
  earlier: Map<Observation, Trial>,
): Promise<[Observation, Trial] | undefined> {
  const twin = runs.find(({ lateEntropies }) => lateEntropies?.length) as Observation;
  for (const entropy of twin.lateEntropies ?? []) {
    const steps = (scheduleOf(entropy).late?.step ?? 0) + STEPS_AFTER_DIVERGENCE.step;
    const experiment = { ...twin.experiment, steps, entropy, startsBy: undefined, purpose: 'Making a thread late' };
    const [late, trial] = await perform(experiment, subject, reference, earlier);
    const step = late.differsFrom.get(twin) ?? (late.fault?.kind === 'crashed' ? late.fault.step : undefined);
    if (step !== undefined && !(await isOnlyItsClock(subject.runner, trial, step))) return [late, trial];
    await trial[Symbol.asyncDispose]();
  }
  return undefined;
}

/** A loop that times out and tries again is sound, and yet its step takes longer. A game that reads the clock shows that. */
async function isOnlyItsClock(runner: Runner, { spec }: Trial, step: number): Promise<boolean> {
  const [script, onTime] = [spec.script.cutTo(step + 1), withoutLateThread(spec.entropy ?? '')];
  const clockWith = async (entropy: string | undefined): Promise<number> => {
    let sumUs = 0;
    const onReport: RunSpec['onReport'] = (at, { clockUs }) => {
      sumUs += at < step ? clockUs : 0;
    };
    await using _trial = await runner.run({ script, entropy, purpose: CLOCK_CHECK, onReport });
    return sumUs;
  };
  return (await clockWith(onTime)) !== (await clockWith(spec.entropy)) && dependsOnClock(runner, script, onTime);
}

export async function dependsOnClock(runner: Runner, script: Script, entropy: string): Promise<boolean> {
  const spec = { entropy, purpose: CLOCK_CHECK, schedule: CALM };
  await using usual = await runner.run({ ...spec, script });
  await using faster = await runner.run({ ...spec, script: script.withOtherTiming(), reference: usual.tape });
  return faster.divergedAt !== undefined;
}
