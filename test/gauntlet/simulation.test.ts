import { describe, expect, it } from 'vitest';
import { readActions } from '../../gauntlet/actions.ts';
import { generateTerrain } from '../../gauntlet/generated.ts';
import { Registry } from '../../gauntlet/registry.ts';
import { ROOMS } from '../../gauntlet/rooms.ts';
import { Simulation } from '../../gauntlet/simulation.ts';
import { GAUNTLET } from '../../gauntlet/terrain.ts';
import { tour } from '../../gauntlet/tour.ts';
import { UPPER_ROOMS } from '../../gauntlet/upper-rooms.ts';
import { formatJson } from '../../wire/json-write.ts';
import { encode } from '../../wire/write.ts';
import { batch } from '../support/player.ts';

/** A simulation after its first update, with the player put at `at`. */
function playing(at = undefined, isTestMode = true) {
  const simulation = new Simulation(42n, isTestMode);
  const step = (...actions) => {
    simulation.update(readActions(batch(0, ...actions)));
    return JSON.parse(formatJson(simulation.snapshot()));
  };
  const wait = (steps) => Array.from({ length: steps }, () => step()).at(-1);
  if (at) simulation.world.player.state.at = at;
  return { world: simulation.world, step, wait, first: step() };
}

const playerOf = ({ entities }) => [entities[0].x, entities[0].y];
const entity = ({ entities }, id) => entities.find(({ entity_id }) => entity_id === id);
const named = (world, name) => world.entities.all().find(({ spawn }) => spawn?.name === name);
const take = { Interact: [null, 'Take'] };

function* toured(steps) {
  const simulation = new Simulation();
  simulation.update([]);
  for (const inputs of tour(steps)) {
    simulation.update(readActions(encode(inputs)));
    yield { world: simulation.world, snapshot: simulation.snapshot() };
  }
}

describe('determinism', () => {
  it('sorts tiles by position and entities by id, all through the tour', () => {
    for (const { snapshot } of toured(300)) {
      const keys = snapshot.get('visible_tiles').map((tile) => tile.get('x') * 1000 + tile.get('y'));
      const ids = snapshot.get('entities').map((one) => one.get('entity_id'));
      for (const list of [keys, ids]) expect(list).toEqual([...new Set(list)].sort((left, right) => left - right));
    }
  });

  it('gives a contested tile to the lower id', () => {
    const snapshot = playing().wait(19);
    expect([entity(snapshot, 100).x, entity(snapshot, 101).x]).toEqual([32.5, 33.5]);
  });

  it('offers equidistant NPCs in order of id', () => {
    const { first } = playing([32, 18]);
    expect(playing([32, 19]).wait(10).nearby_interactions.slice(0, 2)).toMatchObject([
      { entity_id: 100, distance: 2 },
      { entity_id: 101, distance: 2 },
    ]);
    expect(first.nearby_interactions[0].verbs).toEqual([
      { label: 'Read', priority: 1 },
      { label: 'Observe', priority: 2 },
    ]);
  });
});

describe('the pause guard', () => {
  it('discards movement, and stops the clock and the NPCs', () => {
    const { step, wait } = playing();
    wait(6);
    const paused = step('Pause');
    step('MoveWest');
    expect(wait(10)).toEqual(paused);
    expect(paused.game_time.tick_rate).toBe('Paused');
  });

  it('takes Unpause, and then moves only for new input', () => {
    const { step, first } = playing();
    step('Pause');
    step('MoveWest');
    expect(step('Unpause')).toMatchObject({ tick: 1, game_time: { tick_rate: 'Full' }, player_facing: 'North' });
    expect(playerOf(step('MoveEast'))).toEqual([playerOf(first)[0] + 1, playerOf(first)[1]]);
  });

  it('takes a stance and a tick rate, but no interaction', () => {
    const { step } = playing([8, 10]);
    step('Pause');
    expect(step('ToggleStanceDown', take)).toMatchObject({ player_stance: 'Careful', player_inventory: [] });
    expect(step({ SetTickRate: 'Full' }, take).player_inventory).toHaveLength(1);
  });

  it('discards every move of a batch that pauses, and keeps one after its Unpause', () => {
    const { step, first } = playing();
    expect(playerOf(step('MoveWest', 'Pause', 'MoveWest', 'TeleportToHub'))).toEqual(playerOf(first));
    expect(step('MoveWest', 'Unpause', 'MoveEast').player_facing).toBe('East');
  });

  it('ticks on every other update at half rate', () => {
    const { step } = playing();
    expect([step({ SetTickRate: 'Half' }), step(), step(), step()].map(({ tick }) => tick)).toEqual([0, 1, 1, 2]);
  });
});

