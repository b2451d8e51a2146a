import type { Difference } from './change.ts';
import { generalPath } from './path.ts';

/** The most changes of one step that a result lists. */
export const CHANGES_MAX = 10_000;

/** Keeps a diff small where most of a huge snapshot differs. */
export class RepeatCounter {
  readonly #counts = new Map<string | undefined, number>();
  readonly #firsts = new Map<string, Difference>();

  /** True if the difference is now one of the `repeats` of an earlier one. `rule` is the one that hides it. */
  folds(difference: Difference, rule: string | undefined): boolean {
    const count = this.#counts.get(rule) ?? 0;
    this.#counts.set(rule, count + 1);
    if (count < CHANGES_MAX) return false;
    const key = `${rule} ${difference.kind} ${difference.isStructural} ${generalPath(difference.path)}`;
    const first = this.#firsts.get(key);
    if (first) first.repeats = (first.repeats ?? 0) + 1;
    else this.#firsts.set(key, difference);
    return first !== undefined;
  }
}

export function countOf(differences: Difference[]): number {
  return differences.reduce((sum, { repeats = 0 }) => sum + 1 + repeats, 0);
}
