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
import type { Marked } from './bug-folder.ts';

/** In the store, for as long as a recorder runs. It tells `mark`, or the game, where to call. */
export const ENDPOINT_FILE = /^\.recorder-(\d+)\.json$/;

const NOTE_BYTES_MAX = 16 * 1024;

type Answer = [status: number, body: object];

const refusal = (status: number, code: string, message: string): Answer => [status, { error: { code, message } }];

/** Takes `POST /mark` on loopback, from whoever can read the token in the store. */
export async function serveMarks(
  storePath: string,
  port: number,
  mark: (note: string) => Promise<Marked[]>,
): Promise<Disposable> {
  const token = process.env.SR_TAPE_MARK_TOKEN || randomBytes(24).toString('hex');
  const server = createServer((request, response) => {
    void answer(request, token, mark)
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
  const endpoint = { url: `http://${LOOPBACK}:${listener.port}/mark`, token };
  await writeFile(path, `${JSON.stringify(endpoint)}\n`, { mode: 0o600 }).catch((error: unknown) => {
    close();
    throw error;
  });
  return { [Symbol.dispose]: close };
}

async function answer(
  request: IncomingMessage,
  token: string,
  mark: (note: string) => Promise<Marked[]>,
): Promise<Answer> {
  const { method, url, headers } = request;
  const [given, wanted] = [Buffer.from(headers.authorization ?? ''), Buffer.from(`Bearer ${token}`)];
  if (given.length !== wanted.length || !timingSafeEqual(given, wanted))
    return refusal(401, 'bad-token', 'Send "Authorization: Bearer <token>".');
  if (method !== 'POST' || url !== '/mark') return refusal(404, 'no-such-route', 'The one route is POST /mark.');
  if (headers['transfer-encoding'] || Number(headers['content-length']) > NOTE_BYTES_MAX) {
    return refusal(413, 'note-too-long', `Send a Content-Length of at most ${NOTE_BYTES_MAX}.`);
  }
  const body = parseJson((await text(request)) || '{}');
  const note = typeof body === 'object' && body !== null ? (Reflect.get(body, 'note') ?? '') : undefined;
  if (typeof note !== 'string') return refusal(400, 'bad-note', 'Send JSON such as {"note": "the door is stuck"}.');
  return [200, { marks: await mark(note) }];
}
