import { messageOf } from '../base/error.ts';
import type { Warn } from '../base/reporter.ts';
import { describeBreach, InvariantChecker } from '../invariants/checker.ts';
import type { Invariant } from '../invariants/invariant.ts';
import type { Direction, Profile } from '../wire/profile.ts';
import { GameView } from '../wire/view.ts';

/** Play comes first: past this share of the time, snapshots go unchecked. */
const TIME_LIMIT = { startMs: 100, share: 0.01 };
const SNAPSHOT_BYTES_MAX = 1024 * 1024;

/** Warns of a broken invariant while the player still remembers what they did. */
export class LiveInvariants {
  readonly #profile: Profile;
  readonly #warn: Warn;
  readonly #startedAt = performance.now();
  #checker: InvariantChecker | undefined;
  #spentMs = 0;

  constructor(invariants: Invariant[], profile: Profile, warn: Warn) {
    this.#checker = new InvariantChecker(invariants, profile);
    this.#profile = profile;
    this.#warn = warn;
  }

  frame(direction: Direction, step: number, payload: Buffer): void {
    const [checker, now] = [this.#checker, performance.now()];
    const hasTime = this.#spentMs < TIME_LIMIT.startMs + TIME_LIMIT.share * (now - this.#startedAt);
    try {
      if (direction === 'client') checker?.input(payload);
      else if (!hasTime || payload.length > SNAPSHOT_BYTES_MAX) checker?.skip();
      else
        for (const breach of checker?.snapshot(step, new GameView(payload, this.#profile)) ?? [])
          this.#warn(describeBreach(breach));
    } catch (error) {
      this.#warn(`${messageOf(error)} Invariants are not checked for the rest of this tape.`);
      this.#checker = undefined;
    }
    this.#spentMs += performance.now() - now;
  }
}
