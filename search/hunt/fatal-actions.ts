import { hashOf } from '../../base/random.ts';
import type { Action } from './action-set.ts';
import type { Spot } from './spot.ts';

const AREA_SIDE = 16;

/** Attempts that ended the server. Each costs a new start and the walk back, so ones like them are left out. */
export class FatalActions {
  readonly #avoided = new Set<number>();
  /** By posture and action: the first area in which that was fatal. */
  readonly #firstAreas = new Map<number, number>();

  allows(from: Spot, action: Action, to: Spot): boolean {
    if (this.#avoided.size === 0) return true;
    const [anywhere, here] = [hashOf(from.posture, action.id), keyOf(from, action, to)];
    return !this.#avoided.has(anywhere) && !this.#avoided.has(here);
  }

  add(from: Spot, action: Action, to: Spot, isMove: boolean): void {
    const [anywhere, here] = [hashOf(from.posture, action.id), keyOf(from, action, to)];
    this.#avoided.add(here);
    if (isMove) return;
    if ((this.#firstAreas.get(anywhere) ?? here) !== here) this.#avoided.add(anywhere);
    this.#firstAreas.set(anywhere, here);
  }
}

/** A step onto a tile is blamed on that tile, and any other action on its area. */
function keyOf({ tile, posture }: Spot, action: Action, to: Spot): number {
  const [x, y, z] = tile.position;
  const distance = Math.max(Math.abs(to.tile.position[0] - x), Math.abs(to.tile.position[1] - y));
  if (distance === 1 || distance === 2) return hashOf(to.tile.id, posture);
  return hashOf(Math.floor(x / AREA_SIDE), Math.floor(y / AREA_SIDE), z, posture, action.id);
}
