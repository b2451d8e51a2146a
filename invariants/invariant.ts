import type { Value } from '../wire/value.ts';
import type { GameView } from '../wire/view.ts';

export interface WorldAtStep {
  value: Value;
  /** Of all its types and fields. */
  names: ReadonlySet<string>;
}

/** What an invariant is asked about. */
export interface Moment {
  now: GameView;
  before: GameView | undefined;
  world?: WorldAtStep;
  worldBefore?: WorldAtStep;
  /** The actions that were sent between the two. */
  inputs: Value[];
  /** Those, and the earlier ones that the server may not have applied by `before`. */
  recentInputs: Value[];
}

export interface Invariant {
  name: string;
  /** True if it holds, and otherwise what is wrong. Nothing if it does not apply. */
  check(moment: Moment): true | string | undefined;
  /** It applies only to a run with `--world`. */
  readsWorld?: boolean;
  /** The config's file and line, for one that a user wrote. */
  place?: string;
  /** The fields that it has asked for in vain, and that no snapshot has had. */
  unseenFields?(): string[];
}
