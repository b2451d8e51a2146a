// Whether a fault needs a frame that comes in pieces, or a write that is cut short.

import { isGames } from '../../builds/frames.ts';
import type { Stack } from '../../builds/probe/probe.ts';
import { siteAt } from '../../builds/sites.ts';
import type { Fault } from '../../replayer/fault.ts';
import type { Network } from '../../replayer/network.ts';
import { refusalsIn } from '../../store/start-state.ts';
import type { Decision } from '../../verdict/decide.ts';
import { holdsIn, RUNS } from '../../verdict/sample.ts';
import { unlessUnreached } from './conditions.ts';
import type { Diagnosis } from './diagnosis.ts';
import type { ProbedBuild } from './probed-build.ts';
import type { ProbedBuilds } from './probed-builds.ts';

const TEXTS = {
  split: {
    what: 'an input that arrives in pieces',
    mend: 'Keep the bytes that have arrived in a buffer that outlives the update, and take a frame out only once it is whole.',
  },
  full: {
    what: 'a write that finds the socket full',
    mend: 'Keep the bytes that were not written in a buffer, and send those first in the next update.',
  },
};

/** How the run's frames were cut by the step of its fault, if they were. */
async function cutsIn({ options, script }: Diagnosis, step: number): Promise<keyof typeof TEXTS | undefined> {
  if (options.network) return options.network;
  const { start } = script.source;
  if (start && refusalsIn(start).some(([frame]) => Math.abs(frame - step) <= 1)) return 'full';
  for await (const plan of script.plans())
    if (plan.step <= step && plan.stream?.arrivals.some(([, bytes]) => bytes > 0)) return 'split';
  return undefined;
}

/** True if that is the cause. A tape's own cuts can only be why it fails, since its snapshots were made with them. */
export async function explainByNetwork(
  diagnosis: Diagnosis,
  probedBuilds: ProbedBuilds,
  { run, reference }: Decision,
  fault: Fault,
): Promise<boolean> {
  const { runner, options, known } = diagnosis;
  const network = run?.usedShim && (fault.failure || options.network) ? await cutsIn(diagnosis, fault.step) : undefined;
  if (!network) return false;
  const steps = fault.step + 2;
  const script = steps < diagnosis.script.steps ? diagnosis.script.cutTo(steps) : diagnosis.script;
  const shows = async (purpose: string, other?: Network): Promise<boolean> => {
    const spec = {
      script,
      purpose,
      entropy: run?.entropy,
      network: other,
      reference: fault.failure ? undefined : reference,
    };
    await using trial = await runner.run(spec);
    const step = trial.fault?.step ?? trial.divergedAt;
    diagnosis.count(purpose, step);
    return step !== undefined;
  };
  const { what, mend } = TEXTS[network];
  const isProved = async (): Promise<boolean> => !(await shows('every frame whole', 'whole')) && shows(`with ${what}`);
  if (!(await holdsIn(RUNS.proof, isProved))) return false;
  const summary = fault.failure ? `${what} is why ${fault.description}` : `${what} changes the snapshots`;
  const proved = diagnosis.found('network', summary, fault.step, known.firstDivergence);
  [proved.mend, diagnosis.explainedFrom] = [mend, fault.step];
  const own = await probedBuilds.own();
  const probed = own && (own.hasLines ? own : await probedBuilds.traced('to get the line'));
  const stack = probed && (await unlessUnreached(diagnosis, cutCall(probed, network, fault)));
  const frame = stack && probed.suspects.framesOf(stack).find(isGames);
  if (frame) proved.sites.push(await siteAt(frame));
  return true;
}

/** The last call that was cut before the fault, of those that whole frames never leave short, if there are such. */
async function cutCall(probed: ProbedBuild, network: keyof typeof TEXTS, fault: Fault): Promise<Stack | undefined> {
  const kind = network === 'split' ? 'short read' : 'short write';
  const stacksWith = async (other?: Network): Promise<Stack[]> => {
    const plan = {
      what: 'Listing the calls on the socket',
      steps: fault.step + (fault.failure ? 2 : 0),
      network: other,
    };
    return (await probed.run({ watched: [kind] }, plan)).report.stacks;
  };
  const [whole, cut] = [await stacksWith('whole'), await stacksWith()];
  const own = cut.filter(({ id }) => !whole.some((other) => other.id === id));
  const lines = new Set(cut.map((stack) => probed.suspects.framesOf(stack).find(isGames)?.line));
  const suspects = own.length > 0 ? own : lines.size === 1 || fault.failure ? cut : [];
  return suspects.toSorted((left, right) => Number(left.digest - right.digest)).at(-1);
}
