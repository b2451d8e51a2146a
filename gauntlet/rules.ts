import type { Action } from './actions.ts';
import type { Point } from './rooms.ts';
import { tileKey } from './terrain.ts';
import type { SeenTile } from './vision.ts';
import type { Entity, World } from './world.ts';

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

  worksWhilePaused: (action: Action): boolean => WORKS_WHILE_PAUSED.has(action.type),

  mayEnter: (at: Point, world: World): boolean => world.isFree(at),

  passGate: (arrival: Point, world: World): void => world.placePlayer(arrival),

  hearBell: (thought: string, world: World): void => {
    world.thoughts.push(thought);
  },

  forget: (npc: Entity): void => {
    npc.state.relationship = 'Unknown';
  },

  takePost: (guard: Entity, post: Point, _world: World): void => {
    guard.state.at = post;
  },

  nextThought: (waiting: string[]): string | undefined => waiting.shift(),

  /** One coordinate of a glide between two tiles' centres, `ticks` into it. */
  glide: (from: number, to: number, ticks: number): number => from + 0.5 + ((to - from) * ticks) / BEAT_TICKS,

  teleport: (world: World): void => {
    if (world.isFree(world.terrain.start)) world.placePlayer(world.terrain.start);
    world.facing = 'North';
  },

  /** A read that blocks waits for a client that is itself waiting for a snapshot. */
  readsWithoutBlocking: true,
};

export type Rules = typeof SOUND_RULES;
