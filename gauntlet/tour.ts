import { GAUNTLET_ROOMS, type RoomBounds } from '../wire/game-types.ts';
import { type Value, WireMap } from '../wire/value.ts';
import { encode } from '../wire/write.ts';
import { readActions } from './actions.ts';
import type { Point } from './rooms.ts';
import { Simulation } from './simulation.ts';
import { GAUNTLET, HEADING_NAMES, HEADINGS, type Heading, plus, tileKey, tilesBetween } from './terrain.ts';
import type { World } from './world.ts';

type RoomKey = keyof typeof GAUNTLET_ROOMS;

/** Walk to a tile of a room, and then send these actions, one a step. `null` is an idle step. */
type Stop = [room: RoomKey, at: Point, actions: (Value | null)[]];

const wait = (steps: number): null[] => Array.from({ length: steps }, () => null);
const use = (verb: string | null): Value => WireMap.of({ Interact: [null, verb] });

const STOPS: Stop[] = [
  ['hub', [32, 5], wait(34)],
  ['plaza', [7, 12], wait(10)],
  ['corridor', [12, 7], ['ToggleStanceDown', ...wait(6), 'ToggleStanceUp']],
  ['corridor', [3, 11], wait(4)],
  ['warehouse', [8, 10], ['MoveNorth', ...Array.from({ length: 10 }, () => use('Take')), null]],
  ['warehouse', [5, 14], wait(2)],
  [
    'theater',
    [7, 3],
    [WireMap.of({ UsePerceptionMode: 'Focus' }), ...wait(12), WireMap.of({ UsePerceptionMode: 'Off' })],
  ],
  ['theater', [14, 8], []],
  ['dialogue', [4, 7], [null, use('Talk'), null, use('ExamineNpc'), null]],
  ['chamber', [8, 4], ['Pause', 'MoveSouth', use(null), ...wait(4), 'Unpause']],
  ['chamber', [8, 5], [WireMap.of({ SetTickRate: 'Half' }), ...wait(6), WireMap.of({ SetTickRate: 'Full' })]],
  ['gallery', [8, 10], ['MoveNorth', use('Read'), null, use('Observe'), null]],
  [
    'track',
    [13, 2],
    ['ToggleStanceUp', ...Array.from({ length: 6 }, () => 'MoveSouth'), 'TeleportToHub', 'ToggleStanceDown'],
  ],
];

/** Crowds can block the way for a while, but not for this long. */
const STEPS_TO_A_STOP_MAX = 200;

/**
 * The inputs of a tour through the rooms, round and round: one batch for each step after the first. It plays
 * a simulation of its own to find its way, so the batches are always the same.
 */
export function* tour(steps: number, only?: RoomBounds): Generator<Value[]> {
  const simulation = new Simulation();
  const actions = play(
    simulation.world,
    STOPS.filter(([room]) => !only || only === GAUNTLET_ROOMS[room]),
  );
  simulation.update([]);
  for (let step = 1; step < steps; step++) {
    const action = actions.next().value;
    const batch = action === null ? [] : [WireMap.of({ tick: simulation.world.tick, action })];
    simulation.update(readActions(encode(batch)));
    yield batch;
  }
}

function* play(world: World, stops: Stop[]): Generator<Value | null, never> {
  const legs = stops.map(([room, at, actions]) => {
    const goal = plus(GAUNTLET_ROOMS[room].from, at);
    return { goal, distances: distancesTo(goal), actions };
  });
  for (;;) {
    for (const { goal, distances, actions } of legs) {
      for (let steps = 0; steps < STEPS_TO_A_STOP_MAX && tilesBetween(world.player.state.at, goal) > 0; steps++) {
        const tileTo = (heading: Heading): Point => plus(world.player.state.at, HEADINGS[heading]);
        const distanceOf = (heading: Heading): number =>
          distances.get(tileKey(tileTo(heading))) ?? Number.POSITIVE_INFINITY;
        const open = HEADING_NAMES.filter((heading) => world.isFree(tileTo(heading)));
        const [best] = open.sort((left, right) => distanceOf(left) - distanceOf(right));
        yield best ? `Move${best}` : null;
      }
      yield* actions;
    }
    yield null;
  }
}

function distancesTo(goal: Point): Map<number, number> {
  const distances = new Map([[tileKey(goal), 0]]);
  const frontier: [Point, number][] = [[goal, 0]];
  for (const [at, distance] of frontier) {
    for (const next of HEADING_NAMES.map((heading) => plus(at, HEADINGS[heading]))) {
      // A plate on the way would reset a room by accident.
      if (distances.has(tileKey(next)) || !['Floor', 'Fog'].includes(GAUNTLET.tileAt(next))) continue;
      distances.set(tileKey(next), distance + 1);
      frontier.push([next, distance + 1]);
    }
  }
  return distances;
}
