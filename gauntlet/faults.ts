import { randomInt } from 'node:crypto';
import { GAUNTLET_UPPER_ROOMS, isInside, type RoomBounds } from '../wire/game-types.ts';
import { ENTROPY_VARIABLE } from '../wire/step-channel.ts';
import { scramble } from './random.ts';
import { BEAT_TICKS, type Rules, SOUND_RULES } from './rules.ts';
import { samePoint, tileKey } from './terrain.ts';

export interface Fault {
  description: string;
  rules: Partial<Rules>;
}

/** Like Rust's RandomState, it is new in every process, unless a replay gives the entropy. */
const HASH_KEY = Number.parseInt(process.env[ENTROPY_VARIABLE]?.slice(0, 7) ?? '', 16) || randomInt(2 ** 31);
const STORAGE_ORDER = ['terminal', 'crate', 'item', 'npc', 'dust', 'player'];

const PILLAR: RoomBounds = { name: 'pillar', from: [55, 58], to: [56, 59] };

export const FAULTS: Record<string, Fault> = {
  'tile-order': {
    description: 'Visible tiles come in hash order, which is new on every run.',
    rules: {
      orderTiles: (tiles) =>
        tiles.sort((left, right) => scramble(tileKey(left.at) ^ HASH_KEY) - scramble(tileKey(right.at) ^ HASH_KEY)),
    },
  },
  'entity-order': {
    description: 'Entities come in storage order, kind by kind, and not by id.',
    rules: {
      orderEntities: (entities) =>
        entities.sort((left, right) => STORAGE_ORDER.indexOf(left.role) - STORAGE_ORDER.indexOf(right.role)),
    },
  },
  'mover-order': {
    description: 'When two movers want one tile, the one spawned last gets it.',
    rules: { orderMovers: (movers) => movers.reverse() },
  },
  'patrol-rest': {
    description: 'Patrols rest one beat longer at the end of their route.',
    rules: { restBeats: () => SOUND_RULES.restBeats() + 1 },
  },
  'no-snapshot': {
    description: 'Its read blocks, and so it never sends a snapshot.',
    rules: { readsWithoutBlocking: false },
  },
  'moves-while-paused': {
    description: 'The pause guard lets movement through.',
    rules: {
      worksWhilePaused: (action, world) => action.type === 'Move' || SOUND_RULES.worksWhilePaused(action, world),
    },
  },
  'lost-monologue': {
    description: 'Of two thoughts on one tick, the second overwrites the first.',
    rules: { nextThought: (waiting) => waiting.splice(0).at(-1) },
  },
  'float-drift': {
    description: 'Glides add up float32 steps, so positions are off in their last bit.',
    rules: {
      glide: (from, to, ticks) => {
        let position = from + 0.5;
        for (let tick = 0; tick < ticks; tick++)
          position = Math.fround(position + Math.fround((to - from) / BEAT_TICKS));
        return position;
      },
    },
  },
  'teleport-crash': {
    description: 'Teleporting to the hub while sprinting crashes it.',
    rules: {
      teleport: (world) => {
        if (world.stance === 'Sprint') throw new Error('the sprint has no path from here to the hub');
        SOUND_RULES.teleport(world);
      },
    },
  },
  'off-duty-crash': {
    description: 'Talking to the night guard in Shift Change while the day guard has the post crashes it.',
    rules: {
      talk: (npc, world) => {
        if (npc.spawn?.name === 'night guard' && samePoint(npc.state.at, npc.initial.at))
          throw new Error('a guard who is off duty has no lines');
        SOUND_RULES.talk(npc, world);
      },
    },
  },
  'tenth-slot': {
    description: "The Sound Lab's tuning fork fits in full pockets.",
    rules: { slotsFor: (item) => SOUND_RULES.slotsFor(item) + Number(item.spawn?.name === 'tuning fork') },
  },
  'hollow-pillar': {
    description: "A sprinter can run into the Decay Observatory's pillar.",
    rules: {
      mayEnter: (at, world) =>
        SOUND_RULES.mayEnter(at, world) || (world.stance === 'Sprint' && isInside(PILLAR, ...at)),
    },
  },
  'crouch-through-pause': {
    description: 'In Shift Change, the pause guard lets a crouching player move.',
    rules: {
      worksWhilePaused: (action, world) =>
        SOUND_RULES.worksWhilePaused(action, world) ||
        (action.type === 'Move' &&
          world.stance === 'Crouch' &&
          isInside(GAUNTLET_UPPER_ROOMS.guardroom, ...world.player.state.at)),
    },
  },
};
