import { EventEmitter, on } from 'node:events';
import type { Player } from '../../replayer/feed.ts';
import type { Trial } from '../../replayer/run.ts';
import type { Runner } from '../../replayer/runner.ts';
import type { StepPlan } from '../../store/plans.ts';
import { Script } from '../../store/script.ts';
import { IDLE } from '../../wire/batches.ts';

/** A run that its caller plays: each snapshot is answered with one batch. */
export class LiveRun implements Player {
  readonly done: Promise<Trial>;
  /** The run ends with this step's snapshot. */
  lastStep: number;
  readonly #events = new EventEmitter();
  readonly #snapshots = on(this.#events, 'snapshot', { close: ['end'] });
  readonly #batches = on(this.#events, 'batch');

  constructor(runner: Runner, steps: number, entropy: string) {
    this.lastStep = steps - 1;
    this.done = runner.run({
      script: Script.ofBatches('the hunt', []).idleUntil(steps),
      purpose: 'Hunting',
      player: this,
      entropy,
    });
    void this.done.catch(() => undefined).then(() => this.#events.emit('end'));
  }

  /** Nothing once the run is over. */
  async nextSnapshot(): Promise<Buffer | undefined> {
    return (await this.#snapshots.next()).value?.[0];
  }

  answer(batch: Buffer): void {
    this.#events.emit('batch', batch);
  }

  /** Lets the run end without its caller. */
  abandon(): void {
    this.lastStep = 0;
    this.answer(IDLE);
  }

  see(step: number, payload: Buffer): boolean {
    this.#events.emit('snapshot', payload);
    return step < this.lastStep;
  }

  take(step: number): StepPlan | Promise<StepPlan> {
    if (step === 0) return { step, inputs: [], gapMs: 0 };
    return this.#batches
      .next()
      .then(({ value: [payload] }) => ({ step, inputs: [{ index: step - 1, payload }], gapMs: 0 }));
  }
}
