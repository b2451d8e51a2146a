import { isInside } from '../wire/game-types.ts';
import { type Point, ROOMS, type Room, START } from './rooms.ts';
import { UPPER_ROOMS } from './upper-rooms.ts';

export type TileKind = 'Floor' | 'Wall' | 'Fog' | 'ResetPlate' | 'ZoneGate';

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

const KINDS: Record<string, TileKind> = { '.': 'Floor', '~': 'Fog', _: 'ResetPlate', G: 'ZoneGate' };

/** A map, with every floor of it on one grid. */
export class Terrain {
  readonly rooms: Room[];
  readonly start: Point;
  readonly #grid: TileKind[][] = [];
  readonly #floors: number[] = [];

  constructor(rooms: Room[], start: Point) {
    this.rooms = rooms;
    this.start = start;
    for (const { bounds, map, floor = 0 } of rooms) {
      for (const [row, line] of map.entries()) {
        const tiles = this.#grid[bounds.from[1] + row] ?? [];
        for (const [column, mark] of [...line].entries()) tiles[bounds.from[0] + column] = KINDS[mark] ?? 'Wall';
        this.#grid[bounds.from[1] + row] = tiles;
        this.#floors[bounds.from[1] + row] = floor;
      }
    }
  }

  tileAt([x, y]: Point): TileKind {
    return this.#grid[y]?.[x] ?? 'Wall';
  }

  roomAt([x, y]: Point): Room | undefined {
    return this.rooms.find(({ bounds }) => isInside(bounds, x, y));
  }

  floorAt([, y]: Point): number {
    return this.#floors[y] ?? 0;
  }
}

export const GAUNTLET = new Terrain([...ROOMS, ...UPPER_ROOMS], START);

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
