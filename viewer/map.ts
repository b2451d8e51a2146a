import { field, isNumber, items, type Maybe, numberOf, word } from '../wire/access.ts';
import type { MapFields } from '../wire/game-types.ts';
import { namesBefore, renamedBy } from '../wire/migrations/rules.ts';
import { withNames } from '../wire/naming.ts';
import type { Profile } from '../wire/profile.ts';
import { fieldOf, memberShape } from '../wire/shape.ts';
import type { Child, ComparedStep } from './compared.ts';
import type { MapData, Placed } from './model.ts';

type List = 'tiles' | 'entities';
type Reader = (name: keyof MapFields) => Maybe;

/** For each side. Nothing for a snapshot without the profile's map fields. */
export function mapsOf(compared: ComparedStep, profile: Profile): (MapData | null)[] {
  const tiles = placeList(compared, profile, 'tiles', (read) => ({
    kind: word(read('tileKind')),
    isPeripheral: read('visibility') === 'Peripheral',
  }));
  const entities = placeList(compared, profile, 'entities', (read) => ({
    kind: word(read('kind')),
    id: word(read('id')),
    observation: word(read('observation') ?? 'Visible'),
  }));
  return compared.spans.map((_, side) => {
    const map = { tiles: tiles[side] ?? [], entities: entities[side] ?? [] };
    return map.tiles.length + map.entities.length > 0 ? map : null;
  });
}

/** What the migrations call a field in any version, whichever version's name the profile has. */
function allNamesOf(path: string[], { migrations }: Profile): string[] {
  const later = migrations.map((_, index) => renamedBy(migrations.slice(0, index + 1), path));
  const earlier = migrations.map((_, index) =>
    migrations.slice(index).reduceRight<readonly string[]>((newer, migration) => namesBefore(migration, newer), path),
  );
  return [...new Set([path, ...later, ...earlier].map((names) => names.at(-1) as string))];
}

function placeList<Details extends { kind: string }>(
  compared: ComparedStep,
  profile: Profile,
  list: List,
  detailsOf: (read: Reader) => Details,
): (Placed & Details)[][] {
  const { mapFields, shapes } = profile;
  const has = (name: string): boolean => compared.spans.some((span) => span && fieldOf(span, shapes.server, name));
  const listName = allNamesOf([mapFields[list]], profile).find(has) ?? mapFields[list];
  const shape = memberShape(shapes.server, listName);
  const lists = compared.spans.map((span) => span && fieldOf(span, shapes.server, listName));
  const names = new Map(
    Object.entries(mapFields).map(([key, name]) => [key, allNamesOf([mapFields[list], name], profile)]),
  );
  // Pairing every tile takes longer than all the rest, and most steps change none.
  const children = compared.changesIn(lists) > 0 ? (compared.childrenOf(lists, shape) ?? []) : [];
  const place = (side: number): (Placed & Details)[] => {
    const span = lists[side];
    if (span?.kind !== 'array') return [];
    const paired = new Map(children.map((child): [number | undefined, Child] => [child.sides[side]?.start, child]));
    const starts = children.length > 0 ? Array.from(span.children(), ({ start }) => start) : [];
    return items(withNames(span.value(), shape)).flatMap((thing, index) => {
      const read: Reader = (key) =>
        names
          .get(key)
          ?.map((name) => field(thing, name))
          .find((value) => value !== undefined);
      const [x, y, child] = [read('x'), read('y'), paired.get(starts[index] ?? -1)];
      if (!isNumber(x) || !isNumber(y) || !Number.isFinite(numberOf(x) + numberOf(y))) return [];
      const differs = child !== undefined && compared.changesIn(child.sides) > 0;
      return [{ ...detailsOf(read), x: numberOf(x), y: numberOf(y), differs, place: child?.places?.[side] }];
    });
  };
  const [first, [left, right]] = [place(0), lists];
  return lists.map((_, side) => (side === 0 || (left && right?.sameBytes(left)) ? first : place(side)));
}
