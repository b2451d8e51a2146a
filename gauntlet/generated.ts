import { Random } from '../base/random.ts';
import { npc, type Point, type Spawn } from './rooms.ts';
import { HEADINGS, plus, Terrain } from './terrain.ts';

const SIDE = 48;
const FLOOR_TILES = 700;
const SPAWNS = { item: 10, npc: 6 };
const STRAIGHT = [HEADINGS.North, HEADINGS.South, HEADINGS.East, HEADINGS.West];

/** A cave that one walk has dug, so all of it can be reached. */
export function generateTerrain(seed: bigint): Terrain {
  const random = new Random(~seed);
  const start: Point = [SIDE / 2, SIDE / 2];
  const dug = new Map<string, Point>([[String(start), start]]);
  for (let at = start; dug.size < FLOOR_TILES; ) {
    const next = plus(at, random.pick(STRAIGHT) as Point);
    if (next.every((part) => part > 0 && part < SIDE - 1)) at = next;
    dug.set(String(at), at);
  }
  const free = [...dug.values()].slice(1);
  const place = (): Point => free.splice(random.below(free.length), 1)[0] as Point;
  const spawns = [
    ...Array.from(
      { length: SPAWNS.item },
      (_, index): Spawn => ({ role: 'item', name: `relic ${index + 1}`, at: place() }),
    ),
    ...Array.from({ length: SPAWNS.npc }, (_, index) => npc(`caver ${index + 1}`, place(), { wanders: true })),
  ];
  const range = Array.from({ length: SIDE }, (_, index) => index);
  const map = range.map((y) => range.map((x) => (dug.has(String([x, y])) ? '.' : '#')).join(''));
  return new Terrain(
    [{ bounds: { name: 'Cave', from: [0, 0], to: [SIDE - 1, SIDE - 1] }, map, thoughts: [], spawns }],
    start,
  );
}
