import { childCount, FIXED_SIZE, markerOf, ownSize } from './markers.ts';

/** `childEnds` says where each of the value's own children ends, which spares its reader a second pass. */
export type Scan =
  { ok: true; end: number; childEnds: number[] | undefined } | { ok: false; offset: number; reason: string };

/** Scanned bytes, whose children another value may repeat. */
export interface Scanned {
  bytes: Buffer;
  childEnds: number[] | undefined;
}

const INDEXED_CHILDREN_MAX = 256;
const WORTH_COMPARING_BYTES = 128;

/**
 * Checks that `bytes` starts with one whole value. It neither recurses nor trusts a declared length,
 * so hostile input costs one pass. Every other reader takes only bytes that passed here.
 * A large child that `like` has in the same position is known to be whole, and is only compared.
 * `plainLists` gets the start of each scanned list that holds no wide number and no further list.
 */
export function scan(bytes: Buffer, depthMax: number, like?: Scanned, plainLists: number[] = []): Scan {
  const { kind, lengthBytes } = markerOf(bytes[0] ?? 0);
  const count =
    (kind === 'array' || kind === 'map') && lengthBytes < bytes.length && depthMax > 0 ? childCount(bytes, 0) : 0;
  if (count === 0 || count > INDEXED_CHILDREN_MAX) {
    const end = scanValue(bytes, 0, 0, depthMax, plainLists);
    return typeof end === 'number' ? { ok: true, end, childEnds: undefined } : end;
  }
  const childEnds: number[] = [];
  let offset = ownSize(bytes, 0);
  for (let index = 0; index < count; index++) {
    const [from = 0, to = 0] = [like?.childEnds?.[index - 1], like?.childEnds?.[index]];
    const isLarge = index > 0 && to - from >= WORTH_COMPARING_BYTES && offset + to - from <= bytes.length;
    const isRepeat = isLarge && like?.bytes.compare(bytes, offset, offset + to - from, from, to) === 0;
    const end = isRepeat ? offset + to - from : scanValue(bytes, offset, 1, depthMax, plainLists);
    if (typeof end !== 'number') return end;
    childEnds.push(end);
    offset = end;
  }
  return { ok: true, end: offset, childEnds };
}

/** The end of the value at `start`, or why it has none. */
function scanValue(bytes: Buffer, start: number, depth: number, depthMax: number, plainLists: number[]): number | Scan {
  const size = bytes.length;
  const outerCounts: number[] = [];
  let remaining = 1;
  let offset = start;
  // The list that was opened last, for as long as it is plain.
  let listStart = 0;
  let listLevel = -1;
  for (;;) {
    while (remaining > 0) {
      if (offset >= size) return cutShort(size);
      const byte = bytes[offset] as number;
      remaining--;
      if (byte >= 0x80 && byte < 0x90 && depth + outerCounts.length < depthMax) {
        // Small maps of numbers and short strings are nearly all that there is. This loop doubles the speed.
        let left = (byte & 0x0f) * 2;
        for (offset++; left > 0 && offset < size; left--) {
          const inner = bytes[offset] as number;
          if (inner < 0x80) offset++;
          else if ((inner & 0xe0) === 0xa0) offset += inner - 0x9f;
          else if (FIXED_SIZE[inner] === 0) break;
          else {
            if (isWideNumber(inner, bytes[offset + 1] ?? 0)) listLevel = -1;
            offset += FIXED_SIZE[inner] as number;
          }
        }
        if (left === 0) continue;
        outerCounts.push(remaining);
        remaining = left;
      } else if ((FIXED_SIZE[byte] as number) > 0) {
        if (isWideNumber(byte, bytes[offset + 1] ?? 0)) listLevel = -1;
        offset += FIXED_SIZE[byte] as number;
      } else {
        const { kind, lengthBytes } = markerOf(byte);
        if (kind === 'reserved') return { ok: false, offset, reason: 'the byte c1 is not a MessagePack marker' };
        if (offset + lengthBytes >= size) return cutShort(size);
        if (kind === 'array' || kind === 'map') {
          if (depth + outerCounts.length >= depthMax) {
            return { ok: false, offset, reason: `it is nested more than ${depthMax} deep (limits.depthMax)` };
          }
          outerCounts.push(remaining);
          remaining = childCount(bytes, offset);
        }
        if (kind === 'array' && remaining > 0) {
          listStart = offset;
          listLevel = outerCounts.length;
        }
        offset += ownSize(bytes, offset);
      }
    }
    if (listLevel === outerCounts.length) {
      plainLists.push(listStart);
      listLevel = -1;
    }
    const outer = outerCounts.pop();
    if (outer === undefined) return offset > size ? cutShort(size) : offset;
    remaining = outer;
  }
}

/** Any float, and any integer with bytes after its marker, but for 128 to 255 as both sides write them. */
function isWideNumber(marker: number, next: number): boolean {
  return marker >= 0xca && marker <= 0xd3 && !(marker === 0xcc && next >= 0x80);
}

function cutShort(size: number): Scan {
  return { ok: false, offset: size, reason: size === 0 ? 'the frame is empty' : 'the frame ends inside a value' };
}

/** The end of the already scanned value at `start`. */
export function endOf(bytes: Buffer, start: number): number {
  let offset = start;
  for (let remaining = 1; remaining > 0; remaining--) {
    const byte = bytes[offset] as number;
    if (byte < 0x80) {
      offset++;
    } else if ((FIXED_SIZE[byte] as number) > 0) {
      offset += FIXED_SIZE[byte] as number;
    } else if (byte < 0x90) {
      remaining += (byte & 0x0f) * 2;
      offset++;
    } else {
      remaining += childCount(bytes, offset);
      offset += ownSize(bytes, offset);
    }
  }
  return offset;
}
