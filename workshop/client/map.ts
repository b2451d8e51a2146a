import { field, items, tileOf, word } from '../../wire/access.ts';
import { playerTile } from '../../wire/snapshot-text.ts';
import type { Value } from '../../wire/value.ts';

const TILES = new Map(Object.entries({ Wall: '#', Fog: '~', ResetPlate: '_' }));
const ENTITIES = new Map(Object.entries({ Player: '@', Npc: 'N', Object: 'o', Terrain: '*' }));
const UNSURE = new Map(Object.entries({ Fogged: '?', Remembered: 'n' }));

export const MAP_LEGEND = '@ you  N npc  ? unrecognised  n remembered  o object  # wall  ~ fog  _ reset';

/** What the player sees, as rows of text with the player in the middle. A tile is two characters wide. */
export function drawMap(snapshot: Value, radiusX: number, radiusY: number): string[] {
  const [centreX, centreY] = playerTile(snapshot) ?? [0, 0];
  const rows = Array.from({ length: 2 * radiusY + 1 }, () => Array.from({ length: 2 * radiusX + 1 }, () => ' '));
  const put = (thing: Value, mark: string): void => {
    const tile = tileOf(thing);
    if (!tile) return;
    const [x, y] = tile;
    const row = rows[y - centreY + radiusY];
    if (row && Math.abs(x - centreX) <= radiusX) row[x - centreX + radiusX] = mark;
  };
  for (const tile of items(field(snapshot, 'visible_tiles'))) {
    const floor = word(field(tile, 'visibility')) === 'Peripheral' ? ',' : '.';
    put(tile, TILES.get(word(field(tile, 'tile_kind'))) ?? floor);
  }
  const isPlayer = (entity: Value): number => Number(word(field(entity, 'kind')) === 'Player');
  for (const entity of items(field(snapshot, 'entities')).toSorted((left, right) => isPlayer(left) - isPlayer(right))) {
    put(entity, UNSURE.get(word(field(entity, 'observation'))) ?? ENTITIES.get(word(field(entity, 'kind'))) ?? 'e');
  }
  return rows.map((row) => row.join(' '));
}
