import { once } from 'node:events';
import { createServer, type Socket } from 'node:net';
import { join } from 'node:path';
import { onTestFinished, test } from 'vitest';
import { PACKAGE_ROOT } from '../../base/package.ts';
import { Sandbox } from './sandbox.ts';

/** A test that gets a sandbox as `box`. */
export const it = test.extend<{ box: Sandbox }>({
  // biome-ignore lint/correctness/noEmptyPattern: vitest reads a fixture's needs from this pattern
  box: async ({}, use) => {
    await using sandbox = new Sandbox();
    await use(sandbox);
  },
});

/** `npm run soak` and `soak:peers` run the seeded tests at full length. */
export const IS_SOAK = process.env.npm_lifecycle_event?.startsWith('soak') ?? false;

export const TOY_SERVER = join(PACKAGE_ROOT, 'test', 'support', 'toy-server.mjs');

/** The toy server as a build. */
export function toy(flags = ''): string {
  return `"${process.execPath}" "${TOY_SERVER}" ${flags}`;
}

/** The toy server with a module of the test's own, which has `fs` and may export `state` and `end`. */
export function toyGame(box: Sandbox, code: string, name = 'game.mjs'): string {
  box.write(name, `import fs from 'node:fs';\n${code}\n`);
  return toy(`--period 5 --game ${name}`);
}

/** A server in this process, until the test ends. Gives its port. */
export async function serveHere(onClient: (socket: Socket) => void, host = '127.0.0.1'): Promise<number> {
  const sockets = new Set<Socket>();
  const server = createServer({ noDelay: true, allowHalfOpen: true }, (socket) => {
    sockets.add(socket.on('error', () => undefined));
    onClient(socket);
  });
  await once(server.listen(0, host), 'listening');
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return server.address().port;
}

/** All that a socket receives, once its peer has ended. */
export function bytesUntilEnd(socket: Socket): Promise<Buffer> {
  const chunks: Buffer[] = [];
  socket.on('data', (chunk) => chunks.push(chunk)).on('error', () => undefined);
  return new Promise((resolve) => {
    for (const event of ['end', 'close']) socket.on(event, () => resolve(Buffer.concat(chunks)));
  });
}

export function hex(text: string): Buffer {
  return Buffer.from(text.replace(/\s/g, ''), 'hex');
}

const OVERRIDES = '-dac_override,-dac_read_search';

/** Goes before a command that permissions must bind. Root reads and writes anywhere until it gives that up. */
export const AS_USER =
  process.getuid?.() === 0 ? ['setpriv', `--bounding-set=${OVERRIDES}`, `--inh-caps=${OVERRIDES}`] : [];