describe('ids', () => {
  it('follow the spawn order, whatever the seed', () => {
    const names = (seed) => new Simulation(seed).world.entities.all().map(({ id, spawn }) => [id, spawn.name]);
    const counted = (rooms, first) =>
      rooms.flatMap(({ spawns }) => spawns).map(({ name }, index) => [first + index, name]);
    expect(names(7n)).toEqual([...counted(UPPER_ROOMS, 10), ...counted(ROOMS, 100)]);
  });

  it('find nothing once unregistered, and are never given out again', () => {
    const registry = new Registry(1);
    const { id } = registry.register((given) => ({ id: given }));
    expect([registry.unregister(id), registry.get(id)]).toEqual([true, undefined]);
    expect(registry.register((given) => ({ id: given })).id).toBe(id + 1);
    expect([registry.unregister(99), registry.all()]).toEqual([false, [{ id: id + 1 }]]);
  });
});

it('rejects a whole batch for one malformed input', () => {
  expect(() =>
    readActions(
      encode([
        [1, 'MoveNorth'],
        [-128, 'MoveNorth'],
      ]),
    ),
  ).toThrow(/expected u64/);
});

describe('perception', () => {
  it('sees ahead and to the sides, but neither behind nor through walls', () => {
    const { visible_tiles: tiles } = playing([24, 12]).first;
    const sector = (x, y) => tiles.find((tile) => tile.x === x && tile.y === y)?.visibility;
    expect([sector(24, 9), sector(20, 11), sector(24, 14), sector(24, 8)]).toEqual([
      'Forward',
      'Peripheral',
      undefined,
      undefined,
    ]);
  });

  it('recognises an NPC after a delay, remembers it out of sight, and forgets it', () => {
    const { step, wait, first } = playing();
    expect([entity(first, 100), first.pending_recognitions[0]]).toMatchObject([
      { observation: 'Fogged', relationship: 'Unknown' },
      { entity_id: 100, remaining_ticks: 8 },
    ]);
    const seen = entity(wait(9), 100);
    expect(seen).toMatchObject({ observation: 'Visible', relationship: 'Known' });
    step('MoveSouth');
    expect(entity(wait(20), 100)).toMatchObject({ observation: 'Remembered', x: seen.x });
    expect(entity(wait(60), 100)).toBeUndefined();
  });
});

it('has nine inventory slots', () => {
  const { step } = playing([8, 9]);
  const snapshots = Array.from({ length: 10 }, () => step(take));
  expect(snapshots.at(-1).current_monologue).toEqual({ text: 'My pockets are full.' });
  expect(snapshots.at(-1).player_inventory.map(({ slot }) => slot)).toEqual([0, 1, 2, 3, 4, 5, 6, 7, 8]);
});

