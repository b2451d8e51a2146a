// Which functions' order decides a run's outcome. It is pure, so it can be tested without a server.

export interface OrderedRun {
  /** Equal for runs with the same snapshot at the first divergence. */
  outcome: number;
  /** For each step up to that one, the functions in the order in which they were entered. */
  order: (number[] | undefined)[];
}

/** Three functions can race for one thing, so that no two of them decide it. Larger sets are too many to try. */
const FLIPPING_MAX_BY_SIZE = [0, 0, 512, 48, 16];

function* subsets(items: number[], size: number): Generator<number[]> {
  if (size === 0) yield [];
  for (let index = 0; size > 0 && index < items.length; index++)
    for (const rest of subsets(items.slice(index + 1), size - 1)) yield [items[index] as number, ...rest];
}

/** How many runs had an order that an earlier one had too. Nothing if two such runs ended differently. */
function predictions(set: number[], places: Map<number, number>[], runs: OrderedRun[]): number | undefined {
  const outcomes = new Map<string, number>();
  for (const [index, place] of places.entries()) {
    const order = set.toSorted((left, right) => (place.get(left) ?? 0) - (place.get(right) ?? 0)).join();
    const { outcome } = runs[index] as OrderedRun;
    if ((outcomes.get(order) ?? outcome) !== outcome) return undefined;
    outcomes.set(order, outcome);
  }
  return runs.length - outcomes.size;
}

/** The smallest sets of functions whose order, on one step, tells the outcome of every run. */
export function decidingSets(runs: OrderedRun[]): { set: number[]; predictions: number }[] {
  const steps = Math.max(...runs.map(({ order }) => order.length));
  const onEachStep = Array.from({ length: steps }, (_, step) => runs.map(({ order }) => order[step] ?? []));
  const distinct = [...new Map(onEachStep.map((orders) => [orders.join(';'), orders])).values()];
  for (const [size, flippingMax] of FLIPPING_MAX_BY_SIZE.entries()) {
    const found = new Map<string, { set: number[]; predictions: number }>();
    for (const orders of flippingMax > 0 ? distinct : []) {
      const places = orders.map((order) => new Map(order.map((entered, place) => [entered, place])));
      // A function that only some runs enter is an effect of the divergence.
      const inAll = (orders[0] ?? []).filter((entered) => places.every((place) => place.has(entered)));
      const isBefore = (one: number, other: number) => (place: Map<number, number>) =>
        (place.get(one) ?? 0) < (place.get(other) ?? 0);
      const flips = (one: number): boolean =>
        inAll.some((other) => places.some(isBefore(one, other)) && places.some(isBefore(other, one)));
      const flipping = inAll.filter(flips).sort((left, right) => left - right);
      for (const set of flipping.length <= flippingMax ? subsets(flipping, size) : []) {
        const count = predictions(set, places, runs);
        if (count !== undefined) found.set(set.join(), { set, predictions: count });
      }
    }
    if (found.size > 0) return [...found.values()];
  }
  return [];
}
