import type { Action, ActionSet } from './action-set.ts';
import type { LearnedMap } from './learned-map.ts';
import { isSameSpot, type Spot } from './spot.ts';

export interface Leg {
  from: Spot;
  action: Action;
}

export interface RouteSearch {
  map: LearnedMap;
  actions: Action[];
  /** What to do at a spot, if it is a goal. An empty list ends the route there. */
  goalAt(spot: Spot): Action[] | undefined;
  mayTake?(spot: Spot, action: Action, to: Spot): boolean;
  forgives?: boolean;
}

interface Node {
  spot: Spot;
  leg?: Leg;
  parent?: Node;
}

const NODES_MAX = 20_000;

/** The shortest predicted way to a goal. It changes posture only at the start, which keeps the search to a few passes over the map. */
export function routeFrom(start: Spot, { map, actions, goalAt, mayTake, forgives }: RouteSearch): Leg[] | undefined {
  const [queue, postures]: [Node[], Set<number>] = [[{ spot: start }], new Set([start.posture])];
  const [gaits, reached] = [new Map<number, number>(), new Set<number>()];
  const isFirstAt = ({ tile, posture }: Spot): boolean => {
    if (tile === start.tile) return postures.size < postures.add(posture).size;
    const gait = gaits.get(posture) ?? map.gaitOf(posture);
    gaits.set(posture, gait);
    return reached.size < reached.add(tile.id * 16 + gait).size;
  };
  for (const node of queue) {
    const { spot } = node;
    const last = goalAt(spot);
    if (last) return [...legsTo(node), ...last.map((action) => ({ from: spot, action }))];
    const { passages } = spot.tile;
    for (const action of queue.length >= NODES_MAX ? [] : passages ? [...actions, ...passages] : actions) {
      const to = map.predict(spot, action, forgives);
      const isUseful = to.tile !== spot.tile || (to.posture !== spot.posture && spot.tile === start.tile);
      if (isUseful && map.isWalkable(to.tile) && mayTake?.(spot, action, to) !== false && isFirstAt(to))
        queue.push({ spot: to, leg: { from: spot, action }, parent: node });
    }
  }
  return undefined;
}

function legsTo(last: Node): Leg[] {
  const legs: Leg[] = [];
  for (let node: Node | undefined = last; node?.leg; node = node.parent) legs.push(node.leg);
  return legs.reverse();
}

/** It walks first, in whatever posture is quickest, and then takes up the posture wanted. */
export function wayBetween(
  from: Spot,
  to: Spot,
  { map, actionSet }: { map: LearnedMap; actionSet: ActionSet },
): Leg[] | undefined {
  const search = { map, actions: actionSet.plain, forgives: true };
  const walk = routeFrom(from, { ...search, goalAt: ({ tile }) => (tile === to.tile ? [] : undefined) });
  const last = walk?.at(-1);
  const arrival = last ? map.predict(last.from, last.action, true) : from;
  const settling = routeFrom(arrival, {
    ...search,
    goalAt: (spot) => (isSameSpot(spot, to) ? [] : undefined),
    mayTake: (_from, _action, { tile }) => tile === to.tile,
  });
  return walk && settling && [...walk, ...settling];
}
