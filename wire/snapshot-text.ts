import { printable } from '../base/wording.ts';
import { field, isNumber, items, type Maybe, tileOf, whole, word } from './access.ts';
import { isInside } from './game-types.ts';
import { formatJson } from './json-write.ts';
import type { Profile } from './profile.ts';
import { isInteger, type Value } from './value.ts';

const KIND_LABELS = new Map(Object.entries({ Player: 'player', Npc: 'npc', Object: 'obj', Terrain: 'terrain' }));
const SHORT_LABELS = new Map(Object.entries({ Peripheral: 'Periph', PersonOfInterest: 'POI' }));

export function playerTile(snapshot: Value): [x: number, y: number] | undefined {
  const entities = items(field(snapshot, 'entities'));
  const player = entities.find((entity) => word(field(entity, 'kind')) === 'Player');
  // The game's own text form has this for a snapshot with no player.
  const lacksPlayer = !player && entities.every((entity) => field(entity, 'kind') !== undefined);
  return lacksPlayer ? [-1, -1] : tileOf(player);
}

export function roomName(snapshot: Value, profile: Profile): string | undefined {
  const tile = playerTile(snapshot);
  const name = tile && profile.rooms.find((room) => isInside(room, ...tile))?.name;
  return name && printable(name);
}

function kindLabel(kind: Maybe): string {
  return KIND_LABELS.get(word(kind)) ?? word(kind).toLowerCase();
}

/** The game's own text form of a snapshot with named fields. Any other value is shown as JSON. */
export function formatSnapshotText(snapshot: Value, profile: Profile): string {
  if (field(snapshot, profile.fieldNames.tick) === undefined) return `${formatJson(snapshot, { pretty: true })}\n`;
  const { heading, clock, details } = snapshotLines(snapshot, profile);
  return `${[heading, clock, `Room: ${roomName(snapshot, profile) ?? '(unknown)'}`, ...details, '==='].join('\n')}\n`;
}

export function snapshotLines(
  snapshot: Value,
  profile: Profile,
): { heading: string; clock: string; details: string[] } {
  const get = (name: string): Maybe => field(snapshot, name);
  const time = (name: string): Maybe => field(get('game_time'), name);
  const minutes = whole(time('time_of_day'));
  const clock = [Math.floor(minutes / 60) % 24, minutes % 60].map((part) => String(part).padStart(2, '0')).join(':');
  const player = `Player (${playerTile(snapshot) ?? '?'}) facing ${word(get('player_facing'))}`;
  const monologue = get('current_monologue') ?? null;
  const details = [
    ...section('Entities', entityLines(snapshot)),
    ...recognitionLine(items(get('pending_recognitions'))),
    `Tiles: ${items(get('visible_tiles')).length} visible`,
    ...section('Interactions', items(get('nearby_interactions')).map(interactionLine)),
    ...inventoryLine(items(get('player_inventory'))),
    ...(monologue === null ? [] : [`Monologue: "${word(field(monologue, 'text') ?? monologue)}"`]),
  ];
  return {
    heading: `=== Tick ${word(get(profile.fieldNames.tick))} | ${player} | Stance: ${word(get('player_stance'))} | TickRate: ${word(time('tick_rate'))} ===`,
    clock: `Game time: Day ${word(time('day'))}, ${isNumber(time('time_of_day')) ? clock : '?'} (${word(time('day_phase'))})`,
    details,
  };
}

function section(title: string, lines: string[]): string[] {
  return lines.length === 0 ? [] : [`${title} (${lines.length}):`, ...lines];
}

function entityLines(snapshot: Value): string[] {
  const player = playerTile(snapshot);
  const others = items(field(snapshot, 'entities')).filter((entity) => word(field(entity, 'kind')) !== 'Player');
  const placed = others.map((entity) => {
    const [tile, id] = [tileOf(entity), field(entity, 'entity_id')];
    const distance =
      tile && player ? Math.abs(tile[0] - player[0]) + Math.abs(tile[1] - player[1]) : Number.POSITIVE_INFINITY;
    return { entity, id: isInteger(id) ? id : 0, distance };
  });
  placed.sort(
    (left, right) => left.distance - right.distance || Number(left.id > right.id) - Number(left.id < right.id),
  );
  return placed.map(({ entity, distance }) => {
    const label = (name: string, width: number): string => {
      const text = word(field(entity, name));
      return (SHORT_LABELS.get(text) ?? text).padEnd(width);
    };
    const name = `${kindLabel(field(entity, 'kind'))}:${label('entity_id', 8)}`;
    return `  ${name} (${tileOf(entity) ?? '?'}) ${label('visibility', 8)} rel:${label('relationship', 16)} vis:${label('observation', 12)} d=${Number.isFinite(distance) ? distance : '?'}`;
  });
}

function recognitionLine(pending: Value[]): string[] {
  const parts = pending.map((one) => {
    const [total, remaining] = [field(one, 'total_delay_ticks'), field(one, 'remaining_ticks')];
    const ticks = [total, remaining].every(isNumber) ? `${whole(total) - whole(remaining)}/${whole(total)}` : '?';
    return ` [npc:${word(field(one, 'entity_id'))} at (${tileOf(one) ?? '?'}) ${ticks} ticks]`;
  });
  return parts.length === 0 ? [] : [`Pending recognitions: ${parts.length}${parts.join('')}`];
}

function interactionLine(interaction: Value): string {
  const get = (name: string): Maybe => field(interaction, name);
  const verbs = items(get('verbs')).map((verb) => `${word(field(verb, 'label'))}(${word(field(verb, 'priority'))})`);
  return `  ${kindLabel(get('entity_type'))}:${word(get('entity_id'))} [${verbs.join(', ')}] distance=${word(get('distance'))}`;
}

function inventoryLine(inventory: Value[]): string[] {
  const slots = inventory.map((item) => `${word(field(item, 'name'))}(slot-${word(field(item, 'slot'))})`);
  return slots.length === 0 ? [] : [`Inventory: ${slots.length}/9 [${slots.join(', ')}]`];
}
