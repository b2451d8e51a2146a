import { tileKey, tilesBetween } from './terrain.ts';
import { confront } from './upper-rules.ts';
import type { SeenTile } from './vision.ts';
import type { Entity, World } from './world.ts';

const REACH_TILES = 3;
const INVENTORY_SLOTS = 9;

/** In order of priority. */
const VERBS: Partial<Record<Entity['role'], string[]>> = {
  npc: ['Talk', 'ExamineNpc'],
  item: ['Take', 'Observe'],
  terminal: ['Read', 'Observe'],
  crate: ['Observe'],
};

export interface Offer {
  entity: Entity;
  distance: number;
  verbs: string[];
}

/** What the player can act on: nearest first, and at equal distance by id. A sprinter can act on nothing. */
export function offersIn(world: World, view: Map<number, SeenTile>): Offer[] {
  if (world.stance === 'Sprint') return [];
  const offers = world.entities.all().flatMap((entity) => {
    const { at, slot } = entity.state;
    const [distance, verbs] = [tilesBetween(at, world.player.state.at), VERBS[entity.role]];
    return verbs && distance <= REACH_TILES && slot === undefined && view.has(tileKey(at))
      ? [{ entity, distance, verbs }]
      : [];
  });
  return offers.sort((left, right) => left.distance - right.distance || left.entity.id - right.entity.id);
}

/** With no target it takes the nearest, and with no verb the first. */
export function interact(world: World, offers: Offer[], target: number | null, verb: string | null): void {
  const offer = offers.find(({ entity }) => target === null || entity.id === target);
  const chosen = offer?.verbs.find((known) => verb === null || known === verb);
  if (!offer || !chosen) return;
  const { state, spawn } = offer.entity;
  if (chosen === 'Take') {
    const taken = new Set(world.inventory().map((item) => item.state.slot));
    state.slot = Array.from({ length: INVENTORY_SLOTS }, (_, slot) => slot).find((slot) => !taken.has(slot));
    if (state.slot === undefined) world.thoughts.push('My pockets are full.');
  } else if (chosen === 'Talk' || chosen === 'Read') {
    if (chosen === 'Talk') {
      if (state.relationship === 'Unknown') state.relationship = 'Known';
      confront(offer.entity, world);
    }
    world.thoughts.push(spawn?.line ?? 'Nothing but small talk.');
  } else {
    world.thoughts.push(`The ${spawn?.name}. Nothing odd about it.`);
  }
}
