// The time that `--for` gives a hunt, and how it is shared out.

import type { Project } from '../../config/project.ts';

/** Once there is something to shrink, so much of the time is left for that. */
const SHRINKING_SHARE = 0.3;
/** What has been seen in time may still be confirmed for so long. */
const GRACE_MS = 10_000;
const TIMEOUT_MS_MAX = 2 ** 31 - 1;

export class HuntClock {
  readonly #wholeMs: number;
  readonly #endsAt: number;

  /** With no time, nothing is ever late. */
  constructor(ms = Number.POSITIVE_INFINITY) {
    [this.#wholeMs, this.#endsAt] = [ms, performance.now() + ms];
  }

  get leftMs(): number {
    return this.#endsAt - performance.now();
  }

  /** Whether exploring must end, if it would take `moreMs` to check what has been played. */
  isLate(moreMs: number, hasToShrink: boolean): boolean {
    return this.leftMs - moreMs < (hasToShrink ? SHRINKING_SHARE * this.#wholeMs : 0);
  }

  /** Does work whose signal is aborted after a share of the time left, or with none after the grace. False if that cut it short. */
  async limit(
    project: Project,
    share: number | undefined,
    work: (limited: Project) => Promise<unknown>,
  ): Promise<boolean> {
    const [timeout, { reporter }] = [new AbortController(), project];
    const ms = share === undefined ? this.leftMs + GRACE_MS : this.leftMs * share;
    const timer = ms < TIMEOUT_MS_MAX ? setTimeout(() => timeout.abort(), ms) : undefined;
    const signal = AbortSignal.any([reporter.signal ?? [], timeout.signal].flat());
    try {
      if (ms > 0) await work({ ...project, reporter: { ...reporter, signal } });
    } catch (error) {
      if (!signal.aborted) throw error;
    } finally {
      clearTimeout(timer);
    }
    reporter.signal?.throwIfAborted();
    return ms > 0 && !timeout.signal.aborted;
  }
}
