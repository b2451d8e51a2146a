// The kinds of untried thing that a hunt walks towards, from coarse to fine.

import { hashOf, hashOfText } from '../../base/random.ts';
import type { Action } from './action-set.ts';
import type { InteractionsByTile } from './interactions.ts';
import type { LearnedMap } from './learned-map.ts';
import type { Spot } from './spot.ts';

/** An action that could be taken, and where it is expected to lead. */
export interface Attempt {
  map: LearnedMap;
  interactions: InteractionsByTile;
  from: Spot;
  action: Action;
  to: Spot;
  /** False for an interaction with something that is not at hand just now. */
  isOffered: boolean;
  /** A hash of what the player holds, and how many things that is. */
  holdings: number;
  held: number;
  episode: number;
  step: number;
  /** The step before was this interaction. */
  lastInteraction: Action | undefined;
}

export interface NoveltyRule {
  /** Its share of the time, among those that have something left to try. */
  weight: number;
  /** It looks at actions that have a target, and at steps that gained an item. */
  ofInteractions?: boolean;
  /** A teleport costs the whole walk back, so most leave it out. */
  triesTeleports?: boolean;
  /** Attempts with the same key are the same to it. Nothing for one that it does not care about. */
  keyOf(attempt: Attempt): number | undefined;
}

export function areaOf({ tile: { position } }: Spot, side: number, { id }: LearnedMap): number {
  return hashOf(id, Math.floor(position[0] / side), Math.floor(position[1] / side), position[2]);
}

/** A move that met a wall on its first try gets two more from other tiles. */
export const EACH_ACTION: NoveltyRule = {
  weight: 8,
  triesTeleports: true,
  keyOf: ({ map, from: { tile, posture }, action }) => {
    const mayBeMove = map.effectOf(posture, action)?.stride === 0 && map.movesSomewhere(action);
    return hashOf(1, posture, action.id, mayBeMove ? 1 + (tile.id % 2) : 0);
  },
};

const ROUND_STEPS = 2000;

/**
 * A server that starts again has put every key back, and one interaction may change what another does. So all are run in each
 * episode, and again after a while. One run while paused does not count.
 */
export const EACH_INTERACTION: NoveltyRule = {
  weight: 4,
  ofInteractions: true,
  keyOf: ({ map, from, action, episode, step }) =>
    map.gaitOf(from.posture) === 0 ? undefined : hashOf(2, action.id, episode, Math.floor(step / ROUND_STEPS)),
};

const AGAIN_STEPS = 150;

/** Time, or what was done meanwhile, may have changed what it does. That is worth a step in passing, and no walk. */
export const INTERACTION_AGAIN: NoveltyRule = {
  weight: 0,
  ofInteractions: true,
  keyOf: ({ action, episode, step }) => hashOf(15, action.id, episode, Math.floor(step / AGAIN_STEPS)),
};

/** What an interaction has begun may still be under way on the next step. */
export const AFTER_INTERACTION: NoveltyRule = {
  weight: 0,
  keyOf: ({ lastInteraction, action }) => lastInteraction && hashOf(17, lastInteraction.id, action.id),
};

/** A door, a plate or fog has rules of its own, wherever it lies. */
function onEachKind({ from: { tile, posture }, action, map }: Attempt): number {
  return hashOf(18, hashOfText(tile.kind ?? ''), action.id, map.teleports(action) ? map.gaitOf(posture) : posture);
}

/** Level designers put things in dead ends. */
function inDeadEnd({ map, from: { tile, posture }, action }: Attempt): number | undefined {
  return map.isDeadEnd(tile) ? hashOf(19, tile.id, action.id, map.teleports(action) ? 0 : posture) : undefined;
}

function newGround({ from, action, to }: Attempt): number | undefined {
  return to.tile.isVisited ? undefined : hashOf(3, from.tile.id, action.id, to.tile.id);
}

/** What blocked the way before may be a door. */
function shutDoor({ map, from, action, holdings, episode }: Attempt): number | undefined {
  const faced = map.facedBy(from, action);
  const mayOpen = faced?.isBumped && !faced.isVisited && !map.isSolid(faced);
  return mayOpen ? hashOf(4, faced.id, action.id, holdings, episode) : undefined;
}

/** A gap may let through only one who crouches. */
function shutKind({ map, from, action }: Attempt): number | undefined {
  const faced = map.facedBy(from, action);
  return faced?.kind === undefined || faced.isVisited ? undefined : hashOf(21, hashOfText(faced.kind), from.posture);
}

/** An action such as "take the stairs" may work on one tile alone, which need not look special. */
function onEachTile({ map, from, action }: Attempt): number | undefined {
  const isIdle = action.isGamesOwn && map.gaitOf(from.posture) > 0 && !map.movesSomewhere(action);
  return isIdle ? hashOf(20, from.tile.id, action.id) : undefined;
}

export const NOVELTY_RULES: NoveltyRule[] = [
  EACH_ACTION,
  EACH_INTERACTION,
  INTERACTION_AGAIN,
  AFTER_INTERACTION,
  { weight: 12, keyOf: newGround },
  { weight: 2, keyOf: shutDoor },
  { weight: 3, keyOf: shutKind },
  { weight: 8, keyOf: onEachTile },
  { weight: 3, triesTeleports: true, keyOf: onEachKind },
  { weight: 3, triesTeleports: true, keyOf: inDeadEnd },
  {
    weight: 1,
    triesTeleports: true,
    keyOf: ({ map, from, action }) => hashOf(14, areaOf(from, 16, map), action.id),
  },
  { weight: 4, keyOf: ({ map, from, action }) => hashOf(5, areaOf(from, 16, map), action.id, from.posture) },
  { weight: 2, keyOf: ({ map, from, action }) => hashOf(7, areaOf(from, 4, map), action.id) },
  { weight: 5, ofInteractions: true, keyOf: ({ map, from, action }) => hashOf(8, map.id, action.id, from.posture) },
  { weight: 3, ofInteractions: true, keyOf: ({ map, action, held }) => hashOf(16, map.id, action.id, held) },
  { weight: 1, keyOf: ({ to, holdings }) => hashOf(11, to.tile.id, holdings) },
  { weight: 1, keyOf: ({ from, action }) => hashOf(12, from.tile.id, action.id) },
];
