import { countWhile } from '../base/sorted.ts';

/** An item's place on a line. Any that it equals has the same outline, and lies within `slack` of it. */
export interface Ranked {
  outline: string;
  rank: number;
  slack: number;
}

/**
 * Pairs as many items as can be with an equal one, and gives each paired item of `actual` its partner. Both lists are in
 * order of rank. A tolerance is not transitive, so an item may have to give up its partner and take another.
 */
export function matchItems<Item extends Ranked>(
  expected: Item[],
  actual: Item[],
  isEqual: (left: Item, right: Item) => boolean,
): Map<Item, Item> {
  const groups = new Map<string, Item[]>();
  for (const right of actual) if (!groups.get(right.outline)?.push(right)) groups.set(right.outline, [right]);
  const partners = new Map<Item, Item>();
  const [taken, exhausted] = [new SkipSet<Item>(), new SkipSet<Item>()];
  const near = (left: Item, skipped: SkipSet<Item>): Iterable<Item> => {
    const group = groups.get(left.outline) ?? [];
    const from = countWhile(group, ({ rank }) => rank < left.rank - left.slack);
    return skipped.othersIn(
      group,
      from,
      countWhile(group, ({ rank }) => rank <= left.rank + left.slack),
    );
  };
  const takeFree = (left: Item): boolean => {
    for (const right of near(left, taken)) {
      if (!isEqual(left, right)) continue;
      taken.add(right);
      partners.set(right, left);
      return true;
    }
    return false;
  };
  /** Looks for the shortest chain of items that each take the next one's partner, and ends in one that finds a free one. */
  const displace = (first: Item): void => {
    const wanted = new Map<Item, { right: Item; by: Item } | undefined>([[first, undefined]]);
    for (const left of wanted.keys()) {
      for (const right of near(left, exhausted)) {
        const holder = partners.get(right);
        if (!holder || wanted.has(holder) || !isEqual(left, right)) continue;
        wanted.set(holder, { right, by: left });
        if (!takeFree(holder)) continue;
        for (let link = wanted.get(holder); link; link = wanted.get(link.by)) partners.set(link.right, link.by);
        return;
      }
    }
    // No later chain can get through these either.
    for (const link of wanted.values()) if (link) exhausted.add(link.right);
  };
  for (const left of expected.filter((item) => !takeFree(item))) displace(left);
  return partners;
}

/** Items to leave out of a walk along their list, which then costs nothing for a long run of them. */
class SkipSet<Item> {
  /** How far it is from each to an item that may not be among them. */
  readonly #jumps = new Map<Item | undefined, number>();

  add(item: Item): void {
    this.#jumps.set(item, 1);
  }

  *othersIn(list: Item[], from: number, to: number): Generator<Item> {
    for (let start = from; start < to; ) {
      let position = start;
      while (this.#jumps.has(list[position])) position += this.#jumps.get(list[position]) as number;
      if (position > start) this.#jumps.set(list[start], position - start);
      if (position < to) yield list[position] as Item;
      start = position + 1;
    }
  }
}
