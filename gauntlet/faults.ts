import { randomInt } from 'node:crypto';
import { scramble } from '../base/random.ts';
import { GAUNTLET_UPPER_ROOMS, isInside, type RoomBounds } from '../wire/game-types.ts';
import { ENTROPY_VARIABLE } from '../wire/step-channel.ts';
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
  'examine-crash': {
    description: 'Examining the whisperer after the suspect has turned hostile crashes it.',
    rules: {
      examine: (entity, world) => {
        const suspect = world.entities.all().find(({ spawn }) => spawn?.name === 'suspect');
        if (entity.spawn?.name === 'whisperer' && suspect?.state.relationship === 'Hostile')
          throw new Error('no description for this stage of the case');
        SOUND_RULES.examine(entity, world);
      },
    },
  },
  'shared-slot': {
    description: 'An item taken on the ground floor can get the slot of one that was brought down from upstairs.',
    rules: {
      slotHolders: (item, world) =>
        SOUND_RULES.slotHolders(item, world).filter(({ room }) => (room?.floor ?? 0) <= (item.room?.floor ?? 0)),
    },
  },
  'double-guard': {
    description: 'Resetting Shift Change while the guards have swapped posts leaves a copy of the night guard.',
    rules: {
      reset: (room, world) => {
        const guard = world.entities
          .all()
          .find((entity) => entity.room === room && entity.spawn?.name === 'night guard');
        if (guard && !samePoint(guard.state.at, guard.initial.at)) world.leftovers.push({ ...guard });
        SOUND_RULES.reset(room, world);
      },
    },
  },
  'halved-delay': {
    description:
      "In the Decay Observatory, turning careful halves a recognition's delay, but not the ticks left of it.",
    rules: {
      changeStance: (stance, world) => {
        if (stance === 'Careful' && isInside(GAUNTLET_UPPER_ROOMS.observatory, ...world.player.state.at))
          for (const { recognition } of world.memories.values()) recognition.total = Math.ceil(recognition.total / 2);
        SOUND_RULES.changeStance(stance, world);
      },
    },
  },
};
