import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { expect, onTestFinished, vi } from 'vitest';
import { PACKAGE_ROOT } from '../../base/package.ts';
import { SILENT } from '../../base/reporter.ts';
import { download } from '../../store/care/download.ts';
import { it, serveHere } from '../support/fixtures.ts';
import { storeIn } from '../support/tapes.ts';

const TAPE = readFileSync(join(PACKAGE_ROOT, 'fixtures', 'tapes', 'v1', 'sealed.srtape'));

/** In seconds. Without it, three retries wait for four seconds in all. */
const RETRY_SOON = { 'retry-after': '0.01' };

async function serveHttp(answer) {
  const requests = [];
  const server = createServer((request, response) =>
    answer(response, requests.push([request.url, request.headers.authorization]), request),
  );
  return { requests, origin: `http://127.0.0.1:${await serveHere((socket) => server.emit('connection', socket))}` };
}

it('follows redirects, and keeps the token for the first host', async ({ box }) => {
  const storage = await serveHttp((response) => response.end(TAPE));
  const ci = await serveHttp((response, count) =>
    response.writeHead(302, { location: count === 1 ? '/moved' : `${storage.origin}/blob` }).end(),
  );
  box.env.SR_TAPE_TOKEN = 'secret';
  expect(await box.json('import', `${ci.origin}/artifact`)).toMatchObject({ exit: 0, name: 'sealed', added: true });
  expect([...ci.requests, ...storage.requests]).toEqual([
    ['/artifact', 'Bearer secret'],
    ['/moved', 'Bearer secret'],
    ['/blob', undefined],
  ]);
});

it('tries again after a 503 and after a body that breaks off, first from there and then from the start', async ({
  box,
}) => {
  const { origin, requests } = await serveHttp((response, count) => {
    if (count === 1) response.writeHead(503).end();
    else if (count === 2)
      response.writeHead(200, { 'content-length': TAPE.length }).write(TAPE.subarray(0, 100), () => response.destroy());
    else response.end(TAPE);
  });
  expect([(await box.json('import', `${origin}/tape`)).exit, requests.length]).toEqual([0, 4]);
  expect(await box.json('verify', 'sealed')).toMatchObject({ ok: true });
});

it.for([200, 416])('starts over three times where a range gets %d', async (status, { box }) => {
  let starts = 0;
  const { origin } = await serveHttp((response, _, { headers }) => {
    if (headers.range) response.writeHead(status).end(status === 200 ? TAPE : '');
    else if (++starts > 3) response.end(TAPE);
    else
      response.writeHead(200, { 'content-length': TAPE.length }).write(TAPE.subarray(0, 100), () => response.destroy());
  });
  expect(await box.run('import', `${origin}/tape`)).toMatchObject({
    code: 0,
    stderr: expect.stringContaining('again'),
  });
});

it('resumes a body that breaks off, where the server takes ranges', async ({ box }) => {
  const { origin, requests } = await serveHttp((response, count, { headers }) => {
    const from = Number(/\d+/.exec(headers.range ?? '0'));
    const range = { 'content-range': `bytes ${from}-${TAPE.length - 1}/${TAPE.length}` };
    if (count > 1) response.writeHead(206, range).end(TAPE.subarray(from));
    else
      response.writeHead(200, { 'content-length': TAPE.length }).write(TAPE.subarray(0, 100), () => response.destroy());
  });
  expect([(await box.json('import', `${origin}/tape`)).exit, requests.length]).toEqual([0, 2]);
});

it('goes through the proxy that the environment names', async ({ box }) => {
  const [proxy, direct] = [
    await serveHttp((response) => response.end(TAPE)),
    await serveHttp((response) => response.end(TAPE)),
  ];
  box.env.HTTP_PROXY = proxy.origin;
  await box.run('import', `${direct.origin}/first`);
  box.env.NO_PROXY = '127.0.0.1';
  await box.run('import', `${direct.origin}/second`);
  expect([proxy.requests, direct.requests]).toEqual([
    [[`${direct.origin}/first`, undefined]],
    [['/second', undefined]],
  ]);
});

it.for([
  ['a refusal', (response) => response.writeHead(401).end(), /answers 401. If it needs a token, set SR_TAPE_TOKEN/],
  ['a server that stays down', (response) => response.writeHead(503, RETRY_SOON).end(), /answers 503/],
  ['a login page', (response) => response.end('<html>Sign in</html>'), /is not a .srtape file/],
  ['a zip', (response) => response.end('PK\x03\x04...'), /is an archive. Unpack it first/],
  ['a loop', (response) => response.writeHead(302, { location: '/tape' }).end(), /redirects more than 10 times/],
  ['half a tape', (response) => response.end(TAPE.subarray(0, 2000)), /is damaged/],
])('explains %s, stores nothing, and keeps the query out of the message', async ([, answer, message], { box }) => {
  const { code, stderr } = await box.run('import', `${(await serveHttp(answer)).origin}/tape?signature=hidden`);
  expect([code, stderr, stderr.includes('hidden')]).toEqual([2, expect.stringMatching(message), false]);
  expect(await storeIn(box.dir).entries()).toEqual([]);
});

it('gives up on a plain proxy that says nothing', async ({ box }) => {
  const [silent, unused] = [await serveHttp(() => undefined), await serveHttp((response) => response.end(TAPE))];
  for (const name of ['no_proxy', 'NO_PROXY']) vi.stubEnv(name, '');
  vi.stubEnv('http_proxy', silent.origin);
  onTestFinished(() => vi.unstubAllEnvs());
  await expect(download(`${unused.origin}/tape`, box.path('tape'), SILENT, 200)).rejects.toThrow(/Timeout/);
  expect([silent.requests.length, unused.requests]).toEqual([1, []]);
});
