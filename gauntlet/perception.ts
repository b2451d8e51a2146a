import type { Point } from './rooms.ts';
import { type Terrain, tileKey } from './terrain.ts';
import { fieldOfView, type SeenTile } from './vision.ts';
import type { World } from './world.ts';

const SIGHT_TILES = { Crouch: 6, Careful: 10, Walk: 10, Sprint: 8 };
const FOCUS_BONUS_TILES = 4;
const RECOGNITION_TICKS = { Forward: 8, Peripheral: 12 };
const MEMORY_TICKS = 60;

const sightOf = (world: World): number => SIGHT_TILES[world.stance] + (world.isFocused ? FOCUS_BONUS_TILES : 0);

/** On most ticks the player stands as before, and a terrain never changes. */
const lastViews = new WeakMap<Terrain, { from: string; view: Map<number, SeenTile> }>();

export function viewOf(world: World): Map<number, SeenTile> {
  const [{ terrain, facing }, { at }, sight] = [world, world.player.state, sightOf(world)];
  const [from, last] = [`${at} ${facing} ${sight}`, lastViews.get(terrain)];
  const view = last?.from === from ? last.view : fieldOfView(terrain, at, facing, sight);
  lastViews.set(terrain, { from, view });
  return view;
}

/** The ids of those that are near enough to be seen, and are not in view. */
export function blockedEntities(world: World, view: Map<number, SeenTile>): number[] {
  const [[ownX, ownY], { terrain }] = [world.player.state.at, world];
  const isNear = ([x, y]: Point): boolean =>
    (x - ownX) ** 2 + (y - ownY) ** 2 <= sightOf(world) ** 2 &&
    terrain.floorAt([x, y]) === terrain.floorAt([ownX, ownY]);
  return world.entities
    .all()
    .flatMap(({ id, state }) =>
      state.slot === undefined && isNear(state.at) && !view.has(tileKey(state.at)) ? [id] : [],
    );
}

/** Notes where each NPC in sight is. Recognising one takes time, and a memory fades. */
export function perceive(world: World, view: Map<number, SeenTile>, isNewTick: boolean): void {
  for (const { id, role, state } of world.entities.all()) {
    if (role !== 'npc') continue;
    const [tile, memory] = [view.get(tileKey(state.at)), world.memories.get(id)];
    if (tile) {
      const total = RECOGNITION_TICKS[tile.sector] / (world.stance === 'Careful' ? 2 : 1);
      const recognition = memory?.recognition ?? { remaining: total, total };
      if (memory && isNewTick && recognition.remaining > 0) recognition.remaining--;
      world.memories.set(id, { at: state.at, seenAt: world.tick, recognition });
    } else if (memory && (memory.recognition.remaining > 0 || world.tick - memory.seenAt > MEMORY_TICKS)) {
      world.memories.delete(id);
    }
  }
}
