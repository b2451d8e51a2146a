// Where a pool decides which of two systems runs first, they share no operation. Many runs then show whose order tells the outcome.

import { type GameFrame, isGames, isStandard } from '../../../builds/frames.ts';
import type { Conditions, Stack } from '../../../builds/probe/probe.ts';
import { siteAt } from '../../../builds/sites.ts';
import type { Frame, FunctionSymbol } from '../../../builds/symbols.ts';
import { snapshotsAgree } from '../../../differ/snapshot.ts';
import { BATCH } from '../diagnosis.ts';
import type { ProbedBuild, ProbedTrial } from '../probed-build.ts';
import { PARALLEL_CALLER, type RaceLines, SYSTEM_CALLER } from './lines.ts';
import { decidingSets } from './orders.ts';

const TASK_CALLER = /^<*(bevy_tasks|async_(executor|task)|tokio::runtime|rayon|futures_lite)/;
const ORDERS = 'functions in another order in each run';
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
    .filter((task, index, all) => all.findIndex(({ address }) => address === task.address) === index)
    .sort((left, right) => left.address - right.address);
}

/** `hit` is a run that is unlike the calm one. */
export async function findRacingFunctions(
  probed: ProbedBuild,
  crates: string[],
  hit: ProbedTrial,
  anotherSchedule: () => Conditions,
): Promise<RaceLines | undefined> {
  let [step, isNamed, streak] = [hit.differsAt ?? 0, false, 0];
  const tasks = await findTasks(probed, crates, step + 1);
  const anotherOrder = (): Conditions => ({ ...anotherSchedule(), functions: tasks });
  const baseline = await probed.run({ functions: tasks }, { what: ORDERS, steps: step + 1 });
  const trials = [
    baseline,
    await probed.run({ ...hit.conditions, functions: tasks }, { what: ORDERS, steps: step + 1, baseline }),
  ];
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
  const [racers = []] = isNamed ? deciding : [];
  // Two instances of a generic function have one line.
  const frames = new Map(racers.map(({ frame }) => [`${frame.file}:${frame.line}`, frame]));
  const areSystems = racers.every(({ callers }) => SYSTEM_CALLER.test(callers[0] ?? ''));
  const areParallel = racers.every(({ callers }) => callers.some((caller) => PARALLEL_CALLER.test(caller)));
  const kind = areSystems ? 'systems' : areParallel ? 'parallel' : 'threads';
  return isNamed ? { kind, sites: await Promise.all([...frames.values()].map(siteAt)) } : undefined;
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
