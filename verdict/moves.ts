import type { Run } from '../replayer/run.ts';
import type { Runner } from '../replayer/runner.ts';
import type { Move } from '../store/metadata.ts';
import { hasInputs, type Script } from '../store/script.ts';
import type { Tape } from '../store/tape.ts';
import { divergeAlike, sharedLateSteps } from './evidence.ts';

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

export interface MoveSearch {
  runner: Runner;
  reference: Tape;
  script: Script;
  /** A run of the script as it is, and the step on which that diverges. */
  diverged: Run;
  step: number;
}

/** `silent` and `telling` trials reach the divergence and fail there: with the same snapshot as before, or with another. */
type Outcome = 'passes' | 'fails-earlier' | 'silent' | 'telling' | 'unknown';

const COMBINED_MAX = 4;

/** The first trial that takes the script past the divergence twice; or how many trials could not be ruled out. */
export async function tryMoves(search: MoveSearch): Promise<{ kept: Move[] } | { untried: number }> {
  const trials = await trialsFor(search.script, search.step);
  const singles = trials.length;
  const unseen = { silent: [] as Move[][], telling: [] as Move[][] };
  const cost = { steps: 0 };
  let untried = 0;
  for (const [position, moves] of trials.entries()) {
    if (position >= BUDGET.tries && cost.steps > BUDGET[search.runner.pace])
      return { untried: untried + trials.length - position };
    const outcome = await attempt(
      search,
      moves,
      `Trying uncertain inputs a step later (${position + 1} of ${trials.length})`,
      cost,
    );
    if (outcome === 'passes') return { kept: moves };
    if (outcome === 'unknown') untried++;
    if (outcome === 'silent' || outcome === 'telling') unseen[outcome].push(moves);
    if (position !== singles - 1) continue;
    // Two misplaced inputs whose effects stay out of sight can first show on the same step.
    const { telling, silent } = unseen;
    trials.push(
      ...subsetsOf(telling.slice(0, COMBINED_MAX))
        .filter((subset) => subset.length > 1)
        .map((subset) => subset.flat()),
    );
    if (telling.length > COMBINED_MAX) untried += telling.length - COMBINED_MAX;
    if (silent.length > 0 && silent.length + telling.length > 1) trials.push([...silent, ...telling].flat());
  }
  return { untried };
}

function subsetsOf<Item>(items: Item[]): Item[][] {
  return Array.from({ length: 2 ** items.length }, (_, bits) => items.filter((_item, index) => bits & (1 << index)));
}

async function attempt(search: MoveSearch, moves: Move[], purpose: string, cost: { steps: number }): Promise<Outcome> {
  const { runner, reference, script, diverged, step } = search;
  const trial = script.moved(moves).cutTo(step + 1);
  const failures: Run[] = [];
  for (let passes = 0; passes + failures.length < ATTEMPTS_MAX; ) {
    const run = await runner.run(trial, { purpose, reference, horizon: CLUSTER_STEPS });
    const isAsBefore = await divergeAlike(diverged, run, reference, runner.settings.criteria);
    await runner.discard(run);
    cost.steps += run.tape.steps + START_COST[run.pace];
    if (run.divergedAt === undefined && run.tape.steps > step) {
      if (++passes === 2) return 'passes';
      continue;
    }
    failures.push(run);
    if (sharedLateSteps(failures, Math.max(...failures.map(({ divergedAt }) => divergedAt ?? step))).length > 0)
      continue;
    return run.divergedAt !== step ? 'fails-earlier' : isAsBefore ? 'silent' : 'telling';
  }
  return 'unknown';
}
