import { readFileSync } from 'node:fs';
import { expect, onTestFinished, vi } from 'vitest';
import { exportTape } from '../../store/care/share.ts';
import { newHeader } from '../../store/header.ts';
import { unknownOrigin } from '../../store/metadata.ts';
import { it } from '../support/fixtures.ts';
import { batch } from '../support/player.ts';
import { recordsOf, storeIn, workspaceIn, writeTape } from '../support/tapes.ts';

const DAY_MS = 86_400_000;

async function addTape(box, fields, records = []) {
  const header = {
    ...newHeader({ name: null, role: 'run', timing: 'step', source: null, server: unknownOrigin('x') }),
    ...fields,
  };
  const writer = storeIn(box.dir).createWhole(header);
  for (const [kind, data] of records) writer.append({ kind, step: 0, timeUs: 0, data: Buffer.from(data) });
  await writer.close();
  return header.id;
}

it('prunes only old unnamed runs that nothing needs, and only when told to', async ({ box }) => {
  vi.setSystemTime(Date.now() - 8 * DAY_MS);
  onTestFinished(() => vi.useRealTimers());
  const [spare, origin, other, inConfig] = [
    await addTape(box),
    await addTape(box),
    await addTape(box),
    await addTape(box),
  ];
  const [between, recording] = [await addTape(box, { source: origin }), await addTape(box, { role: 'recording' })];
  const named = await addTape(box, { name: 'kept', source: between });
  vi.useRealTimers();
  const young = await addTape(box, { comparedWith: other });
  box.write('sr-tape.yaml', `golden:\n  scenarios:\n    walk: "${inConfig}"\n`);
  const ids = async () => (await storeIn(box.dir).entries()).map(({ id }) => id);
  expect((await box.run('prune')).stdout).toMatch(
    new RegExp(`\\n${spare} .*\\nKept.*\\nThis would remove 1 run.\\nNext: .*--yes`),
  );
  expect((await box.json('prune', '--older-than', '9d', '--yes')).runs).toEqual([]);
  expect(await ids()).toContain(spare);
  expect(await box.json('prune', '--yes')).toMatchObject({
    runs: [{ id: spare }],
    needed: [origin, other, inConfig, between],
  });
  expect(await ids()).toEqual([origin, other, inConfig, between, recording, named, young]);
});

it('ties the two kept runs of a report together', async ({ box }) => {
  box.write('idle.jsonl', '\n\n');
  const { run, otherRun } = await box.json(
    'replay',
    'idle.jsonl',
    '--against',
    'gauntlet:entity-order',
    '--good',
    'gauntlet',
  );
  expect([otherRun, (await box.json('show', run)).comparedWith]).toEqual([expect.any(String), otherRun]);
});

it('exports without paths, arguments and the log, and says where a path remains', async ({ box }) => {
  const cwd = '/home/secret/my game';
  const server = {
    ...unknownOrigin(`${cwd}/server`),
    command: `${cwd}/server --seed 4`,
    args: ['--world', 'secret'],
    cwd,
  };
  const records = [
    ['log', `loading ${cwd}\n`],
    ['input', batch(0, 'Pause')],
    ['snapshot', [0x80]],
  ];
  const id = await addTape(box, { server, source: `${cwd}/walk.jsonl` }, records);
  const exportWithout = (parts) => box.run('export', id, '--out', 'out.srtape', '--without', parts);
  expect((await exportWithout('paths')).stderr).toContain('still has paths in its log');
  expect((await box.json('show', 'out.srtape')).server).toMatchObject({
    command: '(left out) --seed 4',
    args: server.args,
    cwd: null,
  });
  expect(await exportWithout('paths, args,log')).toMatchObject({ code: 0, stderr: '' });
  expect(readFileSync(box.path('out.srtape')).includes('secret')).toBe(false);
  expect(await recordsOf(box.dir, box.path('out.srtape'))).toEqual(await recordsOf(box.dir, id, 'input', 'snapshot'));
  expect((await exportWithout('logs')).code).toBe(2);
});

it('dumps a tape as its inputs, marks and changes', async ({ box }) => {
  const snapshots = [1, 1, 2].map((x, tick) => ({ tick, entities: [{ entity_id: 7, x }] }));
  const id = await writeTape(box.dir, {
    snapshots,
    inputs: [[2, batch(1, 'MoveEast')]],
    notes: [[1, { type: 'mark', text: 'here' }]],
  });
  expect((await box.run('dump', id)).stdout.split('\n')).toEqual([
    'name null',
    'steps 3',
    'step 0: tick = 0',
    'step 0: entities[] = {"entity_id":7,"x":1}',
    'step 1: mark "here"',
    'step 1: tick = 1',
    'step 2: input MoveEast',
    'step 2: tick = 2',
    'step 2: entities[entity_id=7].x = 2',
    '',
  ]);
});

it('does not prune a run that was imported or recovered, or that fixtures came from', async ({ box }) => {
  const input = [['input', batch(1, 'Pause')]];
  const [spare, foreign, own, harvested] = [
    await addTape(box),
    await addTape(box),
    await addTape(box),
    await addTape(box, {}, input),
  ];
  await Promise.all([foreign, own].map((id) => exportTape(workspaceIn(box.dir), id, box.path(`${id}.srtape`))));
  await storeIn(box.dir).remove([foreign]);
  const [{ id: recovered }] = await Promise.all([
    box.json('recover', `${foreign}.srtape`),
    ...[foreign, own].map((id) => box.run('import', `${id}.srtape`)),
    box.run('fixtures', 'harvest', harvested, '--out', 'server/tests/frames'),
  ]);
  expect(await box.json('prune', '--older-than', '1ms', '--yes')).toMatchObject({
    runs: [{ id: spare }],
    needed: [harvested],
  });
  expect((await storeIn(box.dir).entries()).map(({ id }) => id).sort()).toEqual(
    [foreign, own, harvested, recovered].sort(),
  );
});
