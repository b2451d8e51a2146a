import { existsSync } from 'node:fs';
import { expect } from 'vitest';
import { it } from '../support/fixtures.ts';

const lineOf = (action, tick) => `${JSON.stringify(action ? [{ tick, action }] : [])}\n`;
const walk = (length, planted) =>
  Array.from({ length }, (_, line) => lineOf(planted[line] ?? ['MoveEast', 'MoveWest'][line % 2], line)).join('');
const actionsIn = (text) =>
  text
    .trimEnd()
    .split('\n')
    .map((line) => JSON.parse(line).map(({ action }) => action));

it('shrinks a crash to the two inputs that it takes', async ({ box }) => {
  box.write('walk.jsonl', walk(60, { 17: 'ToggleStanceUp', 44: 'TeleportToHub' }));
  const result = await box.json('shrink', 'walk.jsonl', '--against', 'gauntlet:teleport-crash', '--out', 'small.jsonl');
  expect(result).toMatchObject({
    exit: 0,
    before: { inputs: 60 },
    after: { inputs: 2, steps: 3 },
    isMinimal: true,
    verified: true,
  });
  expect(actionsIn(box.read('small.jsonl'))).toEqual([['ToggleStanceUp'], ['TeleportToHub']]);
});

it('shrinks a difference between two builds', async ({ box }) => {
  box.write('walk.jsonl', walk(12, { 5: 'Pause', 6: 'ToggleStanceDown' }));
  await box.json(
    'shrink',
    'walk.jsonl',
    '--against',
    'gauntlet:moves-while-paused',
    '--good',
    'gauntlet',
    '--out',
    'small.jsonl',
  );
  expect(actionsIn(box.read('small.jsonl'))).toEqual([['Pause'], [expect.stringMatching(/^Move/)]]);
});

it('shrinks a build that disagrees with itself from the start to no input', async ({ box }) => {
  box.write('walk.jsonl', walk(12, {}));
  expect(
    await box.json('shrink', 'walk.jsonl', '--against', 'gauntlet:tile-order', '--out', 'small.jsonl'),
  ).toMatchObject({
    after: { inputs: 0, steps: 1 },
    verified: true,
    fault: expect.stringContaining('visible_tiles'),
  });
});

it('says so, and writes nothing, where there is no fault', async ({ box }) => {
  box.write('walk.jsonl', walk(5, {}));
  const result = await box.json('shrink', 'walk.jsonl', '--against', 'gauntlet', '--out', 'small.jsonl');
  expect([result.exit, result.error.code, existsSync(box.path('small.jsonl'))]).toEqual([
    2,
    'nothing-to-shrink',
    false,
  ]);
});

it('leaves the best result so far on Ctrl-C', async ({ box }) => {
  box.write('walk.jsonl', walk(300, { 17: 'ToggleStanceUp', 244: 'TeleportToHub' }));
  const running = box.start('shrink', 'walk.jsonl', '--against', 'gauntlet:teleport-crash', '--out', 'small.jsonl');
  await expect.poll(() => existsSync(box.path('small.jsonl')), { timeout: 60_000 }).toBe(true);
  expect(await running.stop()).toMatchObject({
    code: 130,
    stdout: expect.stringMatching(/^interrupted, with the best so far/),
  });
  expect(await box.json('replay', 'small.jsonl', '--against', 'gauntlet:teleport-crash')).toMatchObject({
    verdict: 'crashed',
  });
});
