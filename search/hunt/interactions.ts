import type { Action } from './action-set.ts';
import { distanceOf, type Tile } from './spot.ts';

const INTERACTIONS_MAX = 5000;
const HAUNTS = { most: 6, tilesApart: 4 };

/** Actions that are worth a walk, each at the tile from which it was last possible. */
export class InteractionsByTile {
  readonly #tiles = new Map<number, Tile>();
  readonly #byTile = new Map<Tile, Action[]>();

  readonly #haunts = new Map<number, Tile[]>();

  /** Tiles far apart from which it has been possible, the latest first. Someone who walks about has several. */
  hauntsOf({ id }: Action): Tile[] {
    return this.#haunts.get(id) ?? [];
  }

  get count(): number {
    return this.#tiles.size;
  }

  at(tile: Tile): Action[] {
    return this.#byTile.get(tile) ?? [];
  }

  put(action: Action, tile: Tile): void {
    const old = this.#tiles.get(action.id);
    if (old === tile || (!old && this.#tiles.size >= INTERACTIONS_MAX)) return;
    const left = old ? this.at(old).filter(({ id }) => id !== action.id) : [];
    if (old && left.length > 0) this.#byTile.set(old, left);
    else if (old) this.#byTile.delete(old);
    const others = this.hauntsOf(action).filter(
      ({ position }) => distanceOf(position, tile.position) >= HAUNTS.tilesApart,
    );
    this.#haunts.set(action.id, [tile, ...others].slice(0, HAUNTS.most));
    this.#tiles.set(action.id, tile);
    this.#byTile.set(tile, [...this.at(tile), action]);
  }
}
