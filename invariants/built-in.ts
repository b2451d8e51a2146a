// What holds in this game on any map.

import { formatPath, type Segment } from '../differ/path.ts';
import { field, items, type Maybe, numberOf, word } from '../wire/access.ts';
import { Float, type Value, WireMap } from '../wire/value.ts';
import { tileUnder } from '../wire/view.ts';
import type { Invariant } from './invariant.ts';
import { isPaused, pauses } from './pause.ts';

const INVENTORY_SLOTS = 9;
/** Every NaN starts with one of these, and most snapshots have none of them. */
const NAN_STARTS = ['ca7f', 'caff', 'cb7f', 'cbff'].map((hex) => Buffer.from(hex, 'hex'));

const CHECKS: Record<string, Invariant['check']> = {
  'unique-ids': ({ now }) => isUnique(now.list('entities'), 'entity_id', 'entities'),
  'unique-slots': ({ now }) => isUnique(now.list('player_inventory'), 'slot', 'items'),
  'unique-items': ({ now }) => isUnique(now.list('player_inventory'), 'item_id', 'items'),
  'nine-items': ({ now }) => {
    const { length } = now.list('player_inventory');
    return length <= INVENTORY_SLOTS || `the player has ${length} items`;
  },
  'one-player': ({ now }) => {
    const { length } = now.list('entities').filter((entity) => field(entity, 'kind') === 'Player');
    return length <= 1 || `${length} entities are of kind Player`;
  },
  'no-nan': ({ now }) => {
    const path = NAN_STARTS.some((start) => now.payload.includes(start)) && pathOfNan(now.sent);
    return !path || `${formatPath(path) || 'the snapshot'} is NaN`;
  },
  'tick-goes-on': ({ now: { tick }, before }) => {
    const earlier = before?.tick ?? null;
    return tick === null || earlier === null || tick >= earlier || `the tick went back from ${earlier} to ${tick}`;
  },
  'off-walls': ({ now }) => {
    const own = tileUnder(now.player);
    const isUnderPlayer = (tile: Value): boolean => !!tileUnder(tile)?.every((part, axis) => part === own?.[axis]);
    const isOnWall = now
      .list('visible_tiles')
      .some((tile) => field(tile, 'tile_kind') === 'Wall' && isUnderPlayer(tile));
    return !isOnWall || `the player is on the wall at (${own?.join(', ')})`;
  },
  'still-while-paused': ({ now, before, recentInputs }) => {
    // Any other action might unpause and pause again, or teleport.
    if (!before || !isPaused(before) || !isPaused(now) || !recentInputs.every(isMoveOrPause)) return undefined;
    const [from, to] = [before, now].map(
      ({ player }) => player && ['x', 'y'].map((axis) => word(field(player, axis))).join(', '),
    );
    return !from || !to || from === to || `the player moved from (${from}) to (${to}) while paused`;
  },
  'targets-exist': ({ now }) => {
    const ids = now.list('entities').map((entity) => field(entity, 'entity_id'));
    if (field(now.known, 'entities') === undefined || !ids.every(isKey)) return undefined;
    const targets = now.list('nearby_interactions').map((offer) => field(offer, 'entity_id'));
    const stray = targets.find((id) => isKey(id) && !ids.includes(id));
    return stray === undefined || `an interaction's target, ${word(stray)}, is not among the entities`;
  },
  'recognition-counts-down': ({ now }) => {
    const isOver = (pending: Value): boolean =>
      numberOf(field(pending, 'remaining_ticks')) > numberOf(field(pending, 'total_delay_ticks'));
    const over = now.list('pending_recognitions').find(isOver);
    return !over || `the recognition of ${word(field(over, 'entity_id'))} has more ticks left than its whole delay`;
  },
};

export const BUILT_IN: Invariant[] = Object.entries(CHECKS).map(([name, check]) => ({ name, check }));

const isKey = (value: Maybe): boolean => value !== undefined && typeof value !== 'object';
const isMoveOrPause = (action: Value): boolean => word(action).startsWith('Move') || pauses(action);

function isUnique(list: Value[], name: string, what: string): true | string {
  const seen = new Set<Maybe>();
  for (const key of list.map((item) => field(item, name)).filter(isKey)) {
    if (seen.has(key)) return `two ${what} have ${name} ${word(key)}`;
    seen.add(key);
  }
  return true;
}

function pathOfNan(value: Value): Segment[] | undefined {
  if (typeof value !== 'object') return undefined;
  if (value instanceof Float) return Number.isNaN(value.value) ? [] : undefined;
  for (const [key, member] of value instanceof WireMap ? value.entries : items(value).entries()) {
    const rest = pathOfNan(member);
    if (rest) return [value instanceof WireMap ? { field: word(key) } : { item: String(key) }, ...rest];
  }
  return undefined;
}
