// When a server's silence is a stall. Time in which it could not have answered does not count.

import { readdirSync, readFileSync } from 'node:fs';
import type { ShimChannel } from '../builds/shim/channel.ts';

export const STALL_MS = 5000;
const LOOK_EVERY_MS = 250;
/** A look that comes this late means that this process was paused. */
const OWN_STALL_MS = 1000;
/** A hung server may start one busy thread after another, so only so many are waited out in one silence. */
const BUSY_THREADS_MAX = 8;

/** For each thread: how long it has run, and how long it has waited for a core. */
type Usage = Map<string, { ranMs: number; queuedMs: number }>;

function usageOf(pid: number | undefined): Usage {
  try {
    return new Map(
      readdirSync(`/proc/${pid}/task`).map((thread) => {
        const [ran = 0, queued = 0] = readFileSync(`/proc/${pid}/task/${thread}/schedstat`, 'utf8').split(' ');
        return [thread, { ranMs: Number(ran) / 1e6, queuedMs: Number(queued) / 1e6 }];
      }),
    );
  } catch {
    return new Map();
  }
}

/** How much of a stretch of time the server's busiest thread had the use of. */
function usedOf(passedMs: number, before: Usage, after: Usage): number {
  let [allRanMs, mostRanMs, mostQueuedMs] = [0, 0, 0];
  for (const [thread, { ranMs, queuedMs }] of after) {
    const earlier = before.get(thread) ?? { ranMs, queuedMs };
    allRanMs += ranMs - earlier.ranMs;
    mostRanMs = Math.max(mostRanMs, ranMs - earlier.ranMs);
    mostQueuedMs = Math.max(mostQueuedMs, queuedMs - earlier.queuedMs);
  }
  return Math.min(passedMs, Math.max(mostRanMs, allRanMs / BUSY_THREADS_MAX, passedMs - mostQueuedMs));
}

export class StallWatch {
  readonly #pid: number | undefined;
  readonly #onStall: (waitedMs: number) => void;
  readonly #timer = setInterval(() => this.#look(), LOOK_EVERY_MS);
  #limitMs = Number.POSITIVE_INFINITY;
  #silentMs = 0;
  #countedTo = 0;
  #excuses = 0;
  #ownWaits = 0;
  #usage: Usage | undefined;

  constructor(shim: ShimChannel | undefined, onStall: (waitedMs: number) => void) {
    [this.#pid, this.#onStall] = [shim?.pid, onStall];
    if (shim) shim.onLetGo = () => this.#excuses++ < BUSY_THREADS_MAX && this.#countAnew();
  }

  restart(limitMs: number): void {
    this.#limitMs = limitMs;
    this.#excuses = 0;
    this.#countAnew();
  }

  /** The server may be waiting for this. */
  excusing<Result>(ours: Promise<Result>): Promise<Result> {
    this.#ownWaits++;
    return ours.finally(() => this.#ownWaits--);
  }

  stop(): void {
    clearInterval(this.#timer);
  }

  #countAnew(): void {
    this.#silentMs = 0;
    this.#countedTo = performance.now();
    this.#usage = undefined;
  }

  #look(): void {
    const passedMs = performance.now() - this.#countedTo;
    if (this.#ownWaits > 0 || passedMs > LOOK_EVERY_MS + OWN_STALL_MS) return void this.#countAnew();
    // Most looks come just after a snapshot.
    const usage = this.#silentMs + passedMs > LOOK_EVERY_MS / 2 ? usageOf(this.#pid) : undefined;
    this.#silentMs += usage && this.#usage ? usedOf(passedMs, this.#usage, usage) : passedMs;
    this.#countedTo += passedMs;
    this.#usage = usage;
    if (this.#silentMs >= this.#limitMs) this.#onStall(this.#limitMs);
  }
}
