// A deed is an action as the game's rules see it: a step onto a kind of tile, whichever key made it, or any other action.

import { hashOf, hashOfText } from '../../../base/random.ts';
import { WAIT } from '../action-set.ts';
import type { Subject } from '../aim.ts';
import type { Attempt } from '../novelty-rules.ts';
import type { Leg } from '../route.ts';
import type { Spot } from '../spot.ts';

export interface Deed extends Leg {
  id: number;
  isMove: boolean;
  /** The step of its run on which it took effect. */
  step: number;
  /** The types that it changed. */
  changed?: Set<Subject>;
}

/** What a run had done by some step. It shares the run's list, which only grows. */
export interface Past {
  deeds: readonly Deed[];
  length: number;
  step: number;
  /** Where the order that it was playing began, if any. */
  orderStart: number | undefined;
}

export const kindOf = ({ tile }: Spot): number => hashOf(hashOfText(tile.kind ?? ''), tile.position[2]);

/** A step into a wall counts as waiting. So does an interaction with something out of reach, or with whatever is nearest. */
export function deedOf({ map, interactions, from, action, isOffered }: Attempt, arrival: Spot, step: number): Deed {
  const isMove = map.movesSomewhere(action) && !map.teleports(action);
  const isVain = isMove ? arrival.tile === from.tile : !isOffered || (!!action.isUnaimed && interactions.count > 0);
  return { id: isVain ? WAIT.id : isMove ? kindOf(arrival) : action.id, from, action, isMove, step };
}

/** Waiting is not, and nor is walking on as before. */
export function isNotable({ id, isMove, from }: Deed, last: Deed | undefined): boolean {
  return id !== WAIT.id && !(isMove && id === last?.id && from.posture === last.from.posture);
}

/** The last `count` of the wanted deeds, in order. One that is done several times in a row counts once. */
export function lastOf({ deeds, length }: Past, isWanted: (deed: Deed) => boolean, count: number, start = 0): Deed[] {
  const found: Deed[] = [];
  for (let index = length - 1, left = count; index >= start; index--) {
    const deed = deeds[index] as Deed;
    if (!isWanted(deed)) continue;
    if (deed.id !== found.at(-1)?.id && --left < 0) break;
    if (deed.id !== found.at(-1)?.id || deed.id !== found.at(-3)?.id) found.push(deed);
  }
  return found.reverse();
}
