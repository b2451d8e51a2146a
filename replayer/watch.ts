import { setImmediate as nextTurn } from 'node:timers/promises';
import { type Criteria, snapshotsAgree } from '../differ/snapshot.ts';
import type { BlockEntry } from '../store/contents.ts';
import type { Tape } from '../store/tape.ts';

const BACKLOG_MAX = { bytes: 16 * 1024 * 1024, steps: 64 };

/** Compares a run's snapshots with a tape's as they come, up to the first that differs. */
export class Watch {
  divergedAt: number | undefined;
  readonly #reference: Tape;
  readonly #criteria: Criteria;
  readonly #onError: (error: unknown) => void;
  readonly #queue: { step: number; payload: Buffer }[] = [];
  #open: { block: BlockEntry; snapshots: Buffer[] & Disposable } | undefined;
  #backlogBytes = 0;
  #working: Promise<void> | undefined;

  constructor(reference: Tape, criteria: Criteria, onError: (error: unknown) => void) {
    this.#reference = reference;
    this.#criteria = criteria;
    this.#onError = onError;
  }

  get isBehind(): boolean {
    return this.#backlogBytes > BACKLOG_MAX.bytes || this.#queue.length > BACKLOG_MAX.steps;
  }

  add(step: number, payload: Buffer): void {
    if (this.divergedAt !== undefined || step >= this.#reference.steps) return;
    this.#queue.push({ step, payload });
    this.#backlogBytes += payload.length;
    if (this.#working) return;
    this.#working = this.#work();
    this.#working.catch(this.#onError);
  }

  async close(): Promise<void> {
    await this.#working;
    this.#open?.snapshots[Symbol.dispose]();
    this.#open = undefined;
  }

  async caughtUp(): Promise<void> {
    await this.#working;
  }

  async #work(): Promise<void> {
    // The server's next step is granted first, so that it works while we do.
    await nextTurn();
    for (let next = this.#queue.shift(); next; next = this.#queue.shift()) {
      this.#backlogBytes -= next.payload.length;
      if (this.divergedAt !== undefined) continue;
      const expected = await this.#expectedAt(next.step);
      if (!snapshotsAgree(expected, next.payload, this.#criteria)) this.divergedAt = next.step;
    }
    this.#working = undefined;
  }

  /** Each block is freed as it is left. The garbage collector would let dozens pile up first. */
  async #expectedAt(step: number): Promise<Buffer> {
    const block = this.#reference.blockAt(step);
    if (this.#open?.block !== block) {
      this.#open?.snapshots[Symbol.dispose]();
      this.#open = { block, snapshots: await this.#reference.borrowSnapshots(block) };
    }
    return this.#open.snapshots[step - block.firstStep] as Buffer;
  }
}
