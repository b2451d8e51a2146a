import { Float, type Value, WireMap } from '../wire/value.ts';
import { offersIn } from './interaction.ts';
import { BEAT_TICKS, type Rules } from './rules.ts';
import { tileKey } from './terrain.ts';
import type { SeenTile } from './vision.ts';
import type { Entity, World } from './world.ts';

const PROTOCOL_VERSION = 7;
const TICKS_PER_MINUTE = 10;
const MINUTES_PER_DAY = 24 * 60;
const DAY_PHASES = ['Night', 'Morning', 'Afternoon', 'Evening'];
const KINDS = { player: 'Player', npc: 'Npc', item: 'Object', terminal: 'Object', crate: 'Object', dust: 'Terrain' };

const centreOf = (coordinate: number): Float => new Float(coordinate + 0.5, 32);

/** The `ObserverSnapshot`: only what the player sees or remembers. */
export function snapshotOf(
  world: World,
  view: Map<number, SeenTile>,
  thought: string | undefined,
  rules: Rules,
): WireMap {
  const minutes = world.firstMinute + Math.floor(world.tick / TICKS_PER_MINUTE);
  const timeOfDay = minutes % MINUTES_PER_DAY;
  const isPerceived = ({ id, state }: Entity): boolean =>
    state.slot === undefined && !state.isUnlisted && (view.has(tileKey(state.at)) || world.memories.has(id));
  return WireMap.of({
    version: PROTOCOL_VERSION,
    tick: world.tick,
    game_time: WireMap.of({
      day: Math.floor(minutes / MINUTES_PER_DAY),
      time_of_day: timeOfDay,
      day_phase: DAY_PHASES[Math.floor((timeOfDay * DAY_PHASES.length) / MINUTES_PER_DAY)] ?? null,
      tick_rate: world.rate,
    }),
    player_facing: world.facing,
    player_stance: world.stance,
    player_inventory: world
      .inventory()
      .map(({ id, spawn, state }) => WireMap.of({ item_id: id, name: spawn?.name ?? '', slot: state.slot ?? 0 })),
    entities: rules
      .orderEntities(world.everyone().filter(isPerceived))
      .map((entity) => entityOf(entity, world, view, rules)),
    visible_tiles: rules.orderTiles([...view.values()]).map((tile) => tileOf(tile, world)),
    nearby_interactions: offersIn(world, view).map(({ entity, distance, verbs }) =>
      WireMap.of({
        entity_id: entity.id,
        entity_type: KINDS[entity.role],
        distance,
        verbs: verbs.map((label, index) => WireMap.of({ label, priority: index + 1 })),
      }),
    ),
    current_monologue: thought === undefined ? null : WireMap.of({ text: thought }),
    pending_recognitions: pendingRecognitions(world),
  });
}

function entityOf({ id, role, state }: Entity, world: World, view: Map<number, SeenTile>, rules: Rules): Value {
  const [tile, memory] = [view.get(tileKey(state.at)), world.memories.get(id)];
  const isUnrecognised = (memory?.recognition.remaining ?? 0) > 0;
  const ticks = state.glide ? world.tick - state.glide.since + 1 : BEAT_TICKS;
  const coordinate = (axis: 0 | 1): Float => {
    if (!tile) return centreOf((memory ?? state).at[axis]);
    if (!state.glide || ticks >= BEAT_TICKS) return centreOf(state.at[axis]);
    return new Float(rules.glide(state.glide.from[axis], state.at[axis], ticks), 32);
  };
  return WireMap.of({
    entity_id: id,
    x: coordinate(0),
    y: coordinate(1),
    z: world.terrain.floorAt(state.at),
    kind: KINDS[role],
    visibility: tile?.sector ?? 'Peripheral',
    relationship: isUnrecognised ? 'Unknown' : state.relationship,
    observation: tile ? (isUnrecognised ? 'Fogged' : 'Visible') : 'Remembered',
  });
}

function tileOf({ at, sector }: SeenTile, world: World): Value {
  const [kind, floor] = [world.terrain.tileAt(at), world.terrain.floorAt(at)];
  // From below, the gate looks like any other floor, which keeps tapes of the ground floor valid.
  const isHidden = (kind === 'ResetPlate' && !world.isTestMode) || (kind === 'ZoneGate' && floor === 0);
  return new WireMap([
    ['x', at[0]],
    ['y', at[1]],
    ['z', floor],
    ['visibility', sector],
    ['tile_kind', isHidden ? 'Floor' : kind],
  ]);
}

function pendingRecognitions(world: World): Value[] {
  const pending = [...world.memories].filter(([, { recognition }]) => recognition.remaining > 0);
  return pending
    .sort(([left], [right]) => left - right)
    .map(([id, { at, recognition }]) =>
      WireMap.of({
        entity_id: id,
        x: centreOf(at[0]),
        y: centreOf(at[1]),
        remaining_ticks: recognition.remaining,
        total_delay_ticks: recognition.total,
      }),
    );
}
