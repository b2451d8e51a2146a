import { encode } from '@msgpack/msgpack';
import { expect, it } from 'vitest';
import { buildProfile } from '../../wire/profile.ts';
import { decode } from '../../wire/read.ts';
import { formatSnapshotText } from '../../wire/snapshot-text.ts';

const render = (snapshot) => formatSnapshotText(decode(Buffer.from(encode(snapshot))), buildProfile());
const entity = (entity_id, kind, x, y, visibility, relationship, observation) => ({
  entity_id,
  kind,
  x,
  y,
  visibility,
  relationship,
  observation,
});

const BARE = {
  tick: 9,
  game_time: { day: 1, time_of_day: 1507, day_phase: 'Night', tick_rate: 'Half' },
  player_facing: 'West',
  player_stance: 'Crouch',
  entities: [],
  visible_tiles: [],
  nearby_interactions: [],
  player_inventory: [],
  pending_recognitions: [],
  current_monologue: null,
};

it('renders every section, nearest entity first and ties by id', () => {
  const text = render({
    ...BARE,
    entities: [
      entity(30, 'Npc', 22.9, 9.5, 'Peripheral', 'PersonOfInterest', 'Remembered'),
      entity(1, 'Player', 20.5, 8.5, 'Forward', 'Known', 'Visible'),
      entity(4, 'Terrain', 17.5, 8.5, 'Forward', 'Unknown', 'Fogged'),
      entity(123_456_789, 'Object', 20.5, 7.5, 'Forward', 'Hostile', 'Visible'),
    ],
    visible_tiles: [{}, {}],
    pending_recognitions: [{ entity_id: 7, x: -0.5, y: 3.5, remaining_ticks: 2, total_delay_ticks: 12 }],
    nearby_interactions: [
      {
        entity_id: 30,
        entity_type: 'Npc',
        distance: 3,
        verbs: [
          { label: 'Talk', priority: 1 },
          { label: 'Bribe', priority: 4 },
        ],
      },
    ],
    player_inventory: [
      { name: 'fuse', slot: 0 },
      { name: 'torch', slot: 5 },
    ],
    current_monologue: { text: 'Too "quiet".' },
  });
  expect(text).toBe(`=== Tick 9 | Player (20,8) facing West | Stance: Crouch | TickRate: Half ===
Game time: Day 1, 01:07 (Night)
Room: Occlusion Corridor
Entities (3):
  obj:123456789 (20,7) Forward  rel:Hostile          vis:Visible      d=1
  terrain:4        (17,8) Forward  rel:Unknown          vis:Fogged       d=3
  npc:30       (22,9) Periph   rel:POI              vis:Remembered   d=3
Pending recognitions: 1 [npc:7 at (0,3) 10/12 ticks]
Tiles: 2 visible
Interactions (1):
  npc:30 [Talk(1), Bribe(4)] distance=3
Inventory: 2/9 [fuse(slot-0), torch(slot-5)]
Monologue: "Too "quiet"."
===
`);
});

it('leaves out empty sections, and puts a missing player at (-1,-1)', () => {
  expect(render(BARE).split('\n').slice(0, -1)).toEqual([
    '=== Tick 9 | Player (-1,-1) facing West | Stance: Crouch | TickRate: Half ===',
    'Game time: Day 1, 01:07 (Night)',
    'Room: (unknown)',
    'Tiles: 0 visible',
    '===',
  ]);
});

it('lets no text from the wire steer the terminal', () => {
  expect(render({ ...BARE, current_monologue: { text: '\x1b[2J\n===' } })).toContain(
    'Monologue: "\\u001b[2J\\u000a==="\n',
  );
});
