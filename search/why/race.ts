// Makes the game's systems take turns, in another order in each run, and finds those whose order decides the outcome.

import { type GameFrame, isGames, isStandard } from '../../builds/frames.ts';
import type { Stack } from '../../builds/probe/probe.ts';
import { siteAt } from '../../builds/sites.ts';
import type { Frame, FunctionSymbol } from '../../builds/symbols.ts';
import { snapshotsAgree } from '../../differ/snapshot.ts';
import { RUNS } from '../../verdict/sample.ts';
import { BATCH } from './diagnosis.ts';
import { decidingSets } from './orders.ts';
import type { ProbedBuild, ProbedTrial } from './probed-build.ts';

const SYSTEM_CALLER = /^<.* as bevy_ecs::system::.*SystemParamFunction<.*>>::run/;
const TASK_CALLER = /^<*(bevy_tasks|async_(executor|task)|tokio::runtime|rayon|futures_lite)/;
const ORDERS = 'threads in another order in each run';
/** A set is named once it has told this many outcomes, the last few of them after it was singled out. */
const EVIDENCE = { predictions: 16, rarerOutcomes: 4, afterwards: 6, runsMax: 96 };

type Task = FunctionSymbol & { frame: GameFrame; callers: string[] };

/** The game's functions that a thread is handed: systems, tasks, and what a thread's own loop calls. */
async function findTasks(probed: ProbedBuild, crates: string[], steps: number): Promise<Task[]> {
  const { program } = probed.setup;
  const named = program.functions.filter(({ name }) => crates.some((crate) => name.includes(`${crate}::`)));
  const framesAt = await program.framesAt(named.map(({ address }) => address));
  const functions = named.filter(({ address }) => framesAt(address).slice(-1).some(isGames));
  const { report } = await probed.run({ functions, watched: ['entry'] }, { what: "Listing the game's systems", steps });
  const symbolOf = ({ frames }: Stack): FunctionSymbol | undefined => program.functionAt(frames[0] ?? 0);
  const callersOf = (stack: Stack): Frame[] => {
    const frames = probed.suspects.framesOf(stack);
    return frames
      .slice(frames.findIndex((frame) => frame.function === symbolOf(stack)?.name) + 1)
      .filter((frame) => !isStandard(frame));
  };
  const isSystem = (stack: Stack): boolean => SYSTEM_CALLER.test(callersOf(stack)[0]?.function ?? '');
  const loops = report.stacks.filter(
    (stack) => stack.calls === 1 && !callersOf(stack).some(({ function: name }) => SYSTEM_CALLER.test(name)),
  );
  return report.stacks
    .flatMap((stack) => {
      const [symbol, callers] = [symbolOf(stack), callersOf(stack).map((frame) => frame.function)];
      const [caller] = callers;
      const isCalledByLoop = stack.calls > 1 && loops.some((loop) => symbolOf(loop)?.name === caller);
      const isTask = caller === undefined || isSystem(stack) || TASK_CALLER.test(caller) || isCalledByLoop;
      return symbol && isTask ? [{ ...symbol, frame: framesAt(symbol.address).at(-1) as GameFrame, callers }] : [];
    })
    .sort((left, right) => left.address - right.address);
}

