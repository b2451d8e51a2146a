// The game's lines behind two operations that race.

import { type GameFrame, isGames } from '../../../builds/frames.ts';
import type { Sighting } from '../../../builds/probe/probe.ts';
import { type Site, siteAt } from '../../../builds/sites.ts';
import type { Frame, Program } from '../../../builds/symbols.ts';
import type { Pair } from './pair.ts';

export const SYSTEM_CALLER = /^<.* as bevy_ecs::system::.*SystemParamFunction<.*>>::run/;
/** An operation under one of these is a pool's own, as it hands out work. */
const POOL =
  /^<*&?(mut )?(bevy_(ecs::schedule|app|tasks::task_pool)|async_executor|tokio::runtime::(scheduler|park|blocking|context)|rayon)/;
/** These spread one call of the game's over a pool. */
const PARALLEL_CALL =
  /^<*rayon|QueryParIter|QueryParManyIter|MessageParIter|EventParIter|ParallelSlice|TaskPool>?::scope/;
/** A function under one of these is a piece of such a call. */
export const PARALLEL_CALLER = /QueryParIter|^<*rayon/;
const RUNS_A_SCHEDULE = /^<*bevy_(ecs::schedule|app)/;
const WAITS_WITH_TIMEOUT = /_timeout|_deadline|[tT]imeout::/;

interface Operation {
  /** The game's frames, innermost first. */
  own: GameFrame[];
  /** What lies between the operation and the first of those. */
  between: Frame[];
  isInSystem: boolean;
  isParallel: boolean;
  isAtomic: boolean;
}

export interface RaceLines {
  /** `systems` and `threads` share something, `parallel` is one call's work on a pool, and the others look for a result too soon. */
  kind: 'systems' | 'threads' | 'parallel' | 'poll' | 'timeout';
  sites: Site[];
}

const placeOf = (frame: Frame | undefined): string => `${frame?.file}:${frame?.line}`;
const has = (frames: Frame[], pattern: RegExp): boolean => frames.some((frame) => pattern.test(frame.function));

async function operationOf(program: Program, { frames: addresses, point }: Sighting): Promise<Operation> {
  const frames = addresses.flatMap(await program.framesAt(addresses));
  const at = frames.findIndex(isGames);
  const end = frames.findIndex((frame, index) => index > at && POOL.test(frame.function));
  const callers = frames.slice(0, end < 0 ? undefined : end);
  const isParallel = has(frames, PARALLEL_CALLER);
  return {
    own: callers.filter(isGames),
    between: frames.slice(0, at < 0 ? undefined : at),
    isInSystem: has(callers, SYSTEM_CALLER) && !isParallel,
    isParallel,
    isAtomic: point === 'operation',
  };
}

const isParallelCall = ({ own, between }: Operation): boolean =>
  own.length > 0 && has(between, PARALLEL_CALL) && !has(between, RUNS_A_SCHEDULE);

/** Two calls of one helper are told apart by their callers. */
async function sitesOf(operations: Operation[]): Promise<Site[]> {
  const [one, other] = operations.map(({ own }) => own);
  const depth =
    other && placeOf(one?.[0]) === placeOf(other[0])
      ? (one ?? []).findIndex((frame, at) => other[at] && placeOf(frame) !== placeOf(other[at]))
      : 0;
  const sites = operations.slice(0, depth < 0 ? 1 : undefined).map(async ({ own }): Promise<Site> => {
    const [frame, caller] = [own[0] as GameFrame, depth > 0 && own[depth]];
    return { ...(await siteAt(frame)), ...(caller && { calledFrom: await siteAt(caller) }) };
  });
  return Promise.all(sites);
}

/**
 * `sure` names what the two operations themselves lie in. `likely` is the one parallel call that was under way meanwhile.
 * With `isShared`, both use one value of the game's.
 */
export async function linesOf(
  program: Program,
  pair: Pair,
  isLate: boolean,
): Promise<{ sure?: RaceLines; likely?: RaceLines; isShared?: boolean }> {
  const operationsOf = (all: (Sighting | undefined)[]): Promise<Operation[]> =>
    Promise.all(all.flatMap((sighting) => (sighting ? [operationOf(program, sighting)] : [])));
  const both = await operationsOf([pair.first, pair.second]);
  const direct = both.filter(({ own, between, isAtomic }) => isAtomic && own.length > 0 && !has(between, POOL));
  if (direct.length > 0) {
    const timesOut = direct.some(({ between }) => has(between, WAITS_WITH_TIMEOUT));
    const polls = isLate || direct.some(({ between }) => has(between, /async_task::task::Task|JoinHandle/));
    const functions = new Set(direct.map(({ own, isInSystem }) => isInSystem && own.at(-1)?.function));
    const areSystems = functions.size === 2 && !functions.has(false);
    const sharers = areSystems ? 'systems' : direct.every(({ isParallel }) => isParallel) ? 'parallel' : 'threads';
    const kind = timesOut ? 'timeout' : polls ? 'poll' : sharers;
    return { sure: { kind, sites: await sitesOf(direct) }, isShared: kind === sharers };
  }
  const calls = [...both, ...(await operationsOf(pair.others))].filter(isParallelCall);
  const [call] = calls;
  if (!call || calls.some(({ own }) => placeOf(own[0]) !== placeOf(call.own[0]))) return {};
  const lines: RaceLines = { kind: 'parallel', sites: await sitesOf([call]) };
  const isItsOwn = both.includes(call) || both.every(({ between }) => has(between, /^<*rayon/));
  return isItsOwn
    ? { sure: lines }
    : both.some(({ between }) => has(between, /ExecutorState|multi_threaded::Context/))
      ? {}
      : { likely: lines };
}
