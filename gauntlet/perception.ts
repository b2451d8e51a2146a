import { tileKey } from './terrain.ts';
import { fieldOfView, type SeenTile } from './vision.ts';
import type { World } from './world.ts';

const SIGHT_TILES = { Crouch: 6, Careful: 10, Walk: 10, Sprint: 8 };
const FOCUS_BONUS_TILES = 4;
const RECOGNITION_TICKS = { Forward: 8, Peripheral: 12 };
const MEMORY_TICKS = 60;

export function viewOf(world: World): Map<number, SeenTile> {
  const radius = SIGHT_TILES[world.stance] + (world.isFocused ? FOCUS_BONUS_TILES : 0);
  return fieldOfView(world.player.state.at, world.facing, radius);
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
