import { createWriteStream } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Dispatcher, EnvHttpProxyAgent, request } from 'undici';
import { codeOf, messageOf, SrTapeError } from '../../base/error.ts';
import type { Reporter } from '../../base/reporter.ts';
import { formatBytes } from '../../base/units.ts';
import { MAGIC } from '../file-format.ts';

const TOKEN_VARIABLE = 'SR_TAPE_TOKEN';
const REDIRECTS_MAX = 10;
const RETRY_DELAYS_MS = [250, 1000, 3000];
const SILENCE_MS_MAX = 30_000;
/** Enough of a file that is no tape for the reader to say what it is instead. */
const FOREIGN_BYTES_MAX = 64 * 1024;
const RETRIED_STATUSES = new Set([408, 425, 429, 500, 502, 503, 504]);

/** Saves a URL's body to `path`, and gives a name for it without its password or query, which may be secret. */
export async function download(address: string, path: string, reporter: Reporter): Promise<string> {
  if (!URL.canParse(address)) throw new SrTapeError('bad-url', `"${address}" is not a valid URL.`);
  const url = new URL(address);
  const label = `${url.origin}${url.pathname}`;
  // A plain request, and not a tunnel, is what proxies allow for http.
  const dispatcher = new EnvHttpProxyAgent({
    proxyTunnel: false,
    headersTimeout: SILENCE_MS_MAX,
    bodyTimeout: SILENCE_MS_MAX,
  });
  try {
    for (let attempt = 0; ; attempt++) {
      try {
        await save(await follow(url, dispatcher, reporter.signal), path, reporter);
        return label;
      } catch (error) {
        reporter.signal?.throwIfAborted();
        const [delay, cause] = [RETRY_DELAYS_MS[attempt], messageOf(error) || codeOf(error)];
        if (error instanceof SrTapeError || delay === undefined)
          throw new SrTapeError('download-failed', `Cannot download ${label}: ${cause}.`);
        reporter.warn(`Trying ${label} again: ${cause}.`);
        await sleep(delay, undefined, { signal: reporter.signal });
      }
    }
  } finally {
    await dispatcher.destroy();
  }
}

async function follow(
  first: URL,
  dispatcher: Dispatcher,
  signal: AbortSignal | undefined,
): Promise<Dispatcher.ResponseData> {
  let [url, authorization] = [first, credentialsFor(first)];
  for (let redirects = 0; redirects <= REDIRECTS_MAX; redirects++) {
    const response = await request(url, { dispatcher, signal, headers: { 'user-agent': 'sr-tape', authorization } });
    const { statusCode, headers } = response;
    if (statusCode === 200) return response;
    await response.body.dump();
    if (RETRIED_STATUSES.has(statusCode)) throw new Error(`the server answers ${statusCode}`);
    if (statusCode >= 400 || typeof headers.location !== 'string') {
      const advice =
        [401, 403, 404].includes(statusCode) && !authorization ? `. If it needs a token, set ${TOKEN_VARIABLE}` : '';
      throw new SrTapeError('download-failed', `the server answers ${statusCode}${advice}`);
    }
    url = new URL(headers.location, url);
    // Once dropped it stays dropped, so that another host cannot steer it.
    if (url.origin !== first.origin) authorization = undefined;
  }
  throw new SrTapeError('download-failed', `it redirects more than ${REDIRECTS_MAX} times`);
}

function credentialsFor({ username, password }: URL): string | undefined {
  if (username) return `Basic ${Buffer.from(decodeURIComponent(`${username}:${password}`)).toString('base64')}`;
  const token = process.env[TOKEN_VARIABLE]?.trim();
  return token ? `Bearer ${token}` : undefined;
}

async function save({ body, headers }: Dispatcher.ResponseData, path: string, reporter: Reporter): Promise<void> {
  const total = Number(headers['content-length']);
  async function* counted(): AsyncGenerator<Buffer> {
    let [size, head] = [0, Buffer.alloc(0)];
    for await (const chunk of body) {
      if (head.length < MAGIC.length) head = Buffer.concat([head, chunk]).subarray(0, MAGIC.length);
      size += chunk.length;
      reporter.progress(`Downloading: ${formatBytes(size)}${total > 0 ? ` of ${formatBytes(total)}` : ''}`);
      yield chunk;
      if (size > FOREIGN_BYTES_MAX && !head.equals(MAGIC)) return;
    }
  }
  await pipeline(counted(), createWriteStream(path));
}
