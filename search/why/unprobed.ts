// What can be varied without the probe, all at once: the order of folders, and a run's entropy. Neither names a line.

import { seedOf } from '../../builds/entropy.ts';
import type { Trial } from '../../replayer/run.ts';
import type { RunSpec } from '../../replayer/spec.ts';
import { startStateOf } from '../../store/start-state.ts';
import type { Tape } from '../../store/tape.ts';
import { holdsIn, RUNS, sample, untilSeen } from '../../verdict/sample.ts';
import { type Diagnosis, reachesSnapshots } from './diagnosis.ts';

export const FILE_ORDER = "the order of a folder's entries";

type Condition = Pick<RunSpec, 'entropy' | 'orderSeed'>;

interface RunSetting {
  held: Condition;
  other(number: number): Condition;
  tries: number;
  /** The experiments: any other value, the held one again, and the one that differed again. */
  names: [string, string, string];
}

/** The first run that differs from `reference`, and whether it does so each time, and a held one never. */
async function vary(diagnosis: Diagnosis, reference: Tape, { held, other, tries, names }: RunSetting) {
  const run = async (purpose: string, condition: Condition, steps: number): Promise<Trial> => {
    const script = diagnosis.script.cutTo(steps);
    const trial = await diagnosis.runner.run({ script, purpose, reference, stepsAfterDivergence: 0, ...condition });
    diagnosis.count(purpose, trial.divergedAt);
    return trial;
  };
  const draw = (number: number): Promise<Trial> => run(names[0], other(number), reference.steps);
  const { all, hits } = await sample(draw, ({ divergedAt }) => divergedAt !== undefined, untilSeen(tries));
  const [hit] = hits;
  if (hit?.divergedAt === undefined) return undefined;
  const step = hit.divergedAt;
  const repeats = async (): Promise<boolean> =>
    (await run(names[1], held, step + 1)).divergedAt === undefined &&
    (await run(names[2], other(all.length - 1), step + 1)).divergedAt === step;
  const isProved = held.entropy !== undefined && (await holdsIn(RUNS.proof, repeats));
  return { step, isProved, comparison: await diagnosis.compare(reference, hit.tape) };
}

/** True if that is the cause. */
export async function varyFolderOrder(diagnosis: Diagnosis, first: Trial): Promise<boolean> {
  if ((await startStateOf(first.tape)).listings.size === 0) return false;
  const held = { entropy: 'held', orderSeed: null };
  const { tape } = await diagnosis.runner.run({ ...held, script: diagnosis.script, purpose: 'Holding the folders' });
  const found = await vary(diagnosis, tape, {
    held,
    other: (number) => ({ ...held, orderSeed: seedOf(`order ${number}`) }),
    tries: RUNS.certain,
    names: ['other orders of folders', 'the same order of folders', 'one other order'],
  });
  if (!found?.isProved) return false;
  diagnosis.found('file-order', reachesSnapshots(FILE_ORDER), found.step, found.comparison.result.firstDivergence);
  diagnosis.explainedFrom = found.step;
  return true;
}

export async function varyEntropy(diagnosis: Diagnosis, { entropy, tape }: Trial): Promise<void> {
  const found = await vary(diagnosis, tape, {
    held: { entropy, orderSeed: null },
    other: (number) => ({ entropy: `varied ${number}`, orderSeed: null }),
    tries: diagnosis.failsAt === undefined ? RUNS.proof : RUNS.certain,
    names: [entropy === undefined ? 'the same run again' : 'other entropy', 'the same entropy', 'one other entropy'],
  });
  if (found) diagnosis.doubt = found.isProved ? undefined : `runs of this build differ at step ${found.step}`;
  if (!found?.isProved) return;
  const { result, firstDifferences } = found.comparison;
  const isOrder = firstDifferences.every(({ kind }) => kind === 'reordered');
  const summary = isOrder
    ? "the run's entropy decides an order in the snapshots"
    : "the run's entropy reaches the snapshots, as randomness or as the order of a map";
  diagnosis.found(isOrder ? 'hash-order' : 'randomness', summary, found.step, result.firstDivergence);
  diagnosis.addExplainedPaths(found.comparison);
  diagnosis.explainedFrom = found.step;
}
