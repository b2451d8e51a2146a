import { join } from 'node:path';
import { decode } from '@msgpack/msgpack';
import { afterAll, beforeAll, expect, vi } from 'vitest';
import { PACKAGE_ROOT } from '../../base/package.ts';
import { FAULTS } from '../../gauntlet/faults.ts';
import { IS_SOAK, it } from '../support/fixtures.ts';
import { batch, play } from '../support/player.ts';
import { Sandbox } from '../support/sandbox.ts';

// A divergence is confirmed in real time, and another test can run during that wait.
vi.setConfig({ maxConcurrency: 2 });

const shared = new Sandbox();
const TOUR = shared.path('tour.srtape');

beforeAll(async () => {
  shared.write('tour.jsonl', (await shared.run('gauntlet', '--tour', '300')).stdout);
  await shared.run('export', (await shared.json('replay', 'tour.jsonl', '--against', 'gauntlet')).run, '--out', TOUR);
});
afterAll(() => shared[Symbol.asyncDispose]());

const at = (step, path) => ({
  verdict: 'diverged',
  firstDivergence: { step, changes: expect.arrayContaining([expect.objectContaining({ path })]) },
});

const VERDICTS = {
  'tile-order': { ...at(0, 'visible_tiles'), verdict: 'nondeterministic', hints: [{ cause: 'hash-order' }] },
  'entity-order': { ...at(0, 'entities'), hints: [{ cause: 'order' }] },
  'mover-order': at(15, 'entities[entity_id=100].x'),
  'patrol-rest': at(30, 'entities[entity_id=100].x'),
  'no-snapshot': { verdict: 'stalled', failure: { step: 0 } },
  'moves-while-paused': at(209, 'entities[entity_id=1].y'),
  'lost-monologue': { ...at(170, 'current_monologue.text'), hints: [] },
  'float-drift': { ...at(6, 'entities[entity_id=100].x'), hints: [{ cause: 'float-drift' }] },
  'teleport-crash': { verdict: 'crashed', failure: { step: 284, exitCode: 101 } },
};

it.concurrent.for(Object.keys(VERDICTS))('gives the fault %s its verdict on the tour', async (fault, { box }) => {
  const timeout = VERDICTS[fault].verdict === 'stalled' ? ['--stall-timeout', '300ms'] : [];
  expect(await box.json('replay', TOUR, '--against', `gauntlet:${fault}`, '--first', ...timeout)).toMatchObject({
    exit: 1,
    ...VERDICTS[fault],
  });
});

const UPSTAIRS = Object.keys(FAULTS).filter((fault) => !(fault in VERDICTS));

it.concurrent("shows none of the upper floor's faults on the tour", async ({ box }) => {
  expect(await box.json('replay', TOUR, '--against', `gauntlet:${UPSTAIRS}`)).toMatchObject({ verdict: 'identical' });
});

it.concurrent('meets the checklist of each crossing between rooms', async ({ box }) => {
  const { stdout } = await box.run('suite', join(PACKAGE_ROOT, 'golden', 'crossings'), '--against', 'gauntlet');
  expect(stdout).toMatch(/\n\nEach pass rests on 6 runs alike.\nCompared snapshots alone.\n4 passed, 0 failed\n$/);
});

it.concurrent('describes each fault', async ({ box }) => {
  expect((await box.json('gauntlet', '--list-faults')).map(({ name }) => name)).toEqual([
    ...Object.keys(VERDICTS),
    ...UPSTAIRS,
  ]);
});

const LONG_STEPS = IS_SOAK ? 10_000 : 1000;

it.concurrent(`gives the same bytes twice over ${LONG_STEPS} steps, and others for another seed`, async ({ box }) => {
  box.write('long.jsonl', (await box.run('gauntlet', '--tour', String(LONG_STEPS))).stdout);
  await box.run('replay', 'long.jsonl', '--against', 'gauntlet', '--name', 'first');
  expect(await box.json('replay', 'first', '--against', 'gauntlet', '--bytes')).toMatchObject({
    verdict: 'identical',
    steps: LONG_STEPS,
  });
  const reseeded = await box.json(
    'replay',
    'first',
    '--against',
    'gauntlet',
    '--server-args',
    '--test-mode --seed 43 --port 0',
    '--first',
  );
  expect(reseeded.firstDivergence.step).toBe(0);
});

it('drops a bad batch whole, takes the next, and exits when its client leaves', async ({ box }) => {
  const server = box.start('gauntlet', '--test-mode', '--port', '0');
  const batches = [batch(0, 'ToggleStanceUp', 'MoveSideways'), batch(1, 'MoveWest')];
  const { received } = await play(await server.port(), {
    steps: 30,
    onStep: (step, send) => batches[step] && send(batches[step]),
  });
  expect(decode(received.at(-1))).toMatchObject({ player_stance: 'Walk', player_facing: 'West' });
  expect(await server.finished).toMatchObject({
    code: 0,
    stderr: expect.stringContaining('Dropped a batch: unknown variant'),
  });
});
