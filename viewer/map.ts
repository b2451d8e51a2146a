import type { Difference } from '../differ/change.ts';
import { namedItems } from '../differ/identity.ts';
import { formatPath } from '../differ/path.ts';
import { isNumber, toNumber } from '../differ/scalars.ts';
import { field, items, type Maybe, word } from '../wire/access.ts';
import { withNames } from '../wire/naming.ts';
import type { Span } from '../wire/read.ts';
import { fieldOf, memberShape, type Shape } from '../wire/shape.ts';
import type { Value } from '../wire/value.ts';
import type { MapData } from './model.ts';

interface Placed {
  thing: Value;
  x: number;
  y: number;
  differs: boolean;
}

/** Nothing for a snapshot without the game's usual fields. */
export function mapOf(snapshot: Span, shape: Shape, differences: Difference[]): MapData | null {
  const placed = (list: string): Placed[] => {
    const changed = differences.flatMap(({ path }) =>
      formatPath(path.slice(0, 1)) === list && path[1] ? [formatPath([path[1]])] : [],
    );
    const span = fieldOf(snapshot, shape, list);
    return span ? placeItems(span, memberShape(shape, list), new Set(changed)) : [];
  };
  const tiles = placed('visible_tiles').map(({ thing, x, y, differs }) => ({
    x,
    y,
    differs,
    kind: word(field(thing, 'tile_kind')),
    isPeripheral: field(thing, 'visibility') === 'Peripheral',
  }));
  const entities = placed('entities').map(({ thing, ...place }) => ({
    ...place,
    id: word(field(thing, 'entity_id')),
    kind: word(field(thing, 'kind')),
    observation: word(field(thing, 'observation')),
  }));
  return tiles.length + entities.length > 0 ? { tiles, entities } : null;
}

function placeItems(list: Span, shape: Shape, changed: Set<string>): Placed[] {
  // Naming every tile takes longer than all the rest, and most steps change none.
  const names = changed.size > 0 ? namedItems(list, shape).map(({ segment }) => formatPath([segment])) : [];
  return items(withNames(list.value(), shape))
    .map((thing, index) => ({
      thing,
      x: coordinate(field(thing, 'x')),
      y: coordinate(field(thing, 'y')),
      differs: changed.has(names[index] ?? ''),
    }))
    .filter(({ x, y }) => Number.isFinite(x + y));
}

function coordinate(value: Maybe): number {
  return isNumber(value) ? toNumber(value) : Number.NaN;
}
