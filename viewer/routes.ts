import type { IncomingMessage, ServerResponse } from 'node:http';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { codeOf, messageOf, SrTapeError } from '../base/error.ts';
import type { Criteria } from '../differ/snapshot.ts';
import type { Store } from '../store/store.ts';
import { pageDocument } from './document.ts';
import type { Overview, TapeCard } from './model.ts';
import { cardOf, Pair } from './pair.ts';
import { Survey } from './survey.ts';

interface Opened {
  pair: Pair;
  /** Started when the page first asks for the timeline. */
  survey?: Survey;
}

const PAIRS_OPEN_MAX = 4;
const WARM_UP_STEPS = 20;
const HEADERS = { 'cache-control': 'no-store', 'x-content-type-options': 'nosniff', 'x-frame-options': 'DENY' };

/** Answers the page's requests: from the store's tapes and from the files that it was given, and from nothing else. */
export class ViewerRoutes implements AsyncDisposable {
  /** The `Host` values that are ours. Any other means that a foreign page has had its name pointed at us. */
  readonly hosts = new Set<string>();
  /** Paths by the id under which the page knows them. */
  readonly files = new Map<string, string>();
  readonly #store: Store;
  readonly #criteria: Criteria;
  readonly #opened = new Map<string, Promise<Opened>>();

  constructor(store: Store, criteria: Criteria) {
    this.#store = store;
    this.#criteria = criteria;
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
  async warmUp(ids: string[]): Promise<void> {
    const readSome = async ({ pair }: Opened): Promise<void> => {
      for (let left = WARM_UP_STEPS - 1; left >= 0; left--) {
        await pair.step(Math.floor((pair.steps * left) / WARM_UP_STEPS));
        await nextTurn();
      }
    };
    // A failure is reported when the page asks.
    await this.#open(ids)
      .then(readSome)
      .catch(() => undefined);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    for (const key of [...this.#opened.keys()]) await this.#close(key);
  }

  async #answer(route: string, query: URLSearchParams): Promise<unknown> {
    if (route === '/api/tapes') return this.#cards();
    const ids = ['a', 'b'].flatMap((name) => query.get(name) || []);
    const step = async (): Promise<[Pair, number]> => {
      const [{ pair, survey }, number] = [await this.#open(ids), Number(query.get('n'))];
      survey?.giveWay();
      if (Number.isInteger(number) && number >= 0 && number < pair.steps) return [pair, number];
      throw new SrTapeError('no-such-step', `There is no step ${query.get('n')}.`);
    };
    switch (route) {
      case '/api/overview': {
        const { pair } = await this.#open(ids);
        const sides = pair.tapes.map((tape, side) => cardOf(ids[side] ?? '', tape));
        return { sides, firstStep: 0, lastStep: pair.steps - 1 } satisfies Overview;
      }
      case '/api/timeline': {
        const opened = await this.#open(ids);
        opened.survey ??= new Survey(opened.pair, 0, opened.pair.steps - 1);
        return opened.survey.timeline;
      }
      case '/api/step':
        return step().then(([pair, number]) => pair.step(number));
      case '/api/trees':
        return step().then(([pair, number]) => pair.trees(number));
      case '/api/bytes':
        return step().then(([pair, number]) => pair.bytes(number));
      case '/api/history':
        return step().then(([pair, number]) => pair.history(query.get('path') ?? '', number));
      default:
        throw new SrTapeError('no-such-route', 'There is nothing here.');
    }
  }

  async #cards(): Promise<TapeCard[]> {
    const stored = (await this.#store.entries()).flatMap(({ id, manifest }) =>
      manifest ? [cardOf(id, manifest)] : [],
    );
    for (const [id, path] of this.files) {
      await using tape = await this.#store.open(path);
      stored.push({ ...cardOf(id, tape), name: path });
    }
    return stored;
  }

  #open(ids: string[]): Promise<Opened> {
    const key = ids.join(' ');
    const opened = this.#opened.get(key) ?? this.#pairOf(ids).then((pair): Opened => ({ pair }));
    this.#opened.delete(key);
    this.#opened.set(key, opened);
    opened.catch(() => this.#opened.delete(key));
    const [oldest] = this.#opened.keys();
    if (oldest !== undefined && this.#opened.size > PAIRS_OPEN_MAX) void this.#close(oldest);
    return opened;
  }

  async #pairOf([first = '', second]: string[]): Promise<Pair> {
    const reference = await this.#referenceOf(first);
    const tapes: Pair['tapes'] =
      second === undefined
        ? [await this.#store.open(reference)]
        : await this.#store.openPair(reference, await this.#referenceOf(second));
    return new Pair(tapes, this.#criteria);
  }

  async #referenceOf(id: string): Promise<string> {
    const reference = this.files.get(id) ?? ((await this.#store.has(id)) ? id : undefined);
    if (reference === undefined) throw new SrTapeError('no-such-tape', `There is no tape ${id} in the store.`);
    return reference;
  }

  async #close(key: string): Promise<void> {
    const opened = this.#opened.get(key);
    this.#opened.delete(key);
    const close = async ({ pair, survey }: Opened): Promise<void> => {
      await survey?.stop();
      for (const tape of pair.tapes) await tape.close();
    };
    await opened?.then(close).catch(() => undefined);
  }
}
