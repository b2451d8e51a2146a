// Scripts that searches and reports make from another.
import { IDLE } from '../wire/batches.ts';
import { type StepPlan, withPayloads } from './plans.ts';
import { Script } from './script.ts';

const RECENT_STEPS = 600;

/** Exactly `steps` long, with an empty batch on each step after its own. */
export function idleUntil(script: Script, steps: number): Script {
  const own = script.cutTo(script.steps);
  async function* plans(): AsyncGenerator<StepPlan> {
    let step = 0;
    for await (const plan of own.plans()) if (step < own.steps) yield { ...plan, step: step++, stream: undefined };
    for (; step < steps; step++) yield { step, inputs: [{ index: -1, payload: IDLE }], gapMs: 0 };
  }
  return new Script({ ...own.source, steps, uncertain: new Map(), plans, plansFrom: undefined });
}

/** As if its inputs came from JSONL. */
export function withoutClock(script: Script): Script {
  const { plans: own, clockStart } = script.source;
  async function* plans(): AsyncGenerator<StepPlan> {
    for await (const plan of own())
      yield {
        ...plan,
        inputs: plan.inputs.map((input) => ({ ...input, moment: 0 })),
        samples: undefined,
        length: undefined,
        stream: undefined,
      };
  }
  return clockStart ? new Script({ ...script.source, plans }, script.steps, script.moves) : script;
}

export function withBatches(script: Script, change: (payload: Buffer, index: number) => Buffer): Script {
  const { plans: own } = script.source;
  async function* plans(): AsyncGenerator<StepPlan> {
    for await (const plan of own()) yield withPayloads(plan, change);
  }
  return new Script({ ...script.source, plans, plansFrom: undefined }, script.steps, script.moves);
}

/** The last `count` plans with an input, within some hundred steps up to `step`. For showing only. */
export async function recentSends(script: Script, step: number, count: number): Promise<StepPlan[]> {
  const [{ plansFrom }, from] = [script.source, Math.max(0, step - RECENT_STEPS)];
  const near =
    plansFrom && script.moves.size === 0 ? new Script({ ...script.source, plans: () => plansFrom(from) }) : script;
  return (await near.lastSends(step, count)).filter((plan) => plan.step >= from);
}
