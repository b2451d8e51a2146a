import { setImmediate as nextTurn } from 'node:timers/promises';
import { type Criteria, snapshotsAgree } from '../differ/snapshot.ts';
import type { TwinFinder } from '../store/block.ts';
import { SnapshotReader } from '../store/steps.ts';
import type { Tape } from '../store/tape.ts';

const BACKLOG_MAX = { bytes: 16 * 1024 * 1024, steps: 64 };

/** Finds a run's first snapshot that differs from a tape's. It takes each as it comes, or first whole blocks by digest. */
export class Watch {
  divergedAt: number | undefined;
  readonly #reference: Tape;
  readonly #expected: SnapshotReader;
  readonly #criteria: Criteria;
  readonly #onError: (error: unknown) => void;
  readonly #queue: { step: number; payload: Buffer }[] = [];
  /** The steps before this one are left to `twinOf`. */
  #singlyFrom: number;
  #steps = 0;
  #backlogBytes = 0;
  #working: Promise<void> | undefined;

  constructor(reference: Tape, criteria: Criteria, startsWithBlocks: boolean, onError: (error: unknown) => void) {
    [this.#reference, this.#criteria, this.#onError] = [reference, criteria, onError];
    this.#expected = new SnapshotReader(reference);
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
    if (steps === 0) return undefined;
    // A damaged block is reported as its snapshots are read.
    const twin = await this.#reference.blockWith(firstStep, digest).catch(() => undefined);
    if (twin) return twin;
    // Where bytes differ and values agree, they go on doing so. A block at a time, comparing those would hold the server up.
    this.#singlyFrom = Math.min(this.#singlyFrom, this.#steps);
    for (const { kind, step, data } of records)
      if (kind === 'snapshot' && step < this.#singlyFrom) this.#enqueue(step, data);
    return void (await this.#working?.catch(() => undefined));
  };

  async close(): Promise<void> {
    await this.#working;
    this.#expected.close();
  }

  async caughtUp(): Promise<void> {
    await this.#working;
  }

  #enqueue(step: number, payload: Buffer): void {
    if (step >= (this.divergedAt ?? this.#reference.steps)) return;
    this.#queue.push({ step, payload });
    this.#backlogBytes += payload.length;
    if (this.#working) return;
    this.#working = this.#work();
    this.#working.catch(this.#onError);
  }

  async #work(): Promise<void> {
    // The server's next step is granted first, so that it works while we do.
    await nextTurn();
    for (let next = this.#queue.shift(); next; next = this.#queue.shift()) {
      this.#backlogBytes -= next.payload.length;
      if (this.divergedAt !== undefined && next.step > this.divergedAt) continue;
      if (!snapshotsAgree(await this.#expected.at(next.step), next.payload, this.#criteria))
        this.divergedAt = next.step;
    }
    this.#working = undefined;
  }
}
