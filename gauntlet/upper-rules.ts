// The one rule of each room on the second floor.
import { GAUNTLET_UPPER_ROOMS } from '../wire/game-types.ts';
import type { Rules } from './rules.ts';
import { tilesBetween } from './terrain.ts';
import type { Entity, World } from './world.ts';

const EAVESDROP = { tiles: 3, ticks: 5 };
const BELL_TICKS = 20;
const BELL_RANGES: [tiles: number, thought: string][] = [
  [3, 'The bell, right beside me.'],
  [8, 'A bell, somewhere to the east.'],
  [Number.POSITIVE_INFINITY, 'Something rang, far off.'],
];
const DECAY_TICKS = 40;
const SHIFT_TICKS = 50;

/** Runs once a tick. */
export function applyUpperRules(world: World, rules: Rules): void {
  const room = world.terrain.roomAt(world.player.state.at);
  if (room?.floor !== 1) return;
  const named = (name: string): Entity => world.entities.all().find(({ spawn }) => spawn?.name === name) as Entity;
  eavesdrop(world, named('whisperer'));
  if (room.bounds === GAUNTLET_UPPER_ROOMS.lab && world.tick % BELL_TICKS === 0) {
    const distance = tilesBetween(named('bell').state.at, world.player.state.at);
    rules.hearBell(BELL_RANGES.find(([tiles]) => distance <= tiles)?.[1] ?? '', world);
  }
  const astronomer = named('astronomer');
  const seenAt = world.memories.get(astronomer.id)?.seenAt ?? Number.NEGATIVE_INFINITY;
  if (world.tick - seenAt > DECAY_TICKS) rules.forget(astronomer);
  if (world.tick % SHIFT_TICKS === 0) {
    const [day, night] = [named('day guard'), named('night guard')];
    const dayPost = day.state.at;
    rules.takePost(day, night.state.at, world);
    rules.takePost(night, dayPost, world);
  }
}

function eavesdrop(world: World, { state }: Entity): void {
  const isQuiet = world.stance === 'Crouch' || world.stance === 'Careful';
  const isListening = isQuiet && tilesBetween(state.at, world.player.state.at) <= EAVESDROP.tiles;
  if (world.hasOverheard) return;
  world.listenedTicks = isListening ? world.listenedTicks + 1 : 0;
  world.hasOverheard = world.listenedTicks >= EAVESDROP.ticks;
  if (world.hasOverheard) world.thoughts.push('So the man on the stage took the money.');
}

/** The suspect turns hostile only when the player has something to confront him with. */
export function confront({ spawn, state }: Entity, world: World): void {
  if (spawn?.name === 'suspect') state.relationship = world.hasOverheard ? 'Hostile' : 'PersonOfInterest';
}