/** `tries` orders are run for `steps` each. The build holds one order from then on. */
export async function findRace(probed: ProbedBuild, crates: string[], tries: number, steps: number): Promise<void> {
  const tasks = await findTasks(probed, crates, steps);
  probed.setup.held = { functions: tasks, orderSeed: probed.newSeed() };
  const anotherOrder = () => ({ orderSeed: probed.newSeed() });
  const baseline = await probed.run({}, { what: ORDERS, steps });
  const hit = await probed.look(tries, anotherOrder, { what: ORDERS, steps, baseline });
  if (hit?.differsAt === undefined) return;
  const trials = [baseline, hit];
  let [step, isNamed, streak] = [hit.differsAt, false, 0];
  let deciding: Task[][] = [];
  while (!isNamed && trials.length < EVIDENCE.runsMax) {
    const orders = Array.from({ length: BATCH }, anotherOrder);
    trials.push(...(await probed.runAll(orders, { what: ORDERS, steps: step + 1, baseline })));
    step = Math.min(...trials.map(({ differsAt }) => differsAt ?? step));
    const outcomes = await outcomesAt(probed, trials, step);
    const sets = decidingSets(
      trials.map(({ report }, index) => ({ outcome: outcomes[index] ?? 0, order: report.order.slice(0, step + 1) })),
    );
    const before = deciding;
    deciding = outermost(sets.map(({ set }) => tasks.filter(({ address }) => set.includes(address))));
    if (deciding.length === 0) break;
    const commonest = Math.max(...outcomes.map((outcome) => outcomes.filter((other) => other === outcome).length));
    const isSame = deciding.length === 1 && before.length === 1 && addressesOf(deciding[0]) === addressesOf(before[0]);
    streak = isSame ? streak + BATCH : 0;
    isNamed =
      streak >= EVIDENCE.afterwards &&
      trials.length - commonest >= EVIDENCE.rarerOutcomes &&
      sets.every(({ predictions }) => predictions >= EVIDENCE.predictions);
  }
  const proof = trials.find(({ differsAt }) => differsAt === step) as ProbedTrial;
  const repeats = async ({ conditions, differsAt }: ProbedTrial, what: string): Promise<boolean> =>
    !(await probed.look(
      RUNS.likely,
      () => conditions,
      { what, steps: step + 1, baseline },
      (trial) => trial.differsAt !== differsAt,
    ));
  const isProved =
    isNamed ||
    ((await repeats(baseline, 'threads in one order')) && (await repeats(proof, 'threads in one other order')));
  if (!isProved) return;
  const [racers = []] = isNamed ? deciding : [];
  const alike = trials.findLast(({ differsAt }) => differsAt === undefined || differsAt > step)?.conditions;
  const summary =
    racers.length > 0
      ? `the order in which ${racers.length === 2 ? 'two' : 'these'} functions run`
      : 'the order in which threads run';
  const proved = await probed.conclude('race', summary, baseline, proof, alike);
  if (racers.some(({ callers }) => !SYSTEM_CALLER.test(callers[0] ?? '')))
    proved.mend = 'Gather their results first, and apply them in a fixed order.';
  // Two instances of a generic function have one line.
  const frames = new Map(racers.map(({ frame }) => [`${frame.file}:${frame.line}`, frame]));
  proved.sites = await Promise.all([...frames.values()].map(siteAt));
  proved.sites.sort((left, right) => left.file.localeCompare(right.file) || left.line - right.line);
  if (!isNamed)
    probed.diagnosis.addLimitation(
      "No one set of functions decides it. Bevy's ambiguity_detection lists the systems that have no order.",
    );
}

const addressesOf = (tasks: Task[] = []): string => tasks.map(({ address }) => address).join();

/** A function that is only called by a racing one changes places with it. */
function outermost(sets: Task[][]): Task[][] {
  const liesIn = (inner: Task[], outer: Task[]): boolean =>
    inner.every((task) => outer.some((other) => other === task || task.callers.includes(other.name)));
  return sets.filter((set) => !sets.some((other) => other !== set && liesIn(set, other)));
}

/** A number for each run, the same for those that agree on `step`. */
async function outcomesAt(probed: ProbedBuild, trials: ProbedTrial[], step: number): Promise<number[]> {
  const snapshots: (Buffer | undefined)[] = [];
  for (const { run } of trials) snapshots.push(step < run.tape.steps ? await run.tape.snapshot(step) : undefined);
  const { criteria } = probed.diagnosis.runner;
  return snapshots.map((one) =>
    snapshots.findIndex((other) => (one && other ? snapshotsAgree(other, one, criteria) : one === other)),
  );
}
