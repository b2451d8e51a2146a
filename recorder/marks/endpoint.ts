import { randomBytes, timingSafeEqual } from 'node:crypto';
import { rmSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { createServer, type IncomingMessage } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { LOOPBACK } from '../../base/address.ts';
import { codeOf, messageOf } from '../../base/error.ts';
import { listenOn } from '../../base/sockets.ts';
import { parseJson } from '../../store/checksum.ts';
import { formatJson } from '../../wire/json-write.ts';

/** In the store, for as long as a recorder runs. It tells `mark`, or the game, where to call. */
export const ENDPOINT_FILE = /^\.recorder-(\d+)\.json$/;

const BODY_BYTES_MAX = 16 * 1024;

export type Answer = [status: number, body: object];
/** By path. Each takes a POST with a JSON object. */
export type Routes = Record<string, (body: Record<string, unknown>) => Promise<Answer>>;

export const refusal = (status: number, code: string, message: string): Answer => [
  status,
  { error: { code, message } },
];

/** Takes requests on loopback, from whoever can read the token in the store. `gamePort` is where clients connect. */
export async function serveRoutes(
  storePath: string,
  port: number,
  routes: Routes,
  gamePort?: number,
): Promise<Disposable> {
  const token = process.env.SR_TAPE_MARK_TOKEN || randomBytes(24).toString('hex');
  const server = createServer((request, response) => {
    void answer(request, token, routes)
      .catch((error: unknown) =>
        refusal(codeOf(error) === 'not-recording' ? 409 : 500, codeOf(error) ?? 'internal', messageOf(error)),
      )
      .then(([status, body]) =>
        response.writeHead(status, { 'content-type': 'application/json', connection: 'close' }).end(formatJson(body)),
      );
  });
  const listener = await listenOn(
    { host: LOOPBACK, port },
    (socket) => server.emit('connection', socket.unref().resume()),
    '--mark-port',
  );
  const path = join(storePath, `.recorder-${process.pid}.json`);
  const close = (): void => {
    listener.close();
    rmSync(path, { force: true });
  };
  const endpoint = { url: `http://${LOOPBACK}:${listener.port}/mark`, token, gamePort };
  await writeFile(path, `${JSON.stringify(endpoint)}\n`, { mode: 0o600 }).catch((error: unknown) => {
    close();
    throw error;
  });
  return { [Symbol.dispose]: close };
}

async function answer(request: IncomingMessage, token: string, routes: Routes): Promise<Answer> {
  const { method, url = '', headers } = request;
  const [given, wanted] = [Buffer.from(headers.authorization ?? ''), Buffer.from(`Bearer ${token}`)];
  if (given.length !== wanted.length || !timingSafeEqual(given, wanted))
    return refusal(401, 'bad-token', 'Send "Authorization: Bearer <token>".');
  const route = method === 'POST' && Object.hasOwn(routes, url) && routes[url];
  if (!route) return refusal(404, 'no-such-route', `It takes POST ${Object.keys(routes).join(', ')}.`);
  if (headers['transfer-encoding'] || Number(headers['content-length']) > BODY_BYTES_MAX) {
    return refusal(413, 'note-too-long', `Send a Content-Length of at most ${BODY_BYTES_MAX}.`);
  }
  const body = parseJson((await text(request)) || '{}');
  if (typeof body === 'object' && body !== null) return route({ ...body });
  return refusal(400, 'bad-note', 'Send a JSON object, such as {"note": "the door is stuck"}.');
}
