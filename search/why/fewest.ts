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
  const outcomes = new Map<string, SubsetResult>([[keyOf([]), 'passes']]);
  // Each try takes a build, so none is made twice, or after the first that fails.
  const test = async (sets: Item[][]): Promise<(Item[] | undefined)[]> => {
    for (const set of sets) {
      const outcome = outcomes.get(keyOf(set)) ?? (await outcomeOf(set));
      if (outcome === 'fails') return sets.map((other) => (other === set ? set : undefined));
      outcomes.set(keyOf(set), outcome);
    }
    return [];
  };
  const boundIn = (items: Item[]): Item[] =>
    items.filter((item) => outcomes.get(keyOf(without(items, [item]))) === 'unknown');
  const keepOrDropParts: Pass<Item[]> = async (reduction) => {
    for (let parts = 2; reduction.best.length > 1; ) {
      const { best, adoptFirst } = reduction;
      const edge = (index: number): number => Math.floor((index * best.length) / parts);
      const pieces = Array.from({ length: parts }, (_, index) => best.slice(edge(index), edge(index + 1)));
      const adopted = await adoptFirst([...pieces, ...pieces.map((piece) => without(best, piece))]);
      if (adopted !== undefined) parts = adopted < parts ? 2 : Math.max(2, parts - 1);
      else if (parts < best.length) parts = Math.min(2 * parts, best.length);
      else return;
    }
  };
  /** A rename takes several hunks, of which none can go alone. */
  const dropTogether: Pass<Item[]> = ({ best, adoptFirst }) => {
    const bound = boundIn(best);
    const pairs = bound.flatMap((one, index) => bound.slice(index + 1).map((other) => [one, other]));
    const tried = bound.length <= PAIRED_MAX ? pairs : [];
    const removals = [[], ...bound.map((one) => [one]), ...tried].map((kept) => without(bound, kept)).concat(tried);
    return adoptFirst(removals.filter((some) => some.length > 1).map((some) => without(best, some)));
  };
  const fewest = await minimize(all, [keepOrDropParts, dropTogether], { test });
  return { fewest, decisive: without(fewest, boundIn(fewest)) };
}
