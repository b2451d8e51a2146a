import { isInside } from '../wire/game-types.ts';
import { type Point, ROOMS, type Room } from './rooms.ts';

export type TileKind = 'Floor' | 'Wall' | 'Fog' | 'ResetPlate';

export const HEADINGS = {
  North: [0, -1],
  South: [0, 1],
  East: [1, 0],
  West: [-1, 0],
  Northeast: [1, -1],
  Northwest: [-1, -1],
  Southeast: [1, 1],
  Southwest: [-1, 1],
} satisfies Record<string, Point>;

export type Heading = keyof typeof HEADINGS;

export const HEADING_NAMES = Object.keys(HEADINGS) as Heading[];

const KINDS: Record<string, TileKind> = { '.': 'Floor', '~': 'Fog', _: 'ResetPlate' };

const GRID: TileKind[][] = [];
for (const { bounds, map } of ROOMS) {
  for (const [row, line] of map.entries()) {
    const tiles = GRID[bounds.from[1] + row] ?? [];
    for (const [column, mark] of [...line].entries()) tiles[bounds.from[0] + column] = KINDS[mark] ?? 'Wall';
    GRID[bounds.from[1] + row] = tiles;
  }
}

export function tileAt([x, y]: Point): TileKind {
  return GRID[y]?.[x] ?? 'Wall';
}

export function roomAt([x, y]: Point): Room | undefined {
  return ROOMS.find(({ bounds }) => isInside(bounds, x, y));
}

export function plus([x, y]: Point, [dx, dy]: Point): Point {
  return [x + dx, y + dy];
}

export function samePoint(left: Point, right: Point): boolean {
  return left[0] === right[0] && left[1] === right[1];
}

/** Manhattan distance, as the game shows it. */
export function tilesBetween(left: Point, right: Point): number {
  return Math.abs(left[0] - right[0]) + Math.abs(left[1] - right[1]);
}

/** One number for a tile. Sorting by it sorts by x, then y. */
export function tileKey([x, y]: Point): number {
  return x * 256 + y;
}
