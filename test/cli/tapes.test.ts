import { encode } from '@msgpack/msgpack';
import { expect } from 'vitest';
import { hex, it } from '../support/fixtures.ts';
import { batch } from '../support/player.ts';
import { writeTape } from '../support/tapes.ts';

const ticks = (...numbers) => numbers.map((tick) => ({ tick }));

it('finds a tape by id, start of id, name and "latest", which is never a run', async ({ box }) => {
  const first = await writeTape(box.dir, { name: 'première partie', snapshots: ticks(0) });
  const second = await writeTape(box.dir, { snapshots: ticks(0) });
  box.write('idle.jsonl', '');
  await box.run('replay', 'idle.jsonl', '--against', 'gauntlet');
  const found = await Promise.all(
    [first, first.slice(0, 7), 'première partie', 'latest'].map((reference) => box.json('show', reference)),
  );
  expect(found.map(({ id }) => id)).toEqual([first, first, first, second]);
  expect(await box.run('show', 'no-such')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('"sr-tape list"'),
  });
});

it('removes all the named tapes, or none', async ({ box }) => {
  const ids = [await writeTape(box.dir, { snapshots: [] }), await writeTape(box.dir, { snapshots: [] })];
  expect((await box.run('rm', ids[0], 'no-such')).code).toBe(2);
  expect(await box.json('list')).toHaveLength(2);
  expect(await box.json('rm', ...ids)).toEqual({ exit: 0, removed: ids });
  expect(await box.json('list')).toEqual([]);
});

it('shows a snapshot by step, or by the first step with a tick', async ({ box }) => {
  const snapshots = [1, 2, 2, 3].map((tick, step) => ({ tick, step }));
  const id = await writeTape(box.dir, { snapshots });
  expect(await box.json('show', id, '--tick', '2.0')).toMatchObject({ step: 1 });
  expect((await box.run('show', id, '--step', '2', '--hex')).stdout).toBe(
    `${Buffer.from(encode(snapshots[2])).toString('hex')}\n`,
  );
  expect(await box.json('show', id, '--tick', '0')).toMatchObject({ exit: 2, error: { code: 'no-such-tick' } });
  expect((await box.run('show', id, '--step', '4')).stderr).toContain('has steps 0 to 3');
});

it('writes a JSONL line for each step but the last, and says what JSONL cannot hold', async ({ box }) => {
  const inputs = [
    [1, encode([{ tick: 0, action: 'MoveNorth' }])],
    [2, batch(1, { Throw: [1, 2] })],
    [2, batch(1, 'Pause')],
    [3, hex('91 c1')],
    [5, batch(4, 'Unpause')],
  ];
  const id = await writeTape(box.dir, { snapshots: ticks(0, 1, 2, 3, 4), inputs });
  const { stdout, stderr } = await box.run('inputs', id);
  expect(stdout).toBe(
    '[{"tick":0,"action":"MoveNorth"}]\n[{"tick":1,"action":{"Throw":[1,2]}},{"tick":1,"action":"Pause"}]\n[]\n[]\n',
  );
  expect(stderr).toMatch(/^Step 2: several batches .*\nStep 3: .*must reject .*undecodable/);
  expect(await box.json('inputs', id, '--out', 'out/walk.jsonl')).toMatchObject({ lines: 4 });
  expect(box.read('out/walk.jsonl')).toBe(stdout);
});

it('exits with 1 from lint for an error, and with 0 for notes', async ({ box }) => {
  const noted = await writeTape(box.dir, { snapshots: ticks(256) });
  const wrong = await writeTape(box.dir, { snapshots: ticks(128, 129), inputs: [[1, batch(-128, 'Pause')]] });
  expect(await box.json('lint', noted)).toMatchObject({
    exit: 0,
    findings: [{ kind: 'overlap', direction: 'server', path: 'tick', count: 1, firstStep: 0 }],
  });
  expect(await box.run('lint', wrong)).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(
      /sign-wrap from the client at \[\].tick: 1 time, first at tick 128 .*\n +d0 80: .* 128 was probably meant/,
    ),
  });
});
