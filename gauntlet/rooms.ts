import { GAUNTLET_ROOMS, type RoomBounds } from '../wire/game-types.ts';

export type Point = [x: number, y: number];
export type Relationship = 'Unknown' | 'Known' | 'Friendly' | 'PersonOfInterest' | 'Hostile';

/** One entity of a room. Positions count from the room's corner. */
export interface Spawn {
  role: 'npc' | 'item' | 'terminal' | 'crate';
  name: string;
  at: Point;
  relationship?: Relationship;
  /** What the player thinks on talking to it, or reading it. */
  line?: string;
  /** It walks to this point and back. */
  patrol?: Point;
  /** It starts near `at` and roams its room, both as the seed says. */
  wanders?: boolean;
}

export interface Room {
  bounds: RoomBounds;
  /** `#` wall, `.` floor, `~` fog (walkable, but opaque), `_` reset plate, `G` the Zone Gate. */
  map: string[];
  /** What the player thinks on first coming in. */
  thoughts: string[];
  spawns: Spawn[];
  /** 0 unless it is given. */
  floor?: number;
}

export const npc = (name: string, at: Point, more: Partial<Spawn> = {}): Spawn => ({ role: 'npc', name, at, ...more });

const HUB_WALL = '#######..#######'.repeat(4);
const HUB_FLOOR = `#${'.'.repeat(62)}#`;

export const START: Point = [32, 21];

