import { once } from 'node:events';
import { rmSync } from 'node:fs';
import { get } from 'node:http';
import { expect } from 'vitest';
import { it } from '../support/fixtures.ts';
import { writeTape } from '../support/tapes.ts';

it('refuses a foreign Host or Origin, and serves nothing outside the store', async ({ box }) => {
  const id = await writeTape(box.dir, { snapshots: [{ tick: 0 }] });
  for (const out of ['given.srtape', 'other.srtape']) await box.run('export', id, '--out', out);
  const port = await box.start('view', 'given.srtape').port();
  const statusOf = async (path, headers = {}) =>
    (await once(get({ host: '127.0.0.1', port, path, headers }), 'response'))[0].resume().statusCode;
  const allowed = ['/', `/api/step?n=0&a=${id}`, '/api/step?n=0&a=file-1'];
  const outside = ['other.srtape', box.path('other.srtape'), `../recordings/${id}`, 'file-2'].map(
    (tape) => `/api/overview?a=${encodeURIComponent(tape)}`,
  );
  expect(await Promise.all(allowed.map((path) => statusOf(path, { host: `localhost:${port}` })))).toEqual([
    200, 200, 200,
  ]);
  expect(
    await Promise.all([...outside, '/../package.json', `/api/step?n=1&a=${id}`].map((path) => statusOf(path))),
  ).toEqual(Array(6).fill(404));
  const foreign = [{ host: `rebound.example:${port}` }, { origin: 'http://rebound.example' }, { origin: 'null' }];
  expect(await Promise.all(foreign.map((headers) => statusOf('/api/tapes', headers)))).toEqual([403, 403, 403]);
});

it('keeps a result with its run, through an export, and still compares a run that has none', async ({ box }) => {
  box.write('idle.jsonl', '\n'.repeat(8));
  await box.run('replay', 'idle.jsonl', '--against', 'gauntlet', '--name', 'idle');
  const { run } = await box.json('replay', 'idle', '--against', 'gauntlet:float-drift', '--ignore', 'game_time');
  await box.run('export', run, '--out', 'whole.srtape');
  await box.run('export', run, '--out', 'shared.srtape', '--without', 'log');
  expect((await box.json('show', 'whole.srtape')).result).toMatchObject({
    verdict: 'diverged',
    rules: { ignore: ['game_time'] },
    firstDivergence: { step: 6 },
  });
  const shared = await box.json('show', 'shared.srtape');
  expect([shared.leftOut, shared.result]).toEqual([['log'], undefined]);

  rmSync(box.path('recordings', run, 'annotations.json'));
  const port = await box.start('view').port();
  const ask = async (route) => (await fetch(`http://127.0.0.1:${port}/api/${route}run=${run}`)).json();
  expect([await ask('overview?'), await ask('step?n=6&')]).toMatchObject([
    { story: null, notices: [{ text: expect.stringContaining('without a verdict') }] },
    { changes: [{ path: 'entities[entity_id=100].x' }] },
  ]);
});

it('exits with 2 when only a page is lost', async ({ box }) => {
  box.write('idle.jsonl', '\n\n');
  box.write('pages/index.html/in-the-way', '');
  expect(await box.json('suite', 'idle.jsonl', '--against', 'gauntlet', '--html', 'pages')).toMatchObject({
    ok: true,
    exit: 2,
    unsaved: [expect.stringContaining('index.html was not written')],
  });
});
