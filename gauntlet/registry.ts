/** Gives out stable ids in spawn order. An id is never used twice, so a stale one finds nothing. */
export class Registry<Item extends { id: number }> {
  readonly #items = new Map<number, Item>();
  #nextId: number;

  constructor(firstId: number) {
    this.#nextId = firstId;
  }

  /** Later ids count from here. */
  skipTo(id: number): void {
    this.#nextId = Math.max(this.#nextId, id);
  }

  register(make: (id: number) => Item): Item {
    const item = make(this.#nextId++);
    this.#items.set(item.id, item);
    return item;
  }

  /** False for an id that is not registered. */
  unregister(id: number): boolean {
    return this.#items.delete(id);
  }

  get(id: number): Item | undefined {
    return this.#items.get(id);
  }

  /** In order of id. */
  all(): Item[] {
    return [...this.#items.values()];
  }
}
