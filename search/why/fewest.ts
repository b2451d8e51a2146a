// Delta debugging over changes of which some sets do not build.

/** `unknown` is a set that does not build, or fails in another way. */
export type SubsetResult = 'fails' | 'passes' | 'unknown';

/** Past this many that cannot go alone, their pairs are too many to try. */
const PAIRED_MAX = 6;

/** `decisive` are those without which it passes. The others may be there only so that it builds. */
export async function fewestThatFail<Item>(
  all: Item[],
  outcomeOf: (items: Item[]) => Promise<SubsetResult>,
): Promise<{ fewest: Item[]; decisive: Item[] }> {
  const known = new Map<string, SubsetResult>([['', 'passes']]);
  const test = async (items: Item[]): Promise<SubsetResult> => {
    const key = items.map((item) => all.indexOf(item)).join();
    const outcome = known.get(key) ?? (await outcomeOf(items));
    known.set(key, outcome);
    return outcome;
  };
  const firstFailing = async (sets: Item[][]): Promise<Item[] | undefined> => {
    for (const set of sets) if ((await test(set)) === 'fails') return set;
    return undefined;
  };
  let best = all;
  const without = (some: Item[]): Item[] => best.filter((item) => !some.includes(item));
  for (let parts = 2; ; ) {
    const edge = (index: number): number => Math.floor((index * best.length) / parts);
    const pieces = Array.from({ length: best.length > 1 ? parts : 0 }, (_, index) =>
      best.slice(edge(index), edge(index + 1)),
    );
    const piece = await firstFailing(pieces);
    const rest = piece ?? (await firstFailing(pieces.map(without)));
    if (rest) [best, parts] = [rest, piece ? 2 : Math.max(2, parts - 1)];
    else if (parts < best.length) parts = Math.min(2 * parts, best.length);
    else {
      // A rename takes several hunks, of which none can go alone.
      const bound: Item[] = [];
      for (const item of best) if ((await test(without([item]))) === 'unknown') bound.push(item);
      const pairs =
        bound.length <= PAIRED_MAX
          ? bound.flatMap((one, index) => bound.slice(index + 1).map((other) => [one, other]))
          : [];
      const allBut = (kept: Item[]): Item[] => bound.filter((item) => !kept.includes(item));
      const removals = [bound, ...bound.map((one) => allBut([one])), ...pairs.map(allBut), ...pairs];
      const smaller = await firstFailing(removals.filter((some) => some.length > 1).map(without));
      if (!smaller) return { fewest: best, decisive: without(bound) };
      [best, parts] = [smaller, 2];
    }
  }
}
