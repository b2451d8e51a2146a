import { addAbortListener } from 'node:events';
import type { Reporter } from '../../base/reporter.ts';
import type { Build } from '../../builds/build.ts';
import type { Moment } from './moment.ts';
import type { Reached } from './reach.ts';

/** A server that is on its way to a moment, or waits there, before anybody has asked for it. */
export class Standby implements AsyncDisposable {
  readonly moment: Moment;
  /** Resolves to nothing if it did not get there. */
  readonly reached: Promise<Reached | undefined>;
  isReady = false;
  readonly #cancel = new AbortController();
  #progress: Reporter['progress'] = () => undefined;
  #hasDied = false;

  constructor(moment: Moment, reach: (watch: Omit<Reporter, 'warn'>) => Promise<Reached | undefined>) {
    this.moment = moment;
    this.reached = reach({ progress: (text) => this.#progress(text), signal: this.#cancel.signal }).then((reached) => {
      this.isReady = reached !== undefined;
      void reached?.server.died?.then(() => {
        this.#hasDied = true;
      });
      return reached;
    });
  }

  /** Waits for it. Nothing if it has failed, or is not what `build` would start now. */
  async take(build: Build, { progress, signal }: Omit<Reporter, 'warn'>): Promise<Reached | undefined> {
    this.#progress = progress;
    using _abort = signal && addAbortListener(signal, () => this.#cancel.abort(signal.reason));
    const reached = await this.reached;
    if (!reached) return undefined;
    const { origin, shim, startNotes } = reached.server;
    const isOtherBuild = build.origin.binaryHash !== null && build.origin.binaryHash !== origin.binaryHash;
    if (!(this.#hasDied || shim?.isClosed || isOtherBuild || (await startNotes?.isStale()))) return reached;
    await reached.release();
    return undefined;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#cancel.abort();
    await (await this.reached)?.release();
  }
}
