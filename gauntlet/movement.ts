import type { Point } from './rooms.ts';
import { BEAT_TICKS, type Rules } from './rules.ts';
import { HEADING_NAMES, HEADINGS, type Heading, plus, samePoint } from './terrain.ts';
import { ARRIVALS } from './upper-rooms.ts';
import type { Entity, World } from './world.ts';

const DUST_TICKS = 3;
const RESET_DEBOUNCE_TICKS = 10;

/** Moves the player, and on a beat the NPCs. A mover whose tile is taken stays where it is. */
export function moveEveryone(world: World, heading: Heading | undefined, isNewTick: boolean, rules: Rules): void {
  const isBeat = isNewTick && world.tick % BEAT_TICKS === 0;
  const npcs = isBeat ? world.entities.all().filter(({ role }) => role === 'npc') : [];
  // Next tiles are chosen in a fixed order, so that the order of movers cannot change the random numbers.
  const nextTiles = new Map(npcs.map((npc) => [npc, nextTileOf(npc, world, rules)]));
  for (const mover of rules.orderMovers([world.player, ...npcs])) {
    const next = nextTiles.get(mover);
    if (mover === world.player && heading) movePlayer(world, heading, rules);
    else if (next && world.isFree(next)) {
      mover.state.glide = { from: mover.state.at, since: world.tick };
      mover.state.at = next;
    }
  }
}

function nextTileOf({ spawn, room, state, initial }: Entity, world: World, rules: Rules): Point | undefined {
  if (spawn?.wanders) {
    // Half of the draws stand still. Doorways are in the walls' line, and wanderers keep out of them.
    const heading = HEADING_NAMES[world.random.below(2 * HEADING_NAMES.length)];
    const next = heading && plus(state.at, HEADINGS[heading]);
    const isWellInside = (at: Point): boolean =>
      world.terrain.roomAt(plus(at, [1, 1])) === room && world.terrain.roomAt(plus(at, [-1, -1])) === room;
    return next && isWellInside(next) ? next : undefined;
  }
  if (!spawn?.patrol || !room) return undefined;
  const goal = (): Point => (state.isReturning ? initial.at : plus(room.bounds.from, spawn.patrol as Point));
  if (samePoint(state.at, goal())) [state.isReturning, state.restBeats] = [!state.isReturning, rules.restBeats()];
  if (state.restBeats) {
    state.restBeats--;
    return undefined;
  }
  return plus(state.at, [Math.sign(goal()[0] - state.at[0]), Math.sign(goal()[1] - state.at[1])]);
}

function movePlayer(world: World, heading: Heading, rules: Rules): void {
  const { state } = world.player;
  const isSprinting = world.stance === 'Sprint';
  world.facing = heading;
  for (let stride = isSprinting ? 2 : 1; stride > 0; stride--) {
    const next = plus(state.at, HEADINGS[heading]);
    if (!rules.mayEnter(next, world)) return;
    if (isSprinting) spawnDust(world, state.at);
    state.at = next;
    if (world.isTestMode && world.terrain.tileAt(state.at) === 'ResetPlate') stepOnPlate(world);
    if (world.terrain.tileAt(state.at) === 'ZoneGate') {
      rules.passGate(ARRIVALS[1 - world.terrain.floorAt(state.at)] as Point, world);
      return;
    }
  }
}

function spawnDust(world: World, at: Point): void {
  const initial = { at, relationship: 'Unknown' } as const;
  world.entities.register((id) => ({
    id,
    role: 'dust',
    state: { ...initial },
    initial,
    vanishesAt: world.tick + DUST_TICKS,
  }));
}

function stepOnPlate(world: World): void {
  const room = world.terrain.roomAt(world.player.state.at);
  const lastReset = room && world.resetAt.get(room);
  if (room && (lastReset === undefined || world.tick - lastReset >= RESET_DEBOUNCE_TICKS)) world.reset(room);
}
