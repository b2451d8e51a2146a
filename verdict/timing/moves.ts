import type { Move } from '../../store/metadata.ts';
import { hasInputs, type Script } from '../../store/script.ts';
import { divergeAlike, gotPast, type RunExperiment } from '../evidence.ts';
import type { Reading } from '../reading.ts';
import { RUNS } from '../sample.ts';
import { disagreementUnderMoves, keyOfMoves, runsByMoves, startRound } from './rounds.ts';

interface MovableInput {
  input: number;
  step: number;
  latestStep: number;
  isEmpty: boolean;
}

/** Tries beyond the first few go on only until they have taken about two minutes. */
const BUDGET = { tries: 12, step: 60_000, realtime: 2400 };
/** What starting a server costs, in steps. */
const START_COST = { step: 100, realtime: 4 };
const SPARE_TRIES = 4;
/** One stall makes neighbouring inputs late together. */
const CLUSTER_STEPS = 3;

/** The ways in which uncertain inputs could account for a divergence at `step`, likeliest first. */
export async function movesBefore(script: Script, step: number): Promise<Move[][]> {
  const candidates = await candidatesOf(script, step);
  const heads = candidates.flatMap((head, position) => {
    const targets = Array.from(
      { length: head.step > step ? 0 : head.latestStep - head.step },
      (_, offset) => head.step + offset + 1,
    );
    // All steps past the divergence give the same result, so try only the first.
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

async function candidatesOf(script: Script, step: number): Promise<MovableInput[]> {
  const candidates: MovableInput[] = [];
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

const COMBINED_MAX = 4;

/** Tries each way to move uncertain inputs, until one takes the script past the divergence as often as it diverges without. */
export function searchMoves(seen: Reading): { next?: RunExperiment; untried?: number } {
  const [{ divergence, round, question, replays }, byMoves] = [seen, runsByMoves(seen)];
  if (!divergence || seen.serverWaits || disagreementUnderMoves(seen)) return {};
  const { step, runs } = divergence;
  const [diverged] = runs;
  // A misplaced input makes every run diverge on the same step.
  if (replays.some((run) => gotPast(run, step))) return {};
  const trials = [...diverged.possibleMoves];
  if (!question.canRestart) return { untried: trials.length };
  // With fewer, a fault that comes and goes could pass for a misplaced input.
  const required = Math.max(RUNS.proof, seen.runsToConfirm(step));
  const failing = { unchanged: [] as Move[][], changed: [] as Move[][] };
  let [untried, cost] = [0, 0];
  for (const [position, moves] of trials.entries()) {
    const tries = byMoves.get(keyOfMoves(moves)) ?? [];
    const failures = tries.filter((run) => !gotPast(run, step) && run.divergedAt !== undefined);
    if (tries.length === 0 && position >= BUDGET.tries && cost > BUDGET[diverged.pace])
      return { untried: untried + trials.length - position };
    if (tries.filter((run) => gotPast(run, step)).length >= required) {
      if (replays.filter((run) => run.divergedAt === step).length >= required)
        return { next: startRound(seen, { ...round, moves: [...round.moves, ...moves] }) };
      return seen.isBudgetSpent ? { untried: 1 } : { next: { ...seen.again(), steps: step + 1 + CLUSTER_STEPS } };
    }
    const failure = failures.at(-1);
    if (failure && seen.areOnTime(failures, Math.max(...failures.map(({ divergedAt = step }) => divergedAt)))) {
      if (failure.divergedAt === step) failing[divergeAlike(diverged, failure) ? 'unchanged' : 'changed'].push(moves);
    } else if (tries.length < required + SPARE_TRIES) {
      const purpose = `Trying uncertain inputs a step later (${position + 1} of ${trials.length})`;
      return { next: { kind: 'move', round, moves, steps: step + 1, stepsAfterDivergence: CLUSTER_STEPS, purpose } };
    } else {
      untried++;
    }
    cost += tries.reduce((sum, run) => sum + run.steps + START_COST[run.pace], 0);
    if (position !== diverged.possibleMoves.length - 1) continue;
    // Two misplaced inputs whose effects stay out of sight can first show on the same step.
    const { changed, unchanged } = failing;
    const subsets = subsetsOf(changed.slice(0, COMBINED_MAX)).filter((subset) => subset.length > 1);
    trials.push(...subsets.map((subset) => subset.flat()));
    untried += Math.max(0, changed.length - COMBINED_MAX);
    if (unchanged.length > 0 && unchanged.length + changed.length > 1) trials.push([...unchanged, ...changed].flat());
  }
  return { untried };
}

function subsetsOf<Item>(items: Item[]): Item[][] {
  return Array.from({ length: 2 ** items.length }, (_, bits) => items.filter((_item, index) => bits & (1 << index)));
}
