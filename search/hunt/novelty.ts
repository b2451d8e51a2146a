/** 16 MB. After ten million keys, one new key in fourteen is taken for an old one. */
const BITS = 2 ** 27;

/** A set of hashes in fixed memory. */
export class Novelty {
  readonly #bytes = new Uint8Array(BITS / 8);

  has(hash: number): boolean {
    return ((this.#bytes[(hash % BITS) >>> 3] as number) & (1 << (hash & 7))) !== 0;
  }

  /** True if it is new. */
  add(hash: number): boolean {
    const [isNew, index] = [!this.has(hash), (hash % BITS) >>> 3];
    this.#bytes[index] = (this.#bytes[index] as number) | (1 << (hash & 7));
    return isNew;
  }
}
