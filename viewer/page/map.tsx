import type { VNode } from 'preact';
import type { MapData, StepView } from '../model.ts';
import { SIDE_NAMES } from './parts.tsx';

type Tile = MapData['tiles'][number];
type Entity = MapData['entities'][number];

const TILE_MARKS = new Map(Object.entries({ Fog: '~', ResetPlate: 'R' }));
const ENTITY_MARKS = new Map(Object.entries({ Player: '@', Npc: 'N', Object: 'o', Terrain: '*' }));
const OBSERVATION_MARKS = new Map(Object.entries({ Fogged: '?', Unseen: 'u' }));
const LABEL = { width: 1.7, height: 0.55, offsets: [-0.9, 0.95, -1.5, 1.55] };
const LEGEND =
  '@ player · N NPC · ? not yet recognised · dashed: remembered · o object · dotted floor: straight ahead · ≠ differs';
const PLACES_SHOWN = 600;
const LEAST_SIZE = { width: 24, height: 14 };

/** One frame for all the maps, so that the same tile is in the same place in each. */
function frameOf(maps: MapData[]): string {
  // Someone remembered from far away would shrink all that is in sight.
  const matters = ({ observation, differs }: Entity): boolean =>
    differs || !['Remembered', 'Unseen'].includes(observation);
  const things = maps.flatMap(({ tiles, entities }) => [
    ...tiles,
    ...entities.filter((entity) => tiles.length === 0 || matters(entity)),
  ]);
  const span = (axis: 'x' | 'y', least: number): [number, number] => {
    const values = things.map((thing) => thing[axis]);
    const [low, high] = [Math.floor(Math.min(...values)) - 1, Math.floor(Math.max(...values)) + 2];
    const size = Math.max(high - low, least);
    return [(low + high - size) / 2, size];
  };
  const [x, width] = span('x', LEAST_SIZE.width);
  const [y, height] = span('y', LEAST_SIZE.height);
  return `${x} ${y} ${width} ${height}`;
}

// One element draws many tiles, since a browser takes tens of milliseconds over an element for each.
function squares(tiles: Tile[], inset: number, classes: string): VNode {
  const side = 1 - 2 * inset;
  const d = tiles.map(({ x, y }) => `M${x + inset} ${y + inset}h${side}v${side}h${-side}z`).join('');
  return <path d={d} class={classes} />;
}

/** `markOf` gives one character. */
function marks(tiles: Tile[], markOf: (tile: Tile) => string, classes: string): VNode {
  const centres = (axis: 'x' | 'y'): string => tiles.map((tile) => tile[axis] + 0.5).join(' ');
  return (
    <text x={centres('x')} y={centres('y')} class={classes}>
      {tiles.map(markOf).join('')}
    </text>
  );
}

function groundOf({ kind, isPeripheral }: Tile): string {
  if (kind === 'Wall') return 'wall';
  return isPeripheral ? 'peripheral' : 'forward';
}

function markOf(tile: Tile): string {
  return TILE_MARKS.get(tile.kind) ?? (groundOf(tile) === 'forward' ? '·' : '');
}

/** Above its entity, or where that would cover another label, below it or further off. */
function placeLabels(entities: Entity[]): { text: string; x: number; y: number }[] {
  const placed: ReturnType<typeof placeLabels> = [];
  for (const { id, x, y, differs, place } of entities) {
    const isFree = (row: number): boolean =>
      placed.every((other) => Math.abs(other.x - x) > LABEL.width || Math.abs(other.y - row) > LABEL.height);
    const rows = LABEL.offsets.map((offset) => y + offset);
    placed.push({
      text: `${differs ? '≠' : ''}${id}${place === undefined ? '' : `⇅${place}`}`,
      x,
      y: rows.find(isFree) ?? rows[0] ?? y,
    });
  }
  return placed;
}

/** A difference has a heavy outline and a sign, so that it shows without colour. */
function GameMap({ map, viewBox, label }: { map: MapData; viewBox: string; label: string }): VNode {
  const { tiles, entities } = map;
  const [changed, moved] = [tiles.filter(({ differs }) => differs), tiles.filter(({ place }) => place !== undefined)];
  const isMarked = ({ differs, place }: Entity): boolean => differs || place !== undefined;
  return (
    <svg viewBox={viewBox} class="map" role="img" aria-label={label}>
      {['forward', 'peripheral', 'wall'].map((ground) =>
        squares(
          tiles.filter((tile) => groundOf(tile) === ground),
          0.02,
          ground,
        ),
      )}
      {marks(tiles.filter(markOf), markOf, 'tile-mark')}
      {moved.length > 0 && squares(moved, 0.06, 'moved')}
      {moved.slice(0, PLACES_SHOWN).map(({ x, y, place }) => (
        <text key={place} x={x + 0.5} y={y + 0.5} class="place">
          {place}
        </text>
      ))}
      {changed.length > 0 && [squares(changed, 0.08, 'lit'), marks(changed, () => '≠', 'sign')]}
      {entities.map((entity, index) => {
        const { id, x, y, kind, observation } = entity;
        const classes = [
          'entity',
          kind === 'Player' && 'player',
          observation !== 'Visible' && 'unsure',
          entity.differs && 'differs',
        ];
        return (
          <g key={index} class={classes.filter(Boolean).join(' ')} data-id={id}>
            <title>{`${kind} ${id} at (${x.toFixed(2)}, ${y.toFixed(2)}), ${observation}`}</title>
            {isMarked(entity) && (
              <rect x={x - 0.58} y={y - 0.58} width="1.16" height="1.16" class={entity.differs ? 'lit' : 'moved'} />
            )}
            <circle cx={x} cy={y} r="0.42" />
            <text x={x} y={y} class="figure">
              {OBSERVATION_MARKS.get(observation) ?? ENTITY_MARKS.get(kind) ?? 'e'}
            </text>
          </g>
        );
      })}
      {placeLabels(entities.filter(isMarked).slice(0, PLACES_SHOWN)).map(({ text, x, y }) => (
        <text key={text} x={x} y={y} class="sign label">
          {text}
        </text>
      ))}
    </svg>
  );
}

export function Maps({ view: { sides }, names }: { view: StepView; names: string[] }): VNode {
  const maps = sides.flatMap((side) => side?.map ?? []);
  const viewBox = frameOf(maps);
  const hasMoved = maps.some(({ tiles, entities }) => [...tiles, ...entities].some(({ place }) => place !== undefined));
  return (
    <div id="maps" class="columns">
      {sides.map((side, index) => {
        const title = `${sides.length > 1 ? `${SIDE_NAMES[index]}: ` : ''}${names[index]}`;
        return (
          <figure key={SIDE_NAMES[index]}>
            <figcaption>{title}</figcaption>
            {side?.map ? (
              <GameMap map={side.map} viewBox={viewBox} label={title} />
            ) : (
              <p>{side ? 'Nothing to draw on this step.' : 'It has ended.'}</p>
            )}
          </figure>
        );
      })}
      {maps.length > 0 && (
        <p class="legend">
          {LEGEND}
          {maps.some(({ entities }) => entities.some(({ observation }) => observation === 'Unseen')) &&
            ' · u: in no snapshot'}
          {hasMoved && ' · a number or ⇅: its place in a list whose order differs'}
        </p>
      )}
    </div>
  );
}
