import { ByteQueue } from './byte-queue.ts';
import type { Limits } from './limits.ts';
import { PREFIXES, type Prefix, prefixSize, readLength } from './prefix.ts';
import { scan } from './scan.ts';

/** How a connection is framed. Both directions share one, so the first frame in either settles it. */
export interface Framing {
  /** Absent until detected. */
  prefix: Prefix | undefined;
  limits: Limits;
}

export type FramerEvent =
  | { type: 'begin' }
  | { type: 'frame'; payload: Buffer; framed: Buffer }
  | { type: 'unframed'; reason: string }
  | { type: 'raw'; bytes: Buffer };

/**
 * Cuts one direction of a stream into frames. `begin` comes with a frame's first byte. Once the stream
 * stops making sense there is one `unframed`, and every byte from there on comes out as `raw`.
 */
export class Framer {
  readonly #framing: Framing;
  readonly #queue = new ByteQueue();
  #begun = false;
  #unframed = false;
  #frames = 0;

  constructor(framing: Framing) {
    this.#framing = framing;
  }

  push(chunk: Buffer): FramerEvent[] {
    if (this.#unframed) return [{ type: 'raw', bytes: chunk }];
    const events: FramerEvent[] = [];
    this.#queue.push(chunk);
    while (this.#queue.size > 0) {
      if (!this.#begun) events.push({ type: 'begin' });
      this.#begun = true;
      const prefix = this.#framing.prefix ?? this.#detect();
      if (!prefix || this.#queue.size < prefixSize(prefix)) break;
      const length = readLength(this.#queue.peek(4), prefix);
      if (length > this.#framing.limits.frameBytesMax) {
        events.push(...this.#giveUp(this.#explainLength(length)));
        break;
      }
      if (this.#queue.size < prefixSize(prefix) + length) break;
      const framed = this.#queue.take(prefixSize(prefix) + length);
      events.push({ type: 'frame', payload: framed.subarray(prefixSize(prefix)), framed });
      this.#begun = false;
      this.#frames++;
    }
    return events;
  }

  get isInFrame(): boolean {
    return this.#begun;
  }

  /** How many more bytes surely belong to the frame that has begun. */
  get bytesMissing(): number {
    const { prefix } = this.#framing;
    if (!prefix || this.#queue.size < prefixSize(prefix)) return 1;
    return prefixSize(prefix) + readLength(this.#queue.peek(4), prefix) - this.#queue.size;
  }

  /** Takes the bytes after one of the `events` that `push` gave last. */
  takeAfter(last: FramerEvent, events: FramerEvent[]): Buffer {
    const parts = events
      .slice(events.indexOf(last) + 1)
      .flatMap((event) => (event.type === 'frame' ? event.framed : 'bytes' in event ? event.bytes : []));
    return Buffer.concat([...parts, this.takeRest()]);
  }

  /** The half-received frame, prefix included, at the end of the stream. */
  takeRest(): Buffer {
    return this.#queue.take(this.#queue.size);
  }

  /** For a first frame that does not finish: gives up on it if its bytes show that the stream is framed another way. */
  giveUpIfSuspect(): FramerEvent[] {
    const reason = this.#otherFraming();
    return reason ? this.#giveUp(reason) : [];
  }

  #giveUp(reason: string): FramerEvent[] {
    this.#unframed = true;
    return [
      { type: 'unframed', reason },
      { type: 'raw', bytes: this.takeRest() },
    ];
  }

  #otherFraming(): string | undefined {
    if (this.#frames > 0) return undefined;
    const head = this.#queue.peek(this.#framing.limits.frameBytesMax + 4);
    const text = head.toString('latin1', 0, 16);
    if (/^(GET|POST|PUT|HEAD|DELETE|OPTIONS|PATCH|CONNECT|PRI) |^HTTP\//.test(text)) return 'it looks like HTTP';
    if (head[0] === 0x16 && head[1] === 0x03 && head[5] === 0x01) return 'it looks like TLS';
    const other = PREFIXES.find((prefix) => this.#holdsOneValue(head, prefix));
    return other && `its length prefix reads as ${other}: set "profile.prefix: ${other}" in sr-tape.yaml`;
  }

  #explainLength(length: number): string {
    const limit = this.#framing.limits.frameBytesMax;
    return this.#otherFraming() ?? `a frame claims ${length} bytes, and the limit is ${limit} (limits.frameBytesMax)`;
  }

  /** The order that gives the smaller length, unless that cuts the first value short. */
  #detect(): Prefix | undefined {
    if (this.#queue.size < 4) return undefined;
    const head = this.#queue.peek(4);
    const [big, little] = [readLength(head, 'u32be'), readLength(head, 'u32le')];
    const limit = this.#framing.limits.frameBytesMax;
    // These settle nothing, so that junk from one side cannot mislead the other's framer.
    if (big === little || Math.min(big, little) > limit) return 'u32be';
    const [smaller, larger]: [Prefix, Prefix] = big < little ? ['u32be', 'u32le'] : ['u32le', 'u32be'];
    if (Math.max(big, little) > limit) {
      this.#framing.prefix = smaller;
      return smaller;
    }
    // Both are possible (00 01 00 00). The smaller is wrong if it cuts a value short; a one-byte frame is
    // exempt, because the other reading of it is 16 MiB.
    const length = Math.min(big, little);
    if (this.#queue.size < 4 + length) return undefined;
    const result = scan(this.#queue.peek(4 + length).subarray(4), this.#framing.limits.depthMax);
    this.#framing.prefix = !result.ok && result.offset === length && length > 1 ? larger : smaller;
    return this.#framing.prefix;
  }

  #holdsOneValue(head: Buffer, prefix: Prefix): boolean {
    const size = prefixSize(prefix);
    if (head.length < size) return false;
    const length = readLength(head, prefix);
    const result = scan(head.subarray(size, size + length), this.#framing.limits.depthMax);
    return result.ok && result.end === length;
  }
}
