import type { Point } from './rooms.ts';
import { HEADINGS, type Heading, type Terrain, tileKey } from './terrain.ts';

export type Sector = 'Forward' | 'Peripheral';

export interface SeenTile {
  at: Point;
  sector: Sector;
}

/** The tiles in sight, by `tileKey`. What is behind the observer is not among them, unless it is within reach. */
export function fieldOfView(terrain: Terrain, origin: Point, facing: Heading, radius: number): Map<number, SeenTile> {
  const seen = new Map<number, SeenTile>([[tileKey(origin), { at: origin, sector: 'Forward' }]]);
  const [aheadX, aheadY] = HEADINGS[facing];
  const reveal = (dx: number, dy: number): void => {
    const [ahead, aside] = [dx * aheadX + dy * aheadY, Math.abs(dx * aheadY - dy * aheadX)];
    const distanceSquared = dx * dx + dy * dy;
    // In whole numbers, so that every machine agrees: 45 degrees to either side, and then to about 115.
    if (distanceSquared > radius * radius || (2 * ahead < -aside && distanceSquared > 2)) return;
    const at: Point = [origin[0] + dx, origin[1] + dy];
    seen.set(tileKey(at), { at, sector: ahead >= aside ? 'Forward' : 'Peripheral' });
  };
  for (const heading of ['North', 'South', 'East', 'West'] as const)
    castShadows(terrain, origin, HEADINGS[heading], radius, reveal);
  return seen;
}

/** A fraction, as numerator and denominator. */
type Slope = [number, number];

/** Recursive shadowcasting over one quadrant: each row is lit between two slopes, which opaque tiles narrow. */
function castShadows(
  terrain: Terrain,
  origin: Point,
  [outX, outY]: Point,
  radius: number,
  reveal: (dx: number, dy: number) => void,
): void {
  const scan = (depth: number, firstSlope: Slope, lastSlope: Slope): void => {
    if (depth > radius) return;
    let slope = firstSlope;
    let wasOpaque: boolean | undefined;
    const first = Math.floor((2 * depth * slope[0] + slope[1]) / (2 * slope[1]));
    const last = Math.ceil((2 * depth * lastSlope[0] - lastSlope[1]) / (2 * lastSlope[1]));
    for (let column = first; column <= last; column++) {
      const [dx, dy] = [outX * depth + outY * column, outY * depth + outX * column];
      const tile = terrain.tileAt([origin[0] + dx, origin[1] + dy]);
      const isOpaque = tile === 'Wall' || tile === 'Fog';
      const isCentreLit = column * slope[1] >= depth * slope[0] && column * lastSlope[1] <= depth * lastSlope[0];
      if (isOpaque || isCentreLit) reveal(dx, dy);
      const edge: Slope = [2 * column - 1, 2 * depth];
      if (wasOpaque === true && !isOpaque) slope = edge;
      if (wasOpaque === false && isOpaque) scan(depth + 1, slope, edge);
      wasOpaque = isOpaque;
    }
    if (wasOpaque === false) scan(depth + 1, slope, lastSlope);
  };
  scan(1, [-1, 1], [1, 1]);
}
