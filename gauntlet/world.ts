import { Random } from '../base/random.ts';
import type { TickRate } from './actions.ts';
import { Registry } from './registry.ts';
import type { Point, Relationship, Room, Spawn } from './rooms.ts';
import { HEADING_NAMES, HEADINGS, type Heading, plus, samePoint, type Terrain } from './terrain.ts';

export const STANCES = ['Crouch', 'Careful', 'Walk', 'Sprint'] as const;
export type Stance = (typeof STANCES)[number];

/** All about an entity that can change, and so all that a room's reset puts back. */
export interface EntityState {
  at: Point;
  /** The tile that it is gliding from, and the tick on which it left. */
  glide?: { from: Point; since: number };
  relationship: Relationship;
  /** Its inventory slot, while it is carried. */
  slot?: number;
  isReturning?: boolean;
  restBeats?: number;
  /** Snapshots leave it out of the entities. Only a fault sets this. */
  isUnlisted?: boolean;
}

export interface Entity {
  id: number;
  role: Spawn['role'] | 'player' | 'dust';
  room?: Room;
  spawn?: Spawn;
  state: EntityState;
  initial: EntityState;
  vanishesAt?: number;
}

/** What the player knows of an entity. */
export interface Memory {
  at: Point;
  seenAt: number;
  /** Until it is recognised, it is only a shape. */
  recognition: { remaining: number; total: number };
}

/** The upper floor's come first, so that those which are given out in play follow the ground floor's. */
const FIRST_IDS = { upper: 10, ground: 100 };

export class World {
  readonly terrain: Terrain;
  readonly isTestMode: boolean;
  readonly random: Random;
  readonly entities = new Registry<Entity>(FIRST_IDS.upper);
  readonly player: Entity;
  readonly firstMinute: number;
  readonly memories = new Map<number, Memory>();
  readonly visited = new Set<Room>();
  readonly resetAt = new Map<Room, number>();
  /** Thoughts wait their turn, since a snapshot holds only one. */
  readonly thoughts: string[] = [];
  tick = 0;
  rate: TickRate = 'Full';
  facing: Heading = 'North';
  stance: Stance = 'Walk';
  isFocused = false;
  listenedTicks = 0;
  hasOverheard = false;

  constructor(seed: bigint, isTestMode: boolean, terrain: Terrain) {
    this.terrain = terrain;
    this.isTestMode = isTestMode;
    this.random = new Random(seed);
    this.firstMinute = 6 * 60 + this.random.below(180);
    const start: EntityState = { at: terrain.start, relationship: 'Known' };
    this.player = { id: 1, role: 'player', state: { ...start }, initial: start };
    for (const room of terrain.rooms.toSorted((left, right) => (right.floor ?? 0) - (left.floor ?? 0))) {
      if (!room.floor) this.entities.skipTo(FIRST_IDS.ground);
      for (const spawn of room.spawns) this.#spawn(room, spawn);
    }
  }

  /** The player first, then the rest by id. */
  everyone(): Entity[] {
    return [this.player, ...this.entities.all()];
  }

  isFree(at: Point): boolean {
    const blocks = ({ role, state }: Entity): boolean => role !== 'item' && role !== 'dust' && samePoint(state.at, at);
    return this.terrain.tileAt(at) !== 'Wall' && !this.everyone().some(blocks);
  }

  /** Who was seen on another floor is forgotten. */
  placePlayer(at: Point): void {
    if (this.terrain.floorAt(at) !== this.terrain.floorAt(this.player.state.at)) this.memories.clear();
    this.player.state.at = at;
  }

  inventory(): Entity[] {
    const carried = this.entities.all().filter(({ state }) => state.slot !== undefined);
    return carried.sort((left, right) => (left.state.slot ?? 0) - (right.state.slot ?? 0));
  }

  /** Puts a room's entities back as they were at tick 0, and makes the player forget them. Ids stay. */
  reset(room: Room): void {
    for (const entity of this.entities.all().filter((known) => known.room === room)) {
      entity.state = { ...entity.initial };
      this.memories.delete(entity.id);
    }
    this.visited.delete(room);
    this.resetAt.set(room, this.tick);
  }

  #spawn(room: Room, spawn: Spawn): void {
    const home = plus(room.bounds.from, spawn.at);
    const nearby = HEADING_NAMES.map((heading) => plus(home, HEADINGS[heading]));
    const choices = spawn.wanders ? [home, ...nearby].filter((at) => this.isFree(at)) : [];
    const at = this.random.pick(choices) ?? home;
    const initial: EntityState = { at, relationship: spawn.relationship ?? 'Unknown' };
    this.entities.register((id) => ({ id, role: spawn.role, room, spawn, state: { ...initial }, initial }));
  }
}
