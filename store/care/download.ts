import { createWriteStream } from 'node:fs';
import { unescape as percentDecoded } from 'node:querystring';
import { pipeline } from 'node:stream/promises';
import { type Dispatcher, EnvHttpProxyAgent, errors, interceptors, request } from 'undici';
import { codeOf, hasCode, messageOf, SrTapeError } from '../../base/error.ts';
import type { Reporter } from '../../base/reporter.ts';
import { formatBytes } from '../../base/units.ts';
import { MAGIC } from '../file-format.ts';

const TOKEN_VARIABLE = 'SR_TAPE_TOKEN';
const REDIRECTS_MAX = 10;
const RETRIES = {
  maxRetries: 3,
  minTimeout: 250,
  timeoutFactor: 3.5,
  statusCodes: [408, 425, 429, 500, 502, 503, 504],
};
const BAD_REDIRECTS = `it redirects more than ${REDIRECTS_MAX} times, or in a circle`;
const BROKE_OFF = 'the download broke off';
const SILENCE_MS_MAX = 30_000;
/** Enough of a file that is no tape for the reader to say what it is instead. */
const FOREIGN_BYTES_MAX = 64 * 1024;

/** Saves a URL's body to `path`, and gives a name for it without its password or query, which may be secret. */
export async function download(
  address: string,
  path: string,
  reporter: Reporter,
  silenceMs: number = SILENCE_MS_MAX,
): Promise<string> {
  if (!URL.canParse(address))
    throw new SrTapeError('bad-url', `"${address.replace(/\/\/.*@|\?.*/g, '…')}" is not a valid URL.`);
  const url = new URL(address);
  const label = `${url.origin}${url.pathname}`;
  // A plain request, and not a tunnel, is what proxies allow for http.
  const agent = new EnvHttpProxyAgent({ proxyTunnel: false });
  // These go with each request, since the agent does not pass its own on to a plain proxy.
  const timeouts = { headersTimeout: silenceMs, bodyTimeout: silenceMs };
  // The redirect interceptor drops the token on the way to another origin.
  const dispatcher = agent.compose(
    interceptors.retry(RETRIES),
    interceptors.redirect({ maxRedirections: REDIRECTS_MAX }),
  );
  const headers = { 'user-agent': 'sr-tape', authorization: credentialsFor(url) };
  let hasBegun = false;
  const attempt = async (): Promise<void> => {
    hasBegun = false;
    const response = await request(url, { dispatcher, headers, ...timeouts, signal: reporter.signal });
    hasBegun = response.statusCode === 200;
    if (hasBegun) return save(response, path, reporter);
    await response.body.dump();
    throw new Error(refusalOf(response, headers.authorization !== undefined));
  };
  try {
    // The retry interceptor resumes a body that broke off. Where the server takes no ranges, start over.
    for (let restarts = 0; ; restarts++) {
      try {
        await attempt();
        return label;
      } catch (error) {
        if (!hasBegun || restarts === RETRIES.maxRetries || reporter.signal?.aborted) throw error;
        reporter.warn(`Trying ${label} again from the start: ${BROKE_OFF}.`);
      }
    }
  } catch (error) {
    reporter.signal?.throwIfAborted();
    throw new SrTapeError(
      'download-failed',
      `Cannot download ${label}: ${hasBegun && !hasCode(error, 'ENOSPC') ? BROKE_OFF : describeFailure(error)}.`,
    );
  } finally {
    await agent.destroy();
  }
}

function describeFailure(error: unknown): string | undefined {
  if (error instanceof errors.RequestRetryError && error.statusCode >= 400)
    return `the server answers ${error.statusCode}`;
  // undici refuses a redirect to a URL that it has been to, and has no code for just that.
  return /^Redirect loop/.test(messageOf(error)) ? BAD_REDIRECTS : messageOf(error) || codeOf(error);
}

function refusalOf({ statusCode, headers }: Dispatcher.ResponseData, hasCredentials: boolean): string {
  if (statusCode < 400 && headers.location) return BAD_REDIRECTS;
  const mayNeedToken = [401, 403, 404].includes(statusCode) && !hasCredentials;
  return `the server answers ${statusCode}${mayNeedToken ? `. If it needs a token, set ${TOKEN_VARIABLE}` : ''}`;
}

function credentialsFor({ username, password }: URL): string | undefined {
  if (username) return `Basic ${Buffer.from(percentDecoded(`${username}:${password}`)).toString('base64')}`;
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
