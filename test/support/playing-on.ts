// A recorder that is given keys and requests, and a client that stays connected meanwhile.
import { EventEmitter, once } from 'node:events';
import { connect, type Socket } from 'node:net';
import { decode } from '@msgpack/msgpack';
import { batch, framed, onFrames } from './player.ts';
import type { Running, Sandbox } from './sandbox.ts';

export interface Snapshot {
  tick: number;
  entities: { entity_id: number; x: number; y: number }[];
  state?: unknown;
}

export const snapshotOf = (payload: Uint8Array): Snapshot => decode(payload) as Snapshot;

export const placeOf = ({ entities }: Snapshot, id = 1): { x: number; y: number } =>
  entities.find(({ entity_id }) => entity_id === id) ?? { x: Number.NaN, y: Number.NaN };

export class Client {
  readonly socket: Socket;
  readonly payloads: Buffer[] = [];
  /** It throws on a frame that is not whole. */
  readonly seen: Snapshot[] = [];
  readonly sent: Buffer[] = [];
  readonly #changes = new EventEmitter();

  constructor(port: number, onSnapshot?: (snapshot: Snapshot, client: Client) => void) {
    this.socket = connect({ port, host: '127.0.0.1', noDelay: true }).on('error', () => undefined);
    this.socket.on('close', () => this.#changes.emit('change'));
    onFrames(this.socket, (payload) => {
      this.payloads.push(payload);
      this.seen.push(snapshotOf(payload));
      onSnapshot?.(this.seen.at(-1) as Snapshot, this);
      this.#changes.emit('change');
    });
  }

  get ticks(): number[] {
    return this.seen.map(({ tick }) => tick);
  }

  /** The places among its snapshots at which the tick did not go on by one. */
  get jumps(): number[] {
    return this.ticks.flatMap((tick, index, ticks) => (index > 0 && tick !== (ticks[index - 1] ?? 0) + 1 ? index : []));
  }

  press(...actions: unknown[]): void {
    this.sent.push(batch(this.sent.length, ...actions));
    this.socket.write(framed(this.sent.at(-1) as Buffer));
  }

  async until(holds: () => unknown): Promise<void> {
    while (!holds()) {
      if (this.socket.closed) throw new Error(`The connection closed after the ticks ${this.ticks.slice(-5)}.`);
      await once(this.#changes, 'change');
    }
  }

  /** Resolves after this many more snapshots, with the last. */
  async steps(count: number): Promise<Snapshot> {
    const wanted = this.seen.length + count;
    await this.until(() => this.seen.length >= wanted);
    return this.seen[wanted - 1] as Snapshot;
  }

  async leave(): Promise<void> {
    if (!this.socket.closed) await once(this.socket.end(), 'close').catch(() => undefined);
  }
}

export class Recorder {
  readonly running: Running;
  readonly #box: Sandbox;

  constructor(box: Sandbox, ...flags: string[]) {
    this.#box = box;
    this.running = box.start('record', '--listen', '0', '--json', ...flags);
  }

  async connect(onSnapshot?: ConstructorParameters<typeof Client>[1]): Promise<Client> {
    return new Client(await this.running.port(), onSnapshot);
  }

  type(line: string): void {
    this.running.child.stdin?.write(`${line}\n`);
  }

  /** The answer, with its status. */
  async post(route: string, body: object = {}) {
    await this.running.port();
    const { url, token } = JSON.parse(this.#box.read(`recordings/.recorder-${this.running.child.pid}.json`));
    const headers = { authorization: `Bearer ${token}` };
    const response = await fetch(new URL(route, url), { method: 'POST', headers, body: JSON.stringify(body) });
    return { status: response.status, ...JSON.parse(await response.text()) };
  }

  /** Resolves once a second server has come to wait at the mark for the `count`-th time. */
  async standby(count = 1): Promise<void> {
    await this.running.waitFor(new RegExp(`(A second server waits at the mark[^]*?){${count}}`));
  }

  /** What it said of each tape, once it has ended. */
  async tapes() {
    const { stdout } = await this.running.finished;
    return stdout
      .split('\n')
      .slice(1, -1)
      .map((line) => JSON.parse(line));
  }
}
