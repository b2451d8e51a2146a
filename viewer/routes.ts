import type { IncomingMessage, ServerResponse } from 'node:http';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { codeOf, messageOf, SrTapeError } from '../base/error.ts';
import type { Choice, OpenPair, TapeCatalog } from './catalog.ts';
import { pageDocument } from './document.ts';
import { TimelineBuilder } from './timeline.ts';

interface Opened extends OpenPair {
  /** Started when the page first asks for the timeline. */
  builder?: TimelineBuilder;
}

const PAIRS_OPEN_MAX = 4;
const WARM_UP_STEPS = 20;
const HEADERS = { 'cache-control': 'no-store', 'x-content-type-options': 'nosniff', 'x-frame-options': 'DENY' };

/** Answers the page's requests, from the catalog and from nothing else. */
export class ViewerRoutes implements AsyncDisposable {
  /** The `Host` values that are ours. Any other means that a foreign page has had its name pointed at us. */
  readonly hosts = new Set<string>();
  readonly #catalog: TapeCatalog;
  readonly #opened = new Map<string, Promise<Opened>>();

  constructor(catalog: TapeCatalog) {
    this.#catalog = catalog;
  }

  async handle(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const send = (status: number, type: string, body: string): void =>
      void response.writeHead(status, { ...HEADERS, 'content-type': `${type}; charset=utf-8` }).end(body);
    const { host = '', origin = `http://${host}` } = request.headers;
    if (!this.hosts.has(host) || origin !== `http://${host}`)
      return send(403, 'text/plain', 'This Host or Origin is not allowed.');
    if (request.method !== 'GET') return send(405, 'text/plain', 'Only GET is allowed.');
    try {
      const { pathname, searchParams } = new URL(request.url ?? '', 'http://viewer');
      if (pathname === '/') return send(200, 'text/html', await pageDocument());
      send(200, 'application/json', JSON.stringify(await this.#answer(pathname, searchParams)));
    } catch (error) {
      send(codeOf(error)?.startsWith('no-such') ? 404 : 400, 'text/plain', messageOf(error));
    }
  }

  /** Cold code takes several times as long over a step, so this reads some while the browser starts. It never rejects. */
  async warmUp(choice: Choice): Promise<void> {
    const readSome = async ({ pair }: Opened): Promise<void> => {
      for (let left = WARM_UP_STEPS - 1; left >= 0; left--) {
        await pair.step(Math.floor((pair.steps * left) / WARM_UP_STEPS));
        await nextTurn();
      }
    };
    // A failure is reported when the page asks.
    await this.#open(choice)
      .then(readSome)
      .catch(() => undefined);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    for (const key of [...this.#opened.keys()]) await this.#close(key);
  }

  async #answer(route: string, query: URLSearchParams): Promise<unknown> {
    if (route === '/api/tapes') return this.#catalog.cards();
    const [run, a, b] = ['run', 'a', 'b'].map((name) => query.get(name) || undefined);
    const choice: Choice = run ? { run } : { a: a ?? '', b };
    if (route === '/api/overview') return (await this.#openAfresh(choice)).overview;
    if (route === '/api/timeline' || route === '/api/inputs') {
      const opened = await this.#open(choice);
      opened.builder ??= new TimelineBuilder(opened.pair);
      return opened.builder[route === '/api/inputs' ? 'inputs' : 'timeline'];
    }
    const part = (['step', 'tree', 'bytes', 'logs', 'world', 'history'] as const).find(
      (name) => route === `/api/${name}`,
    );
    if (!part) throw new SrTapeError('no-such-route', 'There is nothing here.');
    const [{ pair, builder }, step] = [await this.#open(choice), Number(query.get('n'))];
    builder?.pause();
    if (!Number.isInteger(step) || step < 0 || step >= pair.steps)
      throw new SrTapeError('no-such-step', `There is no step ${query.get('n')}.`);
    return part === 'history' ? pair.history(query.get('path') ?? '', step) : pair[part](step);
  }

  /** A tape that was being recorded has grown since. */
  async #openAfresh(choice: Choice): Promise<Opened> {
    const known = await this.#opened.get(JSON.stringify(choice));
    if (known?.pair.tapes.some(({ summary }) => !summary.complete)) await this.#close(JSON.stringify(choice));
    return this.#open(choice);
  }

  #open(choice: Choice): Promise<Opened> {
    const key = JSON.stringify(choice);
    const opened = this.#opened.get(key) ?? this.#catalog.open(choice);
    this.#opened.delete(key);
    this.#opened.set(key, opened);
    opened.catch(() => this.#opened.delete(key));
    const [oldest] = this.#opened.keys();
    if (oldest !== undefined && this.#opened.size > PAIRS_OPEN_MAX) void this.#close(oldest);
    return opened;
  }

  async #close(key: string): Promise<void> {
    const opened = this.#opened.get(key);
    this.#opened.delete(key);
    const close = async ({ pair, builder }: Opened): Promise<void> => {
      await builder?.stop();
      for (const tape of pair.tapes) await tape.close();
    };
    await opened?.then(close).catch(() => undefined);
  }
}
