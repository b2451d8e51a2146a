import { Span } from '../wire/read.ts';
import { endOf } from '../wire/scan.ts';

/** A run of a list's items. It holds only their offsets, since an object for each would be many times the list's size. */
export class Items {
  readonly #bytes: Buffer;
  /** Where each starts, and where the last ends. */
  readonly #offsets: Uint32Array;

  private constructor(bytes: Buffer, offsets: Uint32Array) {
    this.#bytes = bytes;
    this.#offsets = offsets;
  }

  static of({ bytes, childCount, firstChildAt }: Span): Items {
    const offsets = new Uint32Array(childCount + 1);
    offsets[0] = firstChildAt;
    for (let index = 0; index < childCount; index++) offsets[index + 1] = endOf(bytes, offsets[index] as number);
    return new Items(bytes, offsets);
  }

  get length(): number {
    return this.#offsets.length - 1;
  }

  at(index: number): Span | undefined {
    if (index < 0 || index >= this.length) return undefined;
    return new Span(this.#bytes, this.#offsets[index] as number, this.#offsets[index + 1] as number);
  }

  slice(from: number, to: number): Items {
    return new Items(this.#bytes, this.#offsets.subarray(from, Math.min(to, this.length) + 1));
  }

  /** Equal for two runs with the same items in any order, and quick to work out. */
  get byteSum(): number {
    let sum = 0;
    for (let at = this.#offsets[0] as number, end = this.#offsets[this.length] as number; at < end; at++)
      sum += this.#bytes[at] as number;
    return sum;
  }

  map<Result>(read: (item: Span, index: number) => Result): Result[] {
    const results: Result[] = [];
    for (let index = 0; index < this.length; index++) results.push(read(this.at(index) as Span, index));
    return results;
  }
}
