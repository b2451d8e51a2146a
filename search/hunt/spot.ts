import type { TilePosition } from '../../wire/view.ts';
import type { Action } from './action-set.ts';

export interface Tile {
  position: TilePosition;
  id: number;
  kind: string | undefined;
  isVisited: boolean;
  /** How many steps were played on it. */
  steps: number;
  /** A straight step onto it failed. */
  isBumped: boolean;
  /** Where an action did something other than its usual effect, by posture and action. */
  surprises?: Map<number, Surprise>;
  /** Interactions that take the player from here to somewhere else, as stairs or a lift may. */
  passages?: Action[];
}

export interface Spot {
  tile: Tile;
  /** A hash of the state's single values. */
  posture: number;
}

interface Surprise {
  to: Spot;
  /** Being held up is soon forgotten, since it is often someone in the way. */
  until: number;
  times: number;
}

export function isSameSpot(left: Spot, right: Spot): boolean {
  return left.tile === right.tile && left.posture === right.posture;
}

export const distanceOf = (left: TilePosition, right: TilePosition): number =>
  left.reduce((sum, part, axis) => sum + Math.abs(part - (right[axis] as number)), 0);
