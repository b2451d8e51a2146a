// The fewest of some changes, of which some sets do not build.
import { minimize, type Pass } from '../minimize.ts';

/** `unknown` is a set that does not build, or fails in another way. */
export type SubsetResult = 'fails' | 'passes' | 'unknown';

/** Past this many that cannot go alone, their pairs are too many to try. */
const PAIRED_MAX = 6;

const without = <Item>(all: Item[], some: Item[]): Item[] => all.filter((item) => !some.includes(item));

/** `decisive` are those without which it passes. The others may be there only so that it builds. */
export async function fewestThatFail<Item>(
  all: Item[],
  outcomeOf: (items: Item[]) => Promise<SubsetResult>,
): Promise<{ fewest: Item[]; decisive: Item[] }> {
  const keyOf = (items: Item[]): string => items.map((item) => all.indexOf(item)).join();
  const unknown = new Set<string>();
  // Each try takes a build, so none is made after the first that fails.
  const test = async (sets: Item[][]): Promise<(Item[] | undefined)[]> => {
    const [set = []] = sets;
    const outcome = set.length === 0 ? 'passes' : await outcomeOf(set);
    if (outcome === 'unknown') unknown.add(keyOf(set));
    return [outcome === 'fails' ? set : undefined];
  };
  const boundIn = (items: Item[]): Item[] => items.filter((item) => unknown.has(keyOf(without(items, [item]))));
  const adoptsAny = async (adopt: (set: Item[]) => Promise<boolean>, sets: Item[][]): Promise<boolean> => {
    for (const set of sets) if (await adopt(set)) return true;
    return false;
  };
  const keepOrDropParts: Pass<Item[]> = async (reduction) => {
    for (let parts = 2; reduction.best.length > 1; ) {
      const { best, adopt } = reduction;
      const edge = (index: number): number => Math.floor((index * best.length) / parts);
      const pieces = Array.from({ length: parts }, (_, index) => best.slice(edge(index), edge(index + 1)));
      if (await adoptsAny(adopt, pieces)) parts = 2;
      else if (
        await adoptsAny(
          adopt,
          pieces.map((piece) => without(best, piece)),
        )
      )
        parts = Math.max(2, parts - 1);
      else if (parts < best.length) parts = Math.min(2 * parts, best.length);
      else return;
    }
  };
  /** A rename takes several hunks, of which none can go alone. */
  const dropTogether: Pass<Item[]> = ({ best, adopt }) => {
    const bound = boundIn(best);
    const pairs = bound.flatMap((one, index) => bound.slice(index + 1).map((other) => [one, other]));
    const tried = bound.length <= PAIRED_MAX ? pairs : [];
    const removals = [[], ...bound.map((one) => [one]), ...tried].map((kept) => without(bound, kept)).concat(tried);
    return adoptsAny(
      adopt,
      removals.filter((some) => some.length > 1).map((some) => without(best, some)),
    );
  };
  const fewest = await minimize(all, [keepOrDropParts, dropTogether], { test, keyOf });
  return { fewest, decisive: without(fewest, boundIn(fewest)) };
}
