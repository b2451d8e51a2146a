import { hashOf } from '../../base/random.ts';
import type { Tile } from './spot.ts';

const AREA_SIDE = 8;
const AREAS_MAX = 5000;
/** Each trip counts as this many steps there, so that an area which cannot be reached is not chosen for ever. */
const TRIP_STEPS = 50;

/** Counts the steps played in each part of a map. The nearest untried thing is too often near the start. */
export class Areas {
  readonly #all = new Map<number, { steps: number; tile: Tile }>();

  count(tile: Tile): void {
    const [x, y, z] = tile.position;
    const key = hashOf(Math.floor(x / AREA_SIDE), Math.floor(y / AREA_SIDE), z);
    const area = this.#all.get(key) ?? { steps: 0, tile };
    Object.assign(area, { steps: area.steps + 1, tile });
    if (this.#all.size < AREAS_MAX) this.#all.set(key, area);
  }

  /** A tile in the least played one. */
  chooseTrip(): Tile | undefined {
    let least: { steps: number; tile: Tile } | undefined;
    for (const area of this.#all.values()) if (!least || area.steps < least.steps) least = area;
    if (least) least.steps += TRIP_STEPS;
    return least?.tile;
  }
}
