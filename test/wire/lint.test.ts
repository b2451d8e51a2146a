import { encode } from '@msgpack/msgpack';
import { expect } from 'vitest';
import { it } from '../support/fixtures.ts';
import { writeTape } from '../support/tapes.ts';

it.for([3, 40])('finds each misshapen item in a list of %d, on every step that has it', async (length, { box }) => {
  const listOf = (usual, odd) => Array.from({ length }, (_, index) => (index === 1 ? odd : usual));
  const badText = encode({ player_inventory: listOf({ name: 'abc' }, { name: 'a?c' }) });
  badText[badText.indexOf('?'.charCodeAt(0))] = 0xff;
  const sound = { visible_tiles: listOf({ x: 1, y: 2 }, { x: 3, y: 4 }) };
  const withText = { visible_tiles: listOf({ x: 1, y: 2 }, { x: 'a', y: 2 }) };
  // These items differ in their keys alone.
  const swapped = { visible_tiles: listOf({ w: 'a', z: 300 }, { y: 'a', z: 300 }) };
  const id = await writeTape(box.dir, { snapshots: [sound, sound, withText, withText, sound, swapped, badText] });
  expect((await box.json('lint', id)).findings.filter(({ kind }) => kind === 'shape')).toMatchObject([
    { severity: 'note', path: 'visible_tiles[].x', firstStep: 2, count: 2 },
    { severity: 'note', path: 'visible_tiles[].y', firstStep: 5, count: 1 },
    { severity: 'note', path: 'player_inventory[].name', firstStep: 6, count: 1 },
  ]);
});
