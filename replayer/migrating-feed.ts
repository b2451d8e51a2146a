import { type StepPlan, withPayloads } from '../store/plans.ts';
import { migrateBatch } from '../wire/migrations/inputs.ts';
import type { Profile } from '../wire/profile.ts';
import type { Feed } from './feed.ts';

/** Gives each input the form that the server's protocol version wants. */
export class MigratingFeed implements Feed {
  /** Until the first snapshot shows it, this is a guess. */
  version: number | undefined;
  /** An input went out before the first snapshot was whole, in a form that the server does not have. */
  guessedWrong = false;
  hasMigrated = false;
  readonly #feed: Feed;
  readonly #from: number | undefined;
  readonly #profile: Profile;
  #guesses: { payload: Buffer; sent: Buffer }[] | undefined = [];

  constructor(feed: Feed, from: number | undefined, likelyVersion: number | undefined, profile: Profile) {
    this.#feed = feed;
    this.#from = from;
    this.#profile = profile;
    this.version = likelyVersion;
  }

  take(step: number): StepPlan | Promise<StepPlan> {
    const plan = this.#feed.take(step);
    if (this.#profile.migrations.length === 0) return plan;
    return plan instanceof Promise ? plan.then((ready) => this.#migrate(ready)) : this.#migrate(plan);
  }

  learnVersion(version: number | undefined): void {
    this.version = version;
    this.guessedWrong = !!this.#guesses?.some(({ payload, sent }) => !this.#formOf(payload).equals(sent));
    this.#guesses = undefined;
  }

  #formOf(payload: Buffer): Buffer {
    const [from, to] = [this.#from, this.version];
    return to === undefined ? payload : migrateBatch(payload, { from, to }, this.#profile);
  }

  #migrate(plan: StepPlan): StepPlan {
    return withPayloads(plan, (payload) => {
      const sent = this.#formOf(payload);
      this.#guesses?.push({ payload, sent });
      this.hasMigrated ||= sent !== payload;
      return sent;
    });
  }
}
