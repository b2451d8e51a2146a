import { GAUNTLET_UPPER_ROOMS } from '../wire/game-types.ts';
import { npc, type Point, type Room } from './rooms.ts';

const LANDING_FLOOR = `#${'.'.repeat(78)}#`;

/** Where the Zone Gate lets the player out, by the floor that it leads to. */
export const ARRIVALS: Point[] = [
  [50, 38],
  [2, 50],
];

const ROOMS: Room[] = [
  {
    bounds: GAUNTLET_UPPER_ROOMS.landing,
    map: [
      '#'.repeat(80),
      LANDING_FLOOR,
      LANDING_FLOOR.replace('.', 'G'),
      LANDING_FLOOR,
      LANDING_FLOOR,
      '#######..#######'.repeat(5),
    ],
    thoughts: ['Another floor, and nobody I know.'],
    spawns: [],
  },
  {
    bounds: GAUNTLET_UPPER_ROOMS.alcove,
    map: [
      '#######..#######',
      '#...._.........#',
      '#..............#',
      '#..............#',
      '#...............',
      '#..............#',
      '#..####........#',
      '#.....#........#',
      '#.....#........#',
      '################',
    ],
    thoughts: ['Voices, behind the screen.'],
    spawns: [npc('whisperer', [4, 7]), npc('listener', [5, 8])],
  },
  {
    bounds: GAUNTLET_UPPER_ROOMS.stage,
    map: [
      '#######..#######',
      '#...._.........#',
      '#..............#',
      '#..............#',
      '...............#',
      '#..............#',
      '#..............#',
      '##............##',
      '####........####',
      '################',
    ],
    thoughts: ['He is waiting for me to start.'],
    spawns: [npc('suspect', [8, 6], { relationship: 'Known', line: 'He wants to know what I have heard.' })],
  },
  {
    bounds: GAUNTLET_UPPER_ROOMS.lab,
    map: [
      '#######..#######',
      '#...._.........#',
      '#..............#',
      '#....#....#....#',
      '#....#....#....#',
      '#....#....#....#',
      '#....#....#....#',
      '#....#....#....#',
      '#....#....#....#',
      '################',
    ],
    thoughts: ['These walls stop the eye, and not the ear.'],
    spawns: [
      { role: 'crate', name: 'bell', at: [13, 8] },
      { role: 'item', name: 'tuning fork', at: [13, 6] },
    ],
  },
  {
    bounds: GAUNTLET_UPPER_ROOMS.observatory,
    map: [
      '#######..#######',
      '#...._.........#',
      '#..............#',
      '#..............#',
      '#......##......#',
      '#......##......#',
      '#..............#',
      '#..............#',
      '#..............#',
      '################',
    ],
    thoughts: ['A face goes quickly, once I look away.'],
    spawns: [npc('astronomer', [8, 8], { line: 'I will not remember this.' })],
  },
  {
    bounds: GAUNTLET_UPPER_ROOMS.guardroom,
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
      '################',
    ],
    thoughts: ['Two guards, and one post that matters.'],
    spawns: [npc('day guard', [10, 8]), npc('night guard', [14, 8])],
  },
];

export const UPPER_ROOMS: Room[] = ROOMS.map((room) => ({ ...room, floor: 1 }));
