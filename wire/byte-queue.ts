const JOIN_COUNT = 1024;

/** Bytes waiting to be framed. Chunks are joined only when a reader needs them in one piece. */
export class ByteQueue {
  #chunks: Buffer[] = [];
  #joinedCount = 0;
  #size = 0;

  get size(): number {
    return this.#size;
  }

  push(chunk: Buffer): void {
    this.#chunks.push(chunk);
    this.#size += chunk.length;
    // A peer that sends single bytes would otherwise cost an object for each.
    if (this.#chunks.length - this.#joinedCount >= JOIN_COUNT) {
      this.#chunks.push(Buffer.concat(this.#chunks.splice(this.#joinedCount)));
      this.#joinedCount = this.#chunks.length;
    }
  }

  /** Up to `size` bytes from the front, left in the queue. */
  peek(size: number): Buffer {
    const wanted = Math.min(size, this.#size);
    let [count, covered] = [0, 0];
    while (covered < wanted) covered += (this.#chunks[count++] as Buffer).length;
    if (count > 1) {
      const parts = this.#chunks.splice(0, count);
      const last = parts.at(-1) as Buffer;
      // The rest of the last chunk is often several whole frames, which need no copy.
      if (covered > wanted) this.#chunks.unshift(last.subarray(wanted - covered));
      this.#chunks.unshift(Buffer.concat(parts, wanted));
      this.#joinedCount = 0;
    }
    return this.#chunks[0]?.subarray(0, wanted) ?? Buffer.alloc(0);
  }

  take(size: number): Buffer {
    const taken = this.peek(size);
    const first = this.#chunks[0];
    if (first && first.length > taken.length) this.#chunks[0] = first.subarray(taken.length);
    else this.#chunks.shift();
    this.#joinedCount = 0;
    this.#size -= taken.length;
    return taken;
  }
}
