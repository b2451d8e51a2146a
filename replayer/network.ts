// How the client's bytes reach the server, where that is not to be as on the tape.

import { type Arrival, ONCE_READ } from '../store/clock.ts';
import type { ScriptInput, StepPlan } from '../store/plans.ts';
import { hasInputs, type Script } from '../store/script.ts';
import { knownPrefix, prefixSize } from '../wire/prefix.ts';
import type { Profile } from '../wire/profile.ts';

export const NETWORKS = ['split', 'full'] as const;
/** With `whole`, no frame is cut either way, whatever the tape says. */
export type Network = (typeof NETWORKS)[number] | 'whole';

/** Gives where to cut each input in turn: in its body, in its prefix, and between the two. */
function cutter(prefixBytes: number): (input: ScriptInput) => number {
  const counts = { idle: 0, other: 0 };
  return ({ payload }) => {
    const cuts = [prefixBytes + (payload.length >> 1), prefixBytes >> 1, prefixBytes];
    return cuts[counts[hasInputs(payload) ? 'other' : 'idle']++ % cuts.length] as number;
  };
}

const arrivalsOf = ({ inputs }: StepPlan): Arrival[] => inputs.map(({ moment = 0 }, index) => [index + 1, 0, moment]);

/** The start of each step's first input comes a step early. Step 0 has none, since the framing is not known by then. */
async function* splitAcrossSteps(plans: AsyncIterable<StepPlan>, prefixBytes: number): AsyncGenerator<StepPlan> {
  const cutOf = cutter(prefixBytes);
  let before: StepPlan | undefined;
  for await (const plan of plans) {
    const [next] = plan.inputs;
    if (before && before.step > 0 && !before.stream && next) {
      const start: Arrival = [before.inputs.length, cutOf(next), before.inputs.at(-1)?.moment ?? 0];
      before = { ...before, stream: { arrivals: [...arrivalsOf(before), start], ahead: [next] } };
    }
    if (before) yield before;
    before = plan;
  }
  if (before) yield before;
}

/** For a server that waits for the rest of a frame, and so would get it a step early: each step's last input takes two reads. */
async function* splitWithinSteps(plans: AsyncIterable<StepPlan>, prefixBytes: number): AsyncGenerator<StepPlan> {
  const cutOf = cutter(prefixBytes);
  for await (const plan of plans) {
    const [last, count] = [plan.inputs.at(-1), plan.inputs.length];
    if (!last || plan.stream) {
      yield plan;
      continue;
    }
    // It may peek at the prefix, and go on if that is not whole.
    const start: Arrival = [count - 1, Math.max(prefixBytes, cutOf(last)), last.moment ?? 0];
    yield {
      ...plan,
      stream: { arrivals: [...arrivalsOf(plan).slice(0, -1), start, [count, 0, ONCE_READ]], ahead: [] },
    };
  }
}

async function* unsplit(plans: AsyncIterable<StepPlan>): AsyncGenerator<StepPlan> {
  for await (const plan of plans) yield { ...plan, stream: undefined };
}

/** `waitsInMidFrame` is known once a run has shown it. */
export function plansWith(
  network: Network | undefined,
  script: Script,
  profile: Profile,
  waitsInMidFrame: boolean,
): AsyncGenerator<StepPlan> {
  if (network !== 'split') return network === 'whole' ? unsplit(script.plans()) : script.plans();
  const prefix = knownPrefix(profile.prefix, script.source.prefix) ?? 'u32be';
  return (waitsInMidFrame ? splitWithinSteps : splitAcrossSteps)(script.plans(), prefixSize(prefix));
}
