// Takes a player to where an action can be done, and does nothing else on the way.

import type { Action } from '../action-set.ts';
import type { Explorer, Knowledge } from '../explorer.ts';
import { type Leg, type RouteSearch, routeFrom, wayBetween } from '../route.ts';
import { distanceOf, isSameSpot, type Spot } from '../spot.ts';

/** With no action, the explorer chooses. */
export type Play<Result = void> = Generator<Action | undefined, Result>;

/** How often a walk is planned anew before it is given up. */
const WALKS_MAX = 4;
const CHASE_STEPS = 100;
const always = (): boolean => true;

export class Walker {
  readonly #explorer: Explorer;
  readonly #knowledge: Knowledge;

  constructor(explorer: Explorer, knowledge: Knowledge) {
    [this.#explorer, this.#knowledge] = [explorer, knowledge];
  }

  /** False if it does not get there. */
  *goTo(spot: Spot, goesOn: () => boolean = always): Play<boolean> {
    for (let left = WALKS_MAX; left > 0 && goesOn(); left--) {
      const walk = this.#wayTo(spot);
      if (walk && (yield* this.follow(walk, goesOn))) return true;
    }
    return false;
  }

  /** Stays on its tile. */
  *takeUp(posture: number): Play {
    const { spot } = this.#explorer.here;
    yield* this.follow(wayBetween(spot, { tile: spot.tile, posture }, this.#knowledge) ?? [], always);
  }

  /** False if the player is put off its way. */
  *follow(legs: Leg[], goesOn: () => boolean): Play<boolean> {
    for (const { from, action } of legs) {
      if (!goesOn() || !isSameSpot(from, this.#explorer.here.spot)) return false;
      yield action;
    }
    return goesOn();
  }

  /** Whoever an interaction is with may have moved, and is looked for where they have been before. False if that is in vain. */
  *approach(action: Action, goesOn: () => boolean = always): Play<boolean> {
    const haunts = [...this.#knowledge.interactions.hauntsOf(action)];
    let way: { to: string; legs: Leg[] } | undefined;
    for (let left = CHASE_STEPS; left > 0 && goesOn(); left--) {
      const { spot, offered, places } = this.#explorer.here;
      if (action.target === undefined || offered.some(({ id }) => id === action.id)) return true;
      const seen = places().get(action.target);
      const place = seen ?? haunts[0]?.position;
      const isBeside = ({ tile }: Spot): boolean => !!place && distanceOf(tile.position, place) <= 1;
      if (way?.to !== String(place) || !way.legs[0] || !isSameSpot(way.legs[0].from, spot))
        way = {
          to: String(place),
          legs: (place && this.route(spot, (there) => (isBeside(there) ? [] : undefined), false)) ?? [],
        };
      const leg = way.legs.shift();
      if (leg) yield leg.action;
      else if (seen || !haunts.shift()) return false;
    }
    return false;
  }

  #wayTo(to: Spot): Leg[] | undefined {
    const { spot } = this.#explorer.here;
    const plain =
      to.posture === spot.posture && this.route(spot, (there) => (isSameSpot(there, to) ? [] : undefined), false);
    return plain || wayBetween(spot, to, this.#knowledge);
  }

  /** It only walks, since anything else may undo the stage. */
  route(from: Spot, goalAt: RouteSearch['goalAt'], needsPosture: boolean): Leg[] | undefined {
    const { map, actionSet, fatalActions } = this.#knowledge;
    const mayTake = (spot: Spot, action: Action, to: Spot): boolean =>
      to.posture === spot.posture
        ? !map.teleports(action) && fatalActions.allows(spot, action, to)
        : needsPosture || map.gaitOf(spot.posture) === 0;
    return routeFrom(from, { map, actions: actionSet.plain, goalAt, mayTake });
  }
}
