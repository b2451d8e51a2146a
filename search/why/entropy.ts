// What can be varied without the probe: a run's whole entropy.
import { generalPath } from '../../differ/path.ts';
import { compareTapes } from '../../differ/tapes.ts';
import type { Run } from '../../replayer/run.ts';
import type { Diagnosis } from './diagnosis.ts';

const TRIES = { other: 8, same: 3 };

export async function varyEntropy(diagnosis: Diagnosis, first: Run): Promise<void> {
  const { runner, script, failsAt } = diagnosis;
  const { entropy, tape } = first;
  const run = async (what: string, given: string | undefined, steps: number): Promise<Run> => {
    const plan = { purpose: what, reference: tape, stepsAfterDivergence: 0, entropy: given, orderSeed: null };
    const made = await runner.run(script.cutTo(steps), plan);
    diagnosis.count(what, made.divergedAt);
    return made;
  };
  const what = entropy === undefined ? 'the same run again' : 'other entropy';
  let other: Run | undefined;
  for (
    let tries = 0;
    tries < (failsAt === undefined ? TRIES.same : TRIES.other) && other?.divergedAt === undefined;
    tries++
  )
    other = await run(what, `varied ${tries}`, tape.steps);
  const step = other?.divergedAt;
  if (!other || step === undefined) return;
  diagnosis.doubt = `runs of this build differ at step ${step}`;
  for (let tries = 0; tries < TRIES.same; tries++) {
    if (entropy === undefined || (await run('the same entropy', entropy, step + 1)).divergedAt !== undefined) return;
    if ((await run('one other entropy', other.entropy, step + 1)).divergedAt !== step) return;
  }
  const { result, firstDifferences } = await compareTapes(tape, other.tape, {
    criteria: runner.criteria,
    stopsAtFirst: true,
  });
  const isOrder = firstDifferences.every(({ kind }) => kind === 'reordered');
  const summary = isOrder
    ? "the run's entropy decides an order in the snapshots"
    : "the run's entropy reaches the snapshots, as randomness or as the order of a map";
  diagnosis.found(isOrder ? 'hash-order' : 'randomness', summary, step, result.firstDivergence);
  for (const { path } of firstDifferences) diagnosis.explainedPaths.add(generalPath(path));
  [diagnosis.explainedFrom, diagnosis.doubt] = [step, undefined];
}
