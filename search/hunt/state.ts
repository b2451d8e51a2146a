// The coarse view of a snapshot by which a hunt finds its way.
import type { PathPattern } from '../../differ/path.ts';
import { selectValues } from '../../differ/select.ts';
import { field, items, type Maybe, numberOf, word } from '../../wire/access.ts';
import { formatJson } from '../../wire/json-write.ts';
import type { Profile } from '../../wire/profile.ts';
import { Span } from '../../wire/read.ts';
import type { Value } from '../../wire/value.ts';
import { type GameView, type TilePosition, tileUnder } from '../../wire/view.ts';

/** `profile.state` in the config. */
export interface StateSpec {
  position?: PathPattern[];
  paths?: PathPattern[];
}

export interface State {
  /** Absent if the snapshot shows no player. */
  position: TilePosition | undefined;
  /** Single values, such as the stance. They can change what an action does. */
  posture: string[];
  /** The items of lists, such as the inventory. */
  holdings: string[];
  /** What can be interacted with from here. */
  offers: { target: Value; verb: Value }[];
  /** Where each entity in sight is, by its id. */
  places(): Map<Maybe, TilePosition | undefined>;
}

const NEXT_TO_TILES = 1;

export function stateOf(view: GameView, { position, paths }: StateSpec, profile: Profile): State {
  const span = position || paths ? Span.of(view.payload, profile.limits.depthMax) : undefined;
  const select = (path: PathPattern): Value[] => (span ? selectValues(span, profile.shapes.server, path) : []);
  const values: Maybe[] = paths?.flatMap(select) ?? [
    field(view.known, 'player_stance'),
    field(field(view.known, 'game_time'), 'tick_rate'),
    view.list('player_inventory'),
  ];
  const [x = 0, y = 0, z = 0] = position?.map((path) => Math.floor(numberOf(select(path)[0]))) ?? [];
  const tile = position
    ? Number.isFinite(x + y + z)
      ? ([x, y, z] as TilePosition)
      : undefined
    : tileUnder(view.player);
  const nameOf = (value: Value): string => (typeof value === 'string' ? value : formatJson(value));
  return {
    position: tile,
    posture: values.flatMap((value) => (value === undefined || Array.isArray(value) ? [] : [nameOf(value)])),
    holdings: values
      .flatMap(items)
      .map((item) => nameOf(field(item, 'name') ?? item))
      .sort(),
    offers: offersIn(view, tile),
    places: () => new Map(view.list('entities').map((entity) => [field(entity, 'entity_id'), tileUnder(entity)])),
  };
}

/** Where the server lists no interactions, they are aimed at whatever stands next to the player. */
function offersIn(view: GameView, own: TilePosition | undefined): State['offers'] {
  const isNextTo = (entity: Value): boolean =>
    entity !== view.player &&
    !!own &&
    !!tileUnder(entity)?.every((part, axis) => Math.abs(part - (own[axis] as number)) <= NEXT_TO_TILES);
  const listed = field(view.known, 'nearby_interactions');
  return (listed === undefined ? view.list('entities').filter(isNextTo) : items(listed)).flatMap((offer) => {
    const [target, verbs] = [field(offer, 'entity_id'), items(field(offer, 'verbs'))];
    const labels = verbs.length > 0 ? verbs.map((verb) => field(verb, 'label') ?? verb) : [null];
    return target === undefined ? [] : labels.map((verb) => ({ target, verb }));
  });
}

export function* tileKindsIn(view: GameView): Generator<[TilePosition, string]> {
  for (const tile of view.list('visible_tiles')) {
    const [position, kind] = [tileUnder(tile), field(tile, 'tile_kind')];
    if (position && kind !== undefined) yield [position, typeof kind === 'string' ? kind : word(kind)];
  }
}
