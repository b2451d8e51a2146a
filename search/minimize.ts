// The one reducer, for inputs, hunks and suspects: one predicate, and passes that each propose smaller values.

export interface Predicate<Value> {
  /** For each candidate: itself, or a part of it, if that still shows what is looked for. */
  test(candidates: Value[], best: Value): Promise<(Value | undefined)[]>;
  /** With it, a candidate that has failed is not tried again. */
  keyOf?(candidate: Value): string;
  onBetter?(best: Value): Promise<void>;
}

/** `best` always shows what is looked for, so a search can be ended at any moment. */
export interface Reduction<Value> {
  readonly best: Value;
  /** Counts from 0, each time that the passes have all been made. */
  readonly round: number;
  /** Tests them all at once. The first that passes becomes the best, and its position is given. */
  adoptFirst(candidates: Value[]): Promise<number | undefined>;
  adopt(candidate: Value): Promise<boolean>;
}

export type Pass<Value> = (reduction: Reduction<Value>) => Promise<unknown>;

/** Makes the passes in order, again and again, until a whole round finds nothing better. */
export async function minimize<Value>(
  start: Value,
  passes: Pass<Value>[],
  predicate: Predicate<Value>,
): Promise<Value> {
  const { keyOf } = predicate;
  const failed = new Set<string>();
  const reduction = {
    best: start,
    round: 0,
    async adoptFirst(candidates: Value[]): Promise<number | undefined> {
      const untried = candidates.filter((candidate) => !keyOf || !failed.has(keyOf(candidate)));
      const results = untried.length > 0 ? await predicate.test(untried, reduction.best) : [];
      for (const [index, candidate] of untried.entries())
        if (keyOf && results[index] === undefined) failed.add(keyOf(candidate));
      const first = results.findIndex((result) => result !== undefined);
      if (first < 0) return undefined;
      reduction.best = results[first] as Value;
      await predicate.onBetter?.(reduction.best);
      return candidates.indexOf(untried[first] as Value);
    },
    adopt: async (candidate: Value): Promise<boolean> => (await reduction.adoptFirst([candidate])) !== undefined,
  };
  for (let before: Value | undefined; before !== reduction.best; reduction.round++) {
    before = reduction.best;
    for (const pass of passes) await pass(reduction);
  }
  return reduction.best;
}
