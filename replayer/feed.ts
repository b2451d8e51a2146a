import type { StepPlan } from '../store/plans.ts';
import type { TracedServer } from './traced-launch.ts';

/** Gives a driver each step's plan in turn. A promise makes the step late in real time. */
export interface Feed {
  take(step: number): StepPlan | Promise<StepPlan>;
}

/** A feed that decides each step's inputs once it has seen the snapshot before. */
export interface Player extends Feed {
  /** False ends the run. */
  see(step: number, payload: Buffer): boolean;
  /** Is called before the first step. */
  follow?(server: TracedServer): void;
}

const PLANS_AHEAD = { least: 256, most: 512 };

/** Reads plans well ahead, so that no step waits for the disk. After the last one, every step is idle. */
export class PrefetchingFeed implements Feed {
  readonly #plans: AsyncIterator<StepPlan>;
  readonly #ready: StepPlan[] = [];
  #filling: Promise<void> | undefined;
  #isExhausted = false;

  private constructor(plans: AsyncIterator<StepPlan>) {
    this.#plans = plans;
  }

  static async open(plans: AsyncIterator<StepPlan>): Promise<PrefetchingFeed> {
    const feed = new PrefetchingFeed(plans);
    await feed.#fill();
    return feed;
  }

  take(step: number): StepPlan | Promise<StepPlan> {
    if (this.#ready.length < PLANS_AHEAD.least && !this.#isExhausted && !this.#filling) {
      this.#filling = this.#fill();
      // A failure is reported by the take that comes to need these plans.
      this.#filling.catch(() => undefined);
    }
    const plan = this.#ready.shift();
    if (plan) return plan;
    return this.#filling?.then(() => this.take(step)) ?? { step, inputs: [], gapMs: 0 };
  }

  async #fill(): Promise<void> {
    while (this.#ready.length < PLANS_AHEAD.most && !this.#isExhausted) {
      const next = await this.#plans.next();
      if (next.done) this.#isExhausted = true;
      else this.#ready.push(next.value);
    }
    this.#filling = undefined;
  }
}
