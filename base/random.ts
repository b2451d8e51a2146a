/** Scrambles 32 bits (the finaliser of MurmurHash3). */
export function scramble(value: number): number {
  let bits = Math.imul(value ^ (value >>> 16), 0x85ebca6b);
  bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
  return (bits ^ (bits >>> 16)) >>> 0;
}

/** The same numbers for the same seed, on every machine. */
export class Random {
  #state: number;

  constructor(seed: bigint) {
    this.#state = scramble(Number(seed & 0xffff_ffffn)) ^ Number((seed >> 32n) & 0xffff_ffffn);
  }

  below(limit: number): number {
    this.#state = (this.#state + 0x9e3779b9) | 0;
    return scramble(this.#state) % limit;
  }

  oneIn(count: number): boolean {
    return this.below(count) === 0;
  }

  pick<Item>(items: readonly Item[]): Item | undefined {
    return items.length > 0 ? items[this.below(items.length)] : undefined;
  }

  shuffled<Item>(items: readonly Item[]): Item[] {
    const left = [...items];
    return items.flatMap(() => left.splice(this.below(left.length), 1));
  }
}

export function hashOf(...numbers: number[]): number {
  let hash = 0x9e3779b9;
  for (const number of numbers) hash = scramble(hash + scramble(number + 1));
  return hash;
}

export function hashOfText(text: string): number {
  let hash = 0;
  for (let index = 0; index < text.length; index++) hash = scramble(hash + text.charCodeAt(index));
  return hash;
}
