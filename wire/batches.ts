import { deflateRawSync, inflateRawSync } from 'node:zlib';

/** The batch of a step with no input: an empty array. */
export const IDLE: Buffer = Buffer.of(0x90);

const PACKED_TOGETHER = 2048;

/** A script's frames, packed to a few bytes each. As buffers, an hour of them would take tens of megabytes. */
export class Batches {
  length = 0;
  readonly #packs: Buffer[] = [];
  #loose: Buffer[] = [];
  #open: { pack: Buffer; batches: Buffer[] } | undefined;

  push(batch: Buffer): void {
    this.length++;
    if (this.#loose.push(batch) < PACKED_TOGETHER) return;
    const sizes = Uint32Array.from(this.#loose, ({ length }) => length);
    // A copy, since zlib's own buffer is far larger than what it holds.
    this.#packs.push(
      Buffer.copyBytesFrom(deflateRawSync(Buffer.concat([new Uint8Array(sizes.buffer), ...this.#loose]))),
    );
    this.#loose = [];
  }

  /** Quick when they are read in order. */
  at(index: number): Buffer | undefined {
    if (index < 0) return undefined;
    const number = Math.floor(index / PACKED_TOGETHER);
    const pack = this.#packs[number];
    if (!pack) return this.#loose[index - this.#packs.length * PACKED_TOGETHER];
    if (this.#open?.pack !== pack) this.#open = { pack, batches: unpack(pack) };
    return this.#open.batches[index % PACKED_TOGETHER];
  }

  *[Symbol.iterator](): Generator<Buffer> {
    for (const pack of this.#packs) yield* unpack(pack);
    yield* this.#loose;
  }
}

function unpack(pack: Buffer): Buffer[] {
  const bytes = inflateRawSync(pack);
  let end = PACKED_TOGETHER * Uint32Array.BYTES_PER_ELEMENT;
  return Array.from(new Uint32Array(Uint8Array.from(bytes.subarray(0, end)).buffer), (size) => {
    end += size;
    return bytes.subarray(end - size, end);
  });
}
