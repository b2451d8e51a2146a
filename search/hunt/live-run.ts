import { EventEmitter, on } from 'node:events';
import type { Player } from '../../replayer/feed.ts';
import type { Trial } from '../../replayer/run.ts';
import type { Runner } from '../../replayer/runner.ts';
import type { TracedServer } from '../../replayer/traced-launch.ts';
import type { StepPlan } from '../../store/plans.ts';
import { Script } from '../../store/script.ts';
import { idleUntil } from '../../store/script-edits.ts';
import { IDLE } from '../../wire/batches.ts';
import type { Signs } from './stages/signs.ts';

/** A run that its caller plays: each snapshot is answered with one batch. */
export class LiveRun implements Player {
  readonly done: Promise<Trial>;
  /** The run ends with this step's snapshot. */
  lastStep: number;
  readonly #events = new EventEmitter();
  readonly #snapshots = on(this.#events, 'snapshot', { close: ['end'] });
  readonly #batches = on(this.#events, 'batch');
  readonly #reports = on(this.#events, 'report', { close: ['end'] });
  readonly #signs: Signs | undefined;

  constructor(runner: Runner, steps: number, entropy: string, signs: Signs | undefined) {
    this.#signs = signs;
    this.lastStep = steps - 1;
    this.done = runner.run({
      script: idleUntil(Script.ofBatches('the hunt', []), steps),
      purpose: 'Hunting',
      player: this,
      entropy,
      onReport: signs && (() => this.#events.emit('report')),
    });
    void this.done.catch(() => undefined).then(() => this.#events.emit('end'));
  }

  /** Nothing once the run is over. */
  async nextSnapshot(): Promise<Buffer | undefined> {
    // The world comes on another socket, ahead of the shim's report. A seed repeats only if it is waited for.
    if (this.#signs) await this.#reports.next();
    return (await this.#snapshots.next()).value?.[0];
  }

  follow(server: TracedServer): void {
    this.#signs?.follow(server);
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
