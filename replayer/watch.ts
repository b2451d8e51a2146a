import { setImmediate as nextTurn } from 'node:timers/promises';
import { type Criteria, snapshotsAgree } from '../differ/snapshot.ts';
import type { TwinFinder } from '../store/block.ts';
import type { BlockEntry } from '../store/contents.ts';
import type { Tape } from '../store/tape.ts';

const BACKLOG_MAX = { bytes: 16 * 1024 * 1024, steps: 64 };

/**
 * Compares a run's snapshots with a tape's, up to the first that differs. It takes each as it comes, or first whole blocks
 * by their digests, which needs nothing inflated.
 */
export class Watch {
  divergedAt: number | undefined;
  readonly #reference: Tape;
  readonly #criteria: Criteria;
  readonly #queue: { step: number; payload: Buffer }[] = [];
  /** The steps before this one are left to `twinOf`. */
  #singlyFrom: number;
  #steps = 0;
  #open: { block: BlockEntry; snapshots: Buffer[] & Disposable } | undefined;
  #backlogBytes = 0;
  #working: Promise<void> | undefined;
  #failure: { error: unknown } | undefined;
  onError: (error: unknown) => void = () => undefined;

  constructor(reference: Tape, criteria: Criteria, startsWithBlocks: boolean) {
    this.#reference = reference;
    this.#criteria = criteria;
    this.#singlyFrom = startsWithBlocks ? Number.POSITIVE_INFINITY : 0;
  }

  /** A stepped run can wait, and one that diverges early should end early. */
  isBehind(isStepped: boolean): boolean {
    const stepsMax = Math.min(BACKLOG_MAX.steps, isStepped ? this.#steps / 2 : BACKLOG_MAX.steps);
    return this.#backlogBytes > BACKLOG_MAX.bytes || this.#queue.length > stepsMax;
  }

  add(step: number, payload: Buffer): void {
    this.#steps = step + 1;
    if (step >= this.#singlyFrom) this.#enqueue(step, payload);
  }

  readonly twinOf: TwinFinder = async ({ firstStep, steps, records }, digest) => {
    if (steps === 0 || firstStep >= this.#reference.steps) return undefined;
    const entry = this.#reference.blockAt(firstStep);
    if (entry.firstStep === firstStep && entry.digest === digest)
      return this.#reference.storedBlock(entry).catch((error: unknown) => void this.#fail(error));
    // Where bytes differ and values agree, they go on doing so. A block at a time, comparing those would hold the server up.
    this.#singlyFrom = Math.min(this.#singlyFrom, this.#steps);
    for (const { kind, step, data } of records)
      if (kind === 'snapshot' && step < this.#singlyFrom) this.#enqueue(step, data);
    await this.#working;
    return undefined;
  };

  async close(): Promise<void> {
    await this.#working;
    this.#open?.snapshots[Symbol.dispose]();
    this.#open = undefined;
    if (this.#failure) throw this.#failure.error;
  }

  async caughtUp(): Promise<void> {
    await this.#working;
  }

  #isOpen(step: number): boolean {
    return !this.#failure && step < (this.divergedAt ?? this.#reference.steps);
  }

  #enqueue(step: number, payload: Buffer): void {
    if (!this.#isOpen(step)) return;
    this.#queue.push({ step, payload });
    this.#backlogBytes += payload.length;
    this.#working ??= this.#work();
  }

  async #work(): Promise<void> {
    // The server's next step is granted first, so that it works while we do.
    await nextTurn();
    for (let next = this.#queue.shift(); next; next = this.#queue.shift()) {
      this.#backlogBytes -= next.payload.length;
      if (!this.#isOpen(next.step)) continue;
      try {
        if (!snapshotsAgree(await this.#expectedAt(next.step), next.payload, this.#criteria))
          this.divergedAt = next.step;
      } catch (error) {
        this.#fail(error);
      }
    }
    this.#working = undefined;
  }

  #fail(error: unknown): void {
    this.#failure ??= { error };
    this.onError(error);
  }

  /** Each block is freed as it is left. The garbage collector would let dozens pile up first. */
  async #expectedAt(step: number): Promise<Buffer> {
    const block = this.#reference.blockAt(step);
    if (this.#open?.block !== block) {
      this.#open?.snapshots[Symbol.dispose]();
      this.#open = undefined;
      this.#open = { block, snapshots: await this.#reference.borrowSnapshots(block) };
    }
    return this.#open.snapshots[step - block.firstStep] as Buffer;
  }
}
