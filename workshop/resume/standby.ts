import type { Reporter } from '../../base/reporter.ts';
import { within } from '../../base/wait.ts';
import type { Build } from '../../builds/build.ts';
import type { Moment } from './moment.ts';
import type { Reached } from './reach.ts';

/** Who follows some work, and can end it. */
export type Watch = Omit<Reporter, 'warn'>;

/** A server that is on its way to a moment, or waits there, before anybody has asked for it. */
export class Standby implements AsyncDisposable {
  readonly moment: Moment;
  isReady = false;
  readonly #reached: Promise<Reached | undefined>;
  readonly #cancel = new AbortController();
  #progress: Watch['progress'] | undefined;
  #hasDied = false;

  /** `reach` gives nothing if the server does not get there. */
  constructor(moment: Moment, reach: (watch: Watch) => Promise<Reached | undefined>) {
    this.moment = moment;
    const watch: Watch = { progress: (text) => this.#progress?.(text), signal: this.#cancel.signal };
    this.#reached = reach(watch).then((reached) => {
      this.isReady = reached !== undefined;
      void reached?.server.died?.then(() => {
        this.#hasDied = true;
      });
      return reached;
    });
  }

  /** It goes on if this wait is ended, since the next caller may want it too. */
  async arrival({ progress, signal }: Watch): Promise<Reached | undefined> {
    this.#progress = progress;
    return within(Number.POSITIVE_INFINITY, this.#reached, signal).finally(() => {
      if (this.#progress === progress) this.#progress = undefined;
    });
  }

  /** Why the server that has arrived is not what `build` would start now. */
  async problemWith({ server: { origin, shim, startNotes } }: Reached, build: Build): Promise<string | undefined> {
    if (this.#hasDied || shim?.isClosed) return 'has ended';
    const isOtherBuild = build.origin.binaryHash !== null && build.origin.binaryHash !== origin.binaryHash;
    return isOtherBuild || (await startNotes?.isStale()) ? 'is older than its binary or its content' : undefined;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#cancel.abort();
    await (await this.#reached)?.release();
  }
}