describe('a reset plate', () => {
  const statesIn = (world, room) =>
    structuredClone(
      world.entities
        .all()
        .filter((known) => known.room === room)
        .map(({ id, state }) => ({ id, state })),
    );
  const besidePlate = ({ bounds, map }) => [
    bounds.from[0] + 6,
    bounds.from[1] + map.findIndex((row) => row.includes('_')),
  ];

  it.each(ROOMS.slice(1).map((room) => [room.bounds.name, room]))('puts the %s back as it was at tick 0', (_, room) => {
    const { world, step, wait } = playing();
    const atStart = statesIn(world, room);
    for (const { state } of world.entities.all().filter((known) => known.room === room)) {
      world.player.state.at = [state.at[0], state.at[1] + 1];
      step({ Interact: [null, null] });
      state.relationship = 'Hostile';
    }
    wait(40 - world.tick);
    expect(statesIn(world, room)).not.toEqual(atStart);
    const hub = statesIn(world, ROOMS[0]);
    world.player.state.at = besidePlate(room);
    expect(step('MoveWest').player_inventory).toEqual([]);
    expect([statesIn(world, room), statesIn(world, ROOMS[0])]).toEqual([atStart, hub]);
  });

  it('makes the player forget, and does nothing for ten ticks after that', () => {
    const { world, step, wait } = playing([7, 31]);
    const clerk = named(world, 'clerk');
    const resets = (steps) => {
      wait(steps - 1);
      world.player.state.at = besidePlate(clerk.room);
      world.memories.set(clerk.id, { at: [0, 0], seenAt: world.tick, recognition: { remaining: 0, total: 8 } });
      world.facing = 'North';
      step('MoveWest');
      return world.memories.get(clerk.id)?.recognition.remaining !== 0;
    };
    expect([resets(1), resets(9), resets(1)]).toEqual([true, false, true]);
  });

  it('is plain floor outside test mode', () => {
    const { world, step } = playing([8, 10], false);
    step(take);
    world.player.state.at = [6, 14];
    const snapshot = step('MoveWest');
    expect([
      snapshot.player_inventory.length,
      snapshot.visible_tiles.some(({ tile_kind }) => tile_kind === 'ResetPlate'),
    ]).toEqual([1, false]);
  });
});

it('joins the Plaza to the Corridor, and the Fog Theater to the Dialogue Room', () => {
  const doors = [
    [
      [31, 7],
      [32, 7],
    ],
    [
      [15, 32],
      [16, 32],
    ],
  ];
  expect(
    doors.map((sides) => sides.map((at) => `${GAUNTLET.tileAt(at)} in ${GAUNTLET.roomAt(at).bounds.name}`)),
  ).toEqual([
    ['Floor in Occlusion Corridor', 'Floor in Crowd Plaza'],
    ['Floor in Fog Theater', 'Floor in Dialogue Room'],
  ]);
});

it('visits every room on each round of the tour, and fills every field', () => {
  const [visits, filled] = [new Map(), new Set()];
  let last = ROOMS[0];
  for (const { world, snapshot } of toured(1500)) {
    const room = GAUNTLET.roomAt(world.player.state.at);
    if (room !== last) visits.set(room, (visits.get(room) ?? 0) + 1);
    last = room;
    for (const [name, value] of snapshot.entries) if (value !== null && value.length !== 0) filled.add(name);
  }
  expect(ROOMS.filter((room) => !(visits.get(room) >= 4))).toEqual([]);
  expect(filled.size).toBe(11);
});

describe('the upper floor', () => {
  it('is behind the Zone Gate, which leads back too', () => {
    const { step } = playing([50, 38]);
    expect(step('MoveWest').entities).toMatchObject([{ x: 2.5, y: 50.5, z: 1 }]);
    expect(step('MoveWest').entities[0]).toMatchObject({ x: 50.5, y: 38.5, z: 0 });
  });

  it('forgets the astronomer 40 ticks after he was last seen', () => {
    const { step, wait } = playing([56, 60]);
    step('MoveSouth');
    wait(10);
    step({ Interact: [15, 'Talk'] });
    step('MoveNorth');
    expect([wait(39), step()].map((snapshot) => entity(snapshot, 15).relationship)).toEqual(['Known', 'Unknown']);
  });

  it('changes the guard every 50 ticks', () => {
    const { world, wait } = playing([72, 58]);
    const postAfter = (steps) => wait(steps) && named(world, 'day guard').state.at;
    expect([postAfter(49), postAfter(1), postAfter(50)]).toEqual([
      [74, 62],
      [78, 62],
      [74, 62],
    ]);
  });
});

it('lists who is in range and out of view, when asked', () => {
  const simulation = new Simulation();
  simulation.world.player.state.at = [23, 7];
  simulation.update([]);
  expect(simulation.snapshot(true).get('blocked_entities')).toContain(named(simulation.world, 'lurker').id);
  expect(simulation.snapshot().get('blocked_entities')).toBeUndefined();
});

it('makes the same cave from the same seed, and another from another', () => {
  const caveOf = (seed) => generateTerrain(seed).rooms[0];
  expect(caveOf(1n)).toEqual(caveOf(1n));
  expect(caveOf(1n).map).not.toEqual(caveOf(2n).map);
});