/** In spawn order, from which every entity's id follows. */
export const ROOMS: Room[] = [
  {
    bounds: GAUNTLET_ROOMS.hub,
    map: [HUB_WALL, HUB_FLOOR, HUB_FLOOR, HUB_FLOOR, HUB_FLOOR, HUB_FLOOR, HUB_FLOOR, HUB_WALL],
    thoughts: [],
    spawns: [
      // These two reach the same tile on the same tick.
      npc('west sentry', [29, 2], { patrol: [32, 2], relationship: 'Known' }),
      npc('east sentry', [35, 2], { patrol: [32, 2], relationship: 'Known' }),
      npc('courier', [27, 3], { wanders: true }),
      { role: 'terminal', name: 'directory', at: [33, 1], line: 'Eight rooms, and every one a test.' },
    ],
  },
  {
    bounds: GAUNTLET_ROOMS.warehouse,
    map: [
      '################',
      '#..............#',
      '#.####....####.#',
      '#..............#',
      '#.####....####.#',
      '#..............#',
      '#..............#',
      '#..............#',
      '#..............#',
      '#..............#',
      '#..............#',
      '#..............#',
      '#..............#',
      '#..............#',
      '#...._.........#',
      '#######..#######',
    ],
    thoughts: ['Ten things on the floor, and nine pockets.'],
    spawns: [
      ...['keycard', 'wrench', 'ration', 'manifest', 'fuse', 'torch', 'flask', 'badge', 'cable', 'ledger'].map(
        (name, index): Spawn => ({ role: 'item', name, at: [6 + (index % 5), 8 + Math.floor(index / 5)] }),
      ),
      { role: 'crate', name: 'crate', at: [12, 11] },
    ],
  },
  {
    bounds: GAUNTLET_ROOMS.corridor,
    map: [
      '################',
      '#..............#',
      '#..............#',
      '#...#..#..#....#',
      '#..............#',
      '#..............#',
      '#.########.....#',
      '#...............',
      '#..............#',
      '#.....########.#',
      '#..............#',
      '#..............#',
      '#...#......#...#',
      '#..............#',
      '#...._.........#',
      '#######..#######',
    ],
    thoughts: ['Plenty of corners to lose someone behind.'],
    spawns: [
      npc('watchman', [2, 8], { patrol: [9, 8], relationship: 'Hostile' }),
      npc('lurker', [7, 2], { relationship: 'PersonOfInterest' }),
    ],
  },
  {
    bounds: GAUNTLET_ROOMS.gallery,
    map: [
      '################',
      '#..............#',
      '#..............#',
      '#..#........#..#',
      '#..............#',
      '#..............#',
      '#..............#',
      '#..#........#..#',
      '#..............#',
      '#..............#',
      '#..............#',
      '#..#........#..#',
      '#..............#',
      '#..............#',
      '#...._.........#',
      '#######..#######',
    ],
    thoughts: ['Everything in here wants handling.'],
    spawns: [
      npc('curator', [6, 9], { relationship: 'Friendly', line: 'She has told this story before.' }),
      { role: 'terminal', name: 'plaque', at: [8, 8], line: 'The date on the plaque has been filed off.' },
      { role: 'item', name: 'token', at: [9, 10] },
      { role: 'crate', name: 'plinth', at: [10, 9] },
    ],
  },
  {
    bounds: GAUNTLET_ROOMS.plaza,
    map: [
      '################',
      '#..............#',
      '#..............#',
      '#..............#',
      '#..............#',
      '#......##......#',
      '#......##......#',
      '...............#',
      '#..............#',
      '#..............#',
      '#..............#',
      '#..............#',
      '#..............#',
      '#..............#',
      '#...._.........#',
      '#######..#######',
    ],
    thoughts: ['Too many faces at once.'],
    spawns: Array.from({ length: 15 }, (_, index) =>
      npc(`passer-by ${index + 1}`, [3 + (index % 5) * 2, 3 + Math.floor(index / 5) * 4], { wanders: true }),
    ),
  },
  {
    bounds: GAUNTLET_ROOMS.theater,
    map: [
      '#######..#######',
      '#...._.........#',
      '#..............#',
      '#..............#',
      '#..~~~....~~~..#',
      '#..~~~....~~~..#',
      '#..............#',
      '#.....~~~~.....#',
      '#.....~~~~......',
      '#..............#',
      '#..~~......~~..#',
      '#..~~......~~..#',
      '#..............#',
      '#..............#',
      '#..............#',
      '################',
    ],
    thoughts: ['Shapes first, names later.'],
    spawns: [
      npc('actor', [2, 6], { patrol: [12, 6], relationship: 'PersonOfInterest' }),
      npc('stagehand', [8, 12], { wanders: true }),
    ],
  },
  {
    bounds: GAUNTLET_ROOMS.dialogue,
    map: [
      '#######..#######',
      '#...._.........#',
      '#..............#',
      '#..............#',
      '#..............#',
      '#..............#',
      '#..............#',
      '#..............#',
      '...............#',
      '#..............#',
      '#....######....#',
      '#..............#',
      '#..............#',
      '#..............#',
      '#..............#',
      '################',
    ],
    thoughts: ['They stopped talking when I came in.', 'One of them is about to lie to me.'],
    spawns: [
      npc('clerk', [6, 7], { line: 'He answered a question I had not asked.' }),
      npc('foreman', [9, 7], { relationship: 'Hostile', line: 'Not a word from that one.' }),
    ],
  },
  {
    bounds: GAUNTLET_ROOMS.chamber,
    map: [
      '#######..#######',
      '#...._.........#',
      '#..............#',
      '#..............#',
      '#..............#',
      '#..............#',
      '#..............#',
      '#..............#',
      '#..............#',
      '#..............#',
      '##............##',
      '###..........###',
      '####........####',
      '#####......#####',
      '######....######',
      '################',
    ],
    thoughts: ['If I stop the clock, nothing here should stir.'],
    spawns: [npc('pacer', [3, 8], { patrol: [12, 8] }), { role: 'item', name: 'stopwatch', at: [9, 5] }],
  },
  {
    bounds: GAUNTLET_ROOMS.track,
    map: [
      '#######..#######',
      '#...._.........#',
      '#..............#',
      '#..............#',
      '#...########...#',
      '#...########...#',
      '#...########...#',
      '#...########...#',
      '#...########...#',
      '#...########...#',
      '#...########...#',
      '#...########...#',
      '#..............#',
      '#..............#',
      '#G.............#',
      '################',
    ],
    thoughts: ['No time to look at anything. Run.'],
    spawns: [npc('marshal', [14, 8], { relationship: 'Friendly', line: 'She only points at the track.' })],
  },
];
