import type { Action } from './actions.ts';
import type { Point, Room } from './rooms.ts';
import { tileKey } from './terrain.ts';
import { confront } from './upper-rules.ts';
import type { SeenTile } from './vision.ts';
import type { Entity, Stance, World } from './world.ts';

/** NPCs take one step in this many ticks, and glide between the tiles meanwhile. */
export const BEAT_TICKS = 5;

const WORKS_WHILE_PAUSED = new Set([
  'Pause',
  'Unpause',
  'SetTickRate',
  'ToggleStanceUp',
  'ToggleStanceDown',
  'UsePerceptionMode',
]);

/** The decisions that a fault can make differently. These are the sound ones. */
export const SOUND_RULES = {
  orderTiles: (tiles: SeenTile[]): SeenTile[] => tiles.sort((left, right) => tileKey(left.at) - tileKey(right.at)),

  orderEntities: (entities: Entity[]): Entity[] => entities.sort((left, right) => left.id - right.id),

  /** The first to claim a tile gets it. */
  orderMovers: (movers: Entity[]): Entity[] => movers.sort((left, right) => left.id - right.id),

  /** How many beats a patrol rests at either end. */
  restBeats: (): number => 2,

  worksWhilePaused: (action: Action, _world: World): boolean => WORKS_WHILE_PAUSED.has(action.type),

  mayEnter: (at: Point, world: World): boolean => world.isFree(at),

  /** How many slots there are for this item to go in. */
  slotsFor: (_item: Entity): number => 9,

  /** The carried items whose slots a new item cannot have. */
  slotHolders: (_item: Entity, world: World): Entity[] => world.inventory(),

  examine: ({ spawn }: Entity, world: World): void => {
    world.thoughts.push(`The ${spawn?.name}. Nothing odd about it.`);
  },

  changeStance: (stance: Stance, world: World): void => {
    world.stance = stance;
  },

  reset: (room: Room, world: World): void => world.reset(room),

  talk: (npc: Entity, world: World): void => {
    if (npc.state.relationship === 'Unknown') npc.state.relationship = 'Known';
    confront(npc, world);
  },

  nextThought: (waiting: string[]): string | undefined => waiting.shift(),

  /** One coordinate of a glide between two tiles' centres, `ticks` into it. */
  glide: (from: number, to: number, ticks: number): number => from + 0.5 + ((to - from) * ticks) / BEAT_TICKS,

  teleport: (world: World): void => {
    if (world.isFree(world.terrain.start)) world.placePlayer(world.terrain.start);
    world.facing = 'North';
  },

  /** A read that blocks waits for a client that is itself waiting for a snapshot. */
  readsWithoutBlocking: true as boolean,
};

export type Rules = typeof SOUND_RULES;
