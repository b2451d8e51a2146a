// The order of folders, varied all at once. That needs no probe, and names no line.

import { seedOf } from '../../builds/entropy.ts';
import { compareTapes } from '../../differ/tapes.ts';
import type { Run } from '../../replayer/run.ts';
import { startStateOf } from '../../store/start-state.ts';
import type { Diagnosis } from './diagnosis.ts';

export const FILE_ORDER = "the order of a folder's entries reaches the snapshots";
const TRIES = { other: 8, same: 3 };

/** True if that is the cause. */
export async function varyFolderOrder(diagnosis: Diagnosis, first: Run): Promise<boolean> {
  const { runner, script } = diagnosis;
  if ((await startStateOf(first.tape)).listings.size === 0) return false;
  const held = { entropy: 'held', stepsAfterDivergence: 0 };
  const { tape: reference } = await runner.run(script, { ...held, purpose: 'Holding the folders', orderSeed: null });
  const run = async (what: string, orderSeed: string | null, steps: number): Promise<Run> => {
    const made = await runner.run(script.cutTo(steps), { ...held, purpose: what, reference, orderSeed });
    diagnosis.count(what, made.divergedAt);
    return made;
  };
  for (let tries = 0; tries < TRIES.other; tries++) {
    const seed = seedOf(`order ${tries}`);
    const { divergedAt: step, tape } = await run('other orders of folders', seed, reference.steps);
    if (step === undefined) continue;
    for (let repeat = 0; repeat < TRIES.same; repeat++) {
      if ((await run('the same order of folders', null, step + 1)).divergedAt !== undefined) return false;
      if ((await run('one other order', seed, step + 1)).divergedAt !== step) return false;
    }
    const { result } = await compareTapes(reference, tape, { criteria: runner.criteria, stopsAtFirst: true });
    diagnosis.found('file-order', FILE_ORDER, step, result.firstDivergence);
    diagnosis.explainedFrom = step;
    return true;
  }
  return false;
}
