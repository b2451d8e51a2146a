import { once } from 'node:events';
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
