import type { MapData } from '../model.ts';
import { svg } from './dom.ts';

const TILE_MARKS = new Map(Object.entries({ Fog: '~', ResetPlate: 'R' }));
const ENTITY_MARKS = new Map(Object.entries({ Player: '@', Npc: 'N', Object: 'o', Terrain: '*' }));
const LABEL = { width: 1.7, height: 0.55, offsets: [-0.9, 0.95, -1.5, 1.55] };
const LEAST_SIZE = { width: 24, height: 14 };

/** One frame for all the maps, so that the same tile is in the same place in each. */
export function frameOf(maps: MapData[]): string {
  // Someone remembered from far away would shrink all that is in sight.
  const matters = ({ observation, differs }: MapData['entities'][number]): boolean =>
    differs || observation !== 'Remembered';
  const things = maps.flatMap(({ tiles, entities }) => [
    ...tiles,
    ...entities.filter((entity) => tiles.length === 0 || matters(entity)),
  ]);
  const span = (values: number[], least: number): [number, number] => {
    const [low, high] = [Math.floor(Math.min(...values)) - 1, Math.floor(Math.max(...values)) + 2];
    const size = Math.max(high - low, least);
    return [(low + high - size) / 2, size];
  };
  const [[x, width], [y, height]] = [
    span(
      things.map((thing) => thing.x),
      LEAST_SIZE.width,
    ),
    span(
      things.map((thing) => thing.y),
      LEAST_SIZE.height,
    ),
  ];
  return `${x} ${y} ${width} ${height}`;
}

type Tile = MapData['tiles'][number];

// One element draws many tiles, since a browser takes tens of milliseconds over an element for each.
function squares(tiles: Tile[], inset: number, classes: string): SVGElement {
  const side = 1 - 2 * inset;
  const d = tiles.map(({ x, y }) => `M${x + inset} ${y + inset}h${side}v${side}h${-side}z`).join('');
  return svg('path', { d, class: classes });
}

/** `markOf` gives one character. */
function marks(tiles: Tile[], markOf: (tile: Tile) => string, classes: string): SVGElement {
  const centres = (axis: 'x' | 'y'): string => tiles.map((tile) => tile[axis] + 0.5).join(' ');
  return svg('text', { x: centres('x'), y: centres('y'), class: classes }, tiles.map(markOf).join(''));
}

function groundOf({ kind, isPeripheral }: Tile): string {
  if (kind === 'Wall') return 'wall';
  return isPeripheral ? 'peripheral' : 'forward';
}

function markOf(tile: Tile): string {
  return TILE_MARKS.get(tile.kind) ?? (groundOf(tile) === 'forward' ? '·' : '');
}

/** Above its entity, or where that would cover another label, below it or further off. */
function placeLabels(entities: MapData['entities']): { id: string; x: number; y: number }[] {
  const placed: ReturnType<typeof placeLabels> = [];
  for (const { id, x, y } of entities) {
    const isFree = (row: number): boolean =>
      placed.every((other) => Math.abs(other.x - x) > LABEL.width || Math.abs(other.y - row) > LABEL.height);
    const rows = LABEL.offsets.map((offset) => y + offset);
    placed.push({ id, x, y: rows.find(isFree) ?? rows[0] ?? y });
  }
  return placed;
}

/** A difference has a heavy outline and a ≠, so that it shows without colour. */
export function drawMap({ tiles, entities }: MapData, viewBox: string, label: string): SVGElement {
  const text = (x: number, y: number, kind: string, content: string): SVGElement =>
    svg('text', { x, y, class: kind }, content);
  const grounds = ['forward', 'peripheral', 'wall'].map((ground) => {
    const alike = tiles.filter((tile) => groundOf(tile) === ground);
    return squares(alike, 0.02, ground);
  });
  const drawn = [...grounds, marks(tiles.filter(markOf), markOf, 'tile-mark')];
  const changed = tiles.filter(({ differs }) => differs);
  const lit = changed.length === 0 ? [] : [squares(changed, 0.08, 'lit'), marks(changed, () => '≠', 'sign')];
  const figures = entities.map(({ id, x, y, kind, observation, differs }) =>
    svg(
      'g',
      {
        class: `entity${kind === 'Player' ? ' player' : ''}${observation === 'Visible' ? '' : ' unsure'}${differs ? ' differs' : ''}`,
        'data-id': id,
      },
      svg('title', {}, `${kind} ${id} at (${x.toFixed(2)}, ${y.toFixed(2)}), ${observation}`),
      differs && svg('rect', { x: x - 0.58, y: y - 0.58, width: 1.16, height: 1.16, class: 'lit' }),
      svg('circle', { cx: x, cy: y, r: 0.42 }),
      text(x, y, 'figure', observation === 'Fogged' ? '?' : (ENTITY_MARKS.get(kind) ?? 'e')),
    ),
  );
  const labels = placeLabels(entities.filter(({ differs }) => differs)).map(({ id, x, y }) =>
    text(x, y, 'sign label', `≠${id}`),
  );
  return svg(
    'svg',
    { viewBox, class: 'map', role: 'img', 'aria-label': label },
    ...drawn,
    ...lit,
    ...figures,
    ...labels,
  );
}
