import { scramble } from '../base/random.ts';
import { GAUNTLET_UPPER_ROOMS, isInside, type RoomBounds } from '../wire/game-types.ts';
import { ENTROPY_VARIABLE } from '../wire/step-channel.ts';
import { BEAT_TICKS, type Rules, SOUND_RULES } from './rules.ts';
import { tileKey } from './terrain.ts';

export interface Fault {
  description: string;
  rules: Partial<Rules>;
}

/** Like Rust's RandomState, it is new in every process, unless a replay gives the entropy. */
const HASH_KEY =
  Number.parseInt(process.env[ENTROPY_VARIABLE]?.slice(0, 7) ?? '', 16) || Math.floor(Math.random() * 2 ** 31);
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
      worksWhilePaused: (action) => action.type === 'Move' || SOUND_RULES.worksWhilePaused(action),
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
  'hollow-pillar': {
    description: "A sprinter can run into the Decay Observatory's pillar.",
    rules: {
      mayEnter: (at, world) =>
        SOUND_RULES.mayEnter(at, world) || (world.stance === 'Sprint' && isInside(PILLAR, ...at)),
    },
  },
  'token-crash': {
    description: "Hearing the Sound Lab's bell while carrying the Interaction Gallery's token crashes it.",
    rules: {
      hearBell: (thought, world) => {
        if (world.inventory().some(({ spawn }) => spawn?.name === 'token'))
          throw new Error('the token rings along, and has no position while it is carried');
        SOUND_RULES.hearBell(thought, world);
      },
    },
  },
  'lost-astronomer': {
    description: 'Once the astronomer has been met and then forgotten, he is left out of the entities.',
    rules: {
      forget: (npc) => {
        if (npc.state.relationship === 'Known') npc.state.isUnlisted = true;
        SOUND_RULES.forget(npc);
      },
    },
  },
  'shift-nan': {
    description: 'A guard who is still being recognised when the shift changes glides to his post from nowhere.',
    rules: {
      takePost: (guard, post, world) => {
        if (world.memories.get(guard.id)?.recognition.remaining)
          guard.state.glide = { from: [Number.NaN, Number.NaN], since: world.tick };
        SOUND_RULES.takePost(guard, post, world);
      },
    },
  },
  'gate-rewind': {
    description: 'Going down through the Zone Gate after a visit to the Sound Lab restarts the clock.',
    rules: {
      passGate: (arrival, world) => {
        const hasSeenLab = [...world.visited].some(({ bounds }) => bounds === GAUNTLET_UPPER_ROOMS.lab);
        if (hasSeenLab && world.terrain.floorAt(arrival) === 0) world.tick = 0;
        SOUND_RULES.passGate(arrival, world);
      },
    },
  },
};
