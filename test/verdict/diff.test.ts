import { expect } from 'vitest';
import { it } from '../support/fixtures.ts';
import { batch } from '../support/player.ts';
import { SAVED_FORMS } from '../support/saved-forms.ts';
import { writeTape } from '../support/tapes.ts';

const walk = (length, change = () => ({})) =>
  Array.from({ length }, (_, step) => ({
    tick: step + 1,
    entities: [{ entity_id: 102, x: 8.5 }],
    mood: 'calm',
    ...change(step),
  }));

it('reports the first divergence, how it spreads and heals, and what to run next', async ({ box }) => {
  const inputs = [
    [298, batch(297, 'MoveNorth')],
    [300, batch(299, { Interact: [102, 'Talk'] })],
    [301, batch(300, 'Pause')],
  ];
  const before = await writeTape(box.dir, {
    snapshots: walk(600),
    inputs,
    notes: [[305, { type: 'mark', text: 'he jumped' }]],
  });
  const moved = (step) => ({
    ...(step >= 300 && step < 320 && { entities: [{ entity_id: 102, x: 9.5 }] }),
    ...(step >= 310 && step < 320 && { mood: 'tense' }),
  });
  const after = await writeTape(box.dir, { snapshots: walk(600, moved), inputs });
  expect(await box.run('diff', before, after)).toEqual({
    code: 1,
    stderr: '',
    stdout: `diverged: first visible divergence at tick 301 (step 300)
${before} → ${after}; 20 of 600 steps differ
  entities[entity_id=102].x  changed  8.5 → 9.5
Last agreed: tick 300 (step 299)
Inputs before: step 298 MoveNorth; step 300 Interact {"target_entity_id":102,"verb":"Talk"}
How it goes on:
  steps 300–309  ticks 301–310  1 change, in entities[].x
  steps 310–319  ticks 311–320  up to 2 changes, spreads to mood
  steps 320–599                 agrees again
Mark at step 305: he jumped
Next: sr-tape view ${before} ${after}
`,
  });
  expect(await box.json('diff', before, after, '--until', 'jumped')).toMatchObject({ steps: 306, divergentSteps: 6 });
  box.write('sr-tape.yaml', 'rules:\n  ignore: [mood]\n');
  expect((await box.run('diff', before, after, '--tolerance', '1')).stdout).toContain(
    'Rule --ignore mood hid 10 changes on 10 steps, in mood.',
  );
});

it('stays on one screen unless asked for more, and keeps text from the wire as text', async ({ box }) => {
  const noisy = (step) =>
    step % 2 &&
    Object.fromEntries(Array.from({ length: 50 }, (_, index) => [`\x1b[2J${index}`, `\x1b]0;${'x'.repeat(500)}\n`]));
  const ids = [
    await writeTape(box.dir, { snapshots: walk(400) }),
    await writeTape(box.dir, { snapshots: walk(400, noisy) }),
  ];
  const [short, long] = [(await box.run('diff', ...ids)).stdout, (await box.run('diff', ...ids, '--all')).stdout];
  expect(short.split('\n').length).toBeLessThanOrEqual(24);
  expect(long.split('\n').length).toBeGreaterThan(400);
  expect(short + long).not.toContain('\x1b');
});

it('calls runs of unequal length inconclusive only while they agree', async ({ box }) => {
  const plans = [walk(300), walk(290), walk(20, (step) => step === 19 && { mood: 'odd' })];
  const [long, short, odd] = await Promise.all(plans.map((snapshots) => writeTape(box.dir, { snapshots })));
  expect(await box.json('diff', long, short)).toMatchObject({ verdict: 'inconclusive', exit: 2, steps: 290 });
  expect(await box.json('diff', long, short, '--until', '289')).toMatchObject({ verdict: 'identical', exit: 0 });
  expect(await box.json('diff', long, odd)).toMatchObject({ verdict: 'diverged', firstDivergence: { step: 19 } });
});

const GOLDEN = '{\n  "mood": "étrange",\n  "entities": [{ "x": 18, "entity_id": 102 }],\n  "tick": 3.0\n}\n';

it.for(SAVED_FORMS)('compares a tape with a golden file that has %s', async ([, save], { box }) => {
  const id = await writeTape(box.dir, {
    snapshots: walk(5, () => ({ mood: 'étrange', entities: [{ entity_id: 102, x: 18 }] })),
  });
  box.write('my golden.json', save(GOLDEN));
  expect(await box.json('diff', 'my golden.json', id)).toMatchObject({ verdict: 'identical' });
});

it('names what differs from a golden file, and the line on which one is broken', async ({ box }) => {
  const id = await writeTape(box.dir, { snapshots: walk(5, () => ({ mood: 'étrange' })) });
  box.write('golden.json', GOLDEN);
  expect((await box.json('diff', 'golden.json', id)).firstDivergence).toMatchObject({
    step: 2,
    changes: [{ expected: 18, actual: 8.5 }],
  });
  box.write('golden.json', GOLDEN.replace('3.0', '3.0,'));
  expect((await box.run('diff', 'golden.json', id)).stderr).toMatch(/^golden.json:5:1: .*comma/);
});

it('keeps the bytes of the first divergence while it reads on through later blocks', async ({ box }) => {
  const tapeWith = (byte) =>
    writeTape(box.dir, { snapshots: walk(600, () => ({ filler: 'tile '.repeat(200), key: Buffer.of(byte) })) });
  expect(await box.json('diff', await tapeWith(1), await tapeWith(2))).toMatchObject({
    divergentSteps: 600,
    firstDivergence: { changes: [{ path: 'key', expected: { $bin: '01' }, actual: { $bin: '02' } }] },
  });
});
