import type { Move } from '../store/metadata.ts';
import type { Tape } from '../store/tape.ts';
import { sharedLateSteps } from './evidence.ts';
import type { Run } from './run.ts';
import type { Runner } from './runner.ts';
import { hasInputs, type Script } from './script.ts';

interface Candidate {
  input: number;
  step: number;
  latestStep: number;
  isEmpty: boolean;
}

/** Tries beyond the first few go on only until they have taken about two minutes. */
const BUDGET = { tries: 12, step: 60_000, realtime: 2400 };
/** What starting a server costs, in steps. */
const START_COST = { step: 100, realtime: 4 };
const ATTEMPTS_MAX = 6;
/** One stall makes neighbouring inputs late together. */
const CLUSTER_STEPS = 3;

/** The ways in which uncertain inputs could account for a divergence at `step`, likeliest first. */
export async function trialsFor(script: Script, step: number): Promise<Move[][]> {
  const candidates = await candidatesOf(script, step);
  const heads = candidates.flatMap((head, position) => {
    const targets = Array.from(
      { length: head.step > step ? 0 : head.latestStep - head.step },
      (_, offset) => head.step + offset + 1,
    );
    // Past the divergence, one step is as good as another.
    return targets.filter((target) => target <= step + 1).map((target) => ({ head, position, target }));
  });
  const rank = ({ head, target }: (typeof heads)[number]): number =>
    (step - head.step) * (target - head.step) + (head.isEmpty ? CLUSTER_STEPS : 0);
  const trials = heads
    .sort((left, right) => rank(left) - rank(right) || right.position - left.position)
    .map(({ position, target }) => {
      const passed = candidates.slice(position).filter((other) => other.step < target);
      return passed.map(({ input }) => ({ input, step: target }));
    });
  const cluster = candidates.filter(
    (near) => near.step <= step && near.step >= step - CLUSTER_STEPS && near.latestStep > near.step,
  );
  const clusterMoves = cluster.map(({ input, step: from }) => ({ input, step: from + 1 }));
  return cluster[0]?.step === cluster.at(-1)?.step ? trials : trials.toSpliced(BUDGET.tries - 1, 0, clusterMoves);
}

async function candidatesOf(script: Script, step: number): Promise<Candidate[]> {
  const candidates: Candidate[] = [];
  if (script.source.uncertain.size === 0) return candidates;
  let capped = 0;
  for await (const plan of script.plans()) {
    if (plan.step > step) break;
    for (const { index, payload } of plan.inputs) {
      const latestStep = script.source.uncertain.get(index)?.latestStep;
      if (latestStep !== undefined) {
        candidates.push({ input: index, step: plan.step, latestStep, isEmpty: !hasInputs(payload) });
        continue;
      }
      // TCP keeps order, so no input is later than a certain one that followed it.
      for (const earlier of candidates.slice(capped)) earlier.latestStep = Math.min(earlier.latestStep, plan.step);
      capped = candidates.length;
    }
  }
  return candidates;
}

/** The first trial that takes the script past `step` twice; or how many trials could not be ruled out. */
export async function tryMoves(
  runner: Runner,
  reference: Tape,
  script: Script,
  trials: Move[][],
  step: number,
): Promise<{ kept: Move[] } | { untried: number }> {
  let [untried, spent] = [0, 0];
  for (const [position, moves] of trials.entries()) {
    if (position >= BUDGET.tries && spent > BUDGET[runner.pace]) return { untried: untried + trials.length - position };
    const purpose = `Trying an uncertain input a step later (${position + 1} of ${trials.length})`;
    const trial = script.moved(moves).cutTo(step + 1);
    const failures: Run[] = [];
    let passes = 0;
    const isRuledOut = (): boolean =>
      failures.length > 0 &&
      sharedLateSteps(failures, Math.max(...failures.map((run) => run.divergedAt ?? step))).length === 0;
    while (passes < 2 && passes + failures.length < ATTEMPTS_MAX && !isRuledOut()) {
      const run = await runner.run(trial, { purpose, reference, horizon: CLUSTER_STEPS });
      spent += run.tape.steps + START_COST[run.pace];
      if (run.divergedAt === undefined && run.tape.steps > step) passes++;
      else failures.push(run);
      await runner.discard(run);
    }
    if (passes === 2) return { kept: moves };
    if (!isRuledOut()) untried++;
  }
  return { untried };
}
