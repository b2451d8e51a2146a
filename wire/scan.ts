import { childCount, FIXED_SIZE, markerOf, ownSize } from './markers.ts';

export type Scan = { ok: true; end: number } | { ok: false; offset: number; reason: string };

/**
 * Checks that `bytes` starts with one whole value. It neither recurses nor trusts a declared length,
 * so hostile input costs one pass. Every other reader takes only bytes that passed here.
 */
export function scan(bytes: Buffer, depthMax: number): Scan {
  const size = bytes.length;
  const outerCounts: number[] = [];
  let remaining = 1;
  let offset = 0;
  for (;;) {
    while (remaining > 0) {
      if (offset >= size) return cutShort(size);
      const byte = bytes[offset] as number;
      const fixedSize = FIXED_SIZE[byte] as number;
      remaining--;
      if (fixedSize > 0) {
        offset += fixedSize;
        continue;
      }
      const { kind, lengthBytes } = markerOf(byte);
      if (kind === 'reserved') return { ok: false, offset, reason: 'the byte c1 is not a MessagePack marker' };
      if (offset + lengthBytes >= size) return cutShort(size);
      if (kind === 'array' || kind === 'map') {
        if (outerCounts.length >= depthMax) {
          return { ok: false, offset, reason: `it is nested more than ${depthMax} deep (limits.depthMax)` };
        }
        outerCounts.push(remaining);
        remaining = childCount(bytes, offset);
      }
      offset += ownSize(bytes, offset);
    }
    const outer = outerCounts.pop();
    if (outer === undefined) return offset > size ? cutShort(size) : { ok: true, end: offset };
    remaining = outer;
  }
}

function cutShort(size: number): Scan {
  return { ok: false, offset: size, reason: size === 0 ? 'the frame is empty' : 'the frame ends inside a value' };
}

/** The end of the already scanned value at `start`. */
export function endOf(bytes: Buffer, start: number): number {
  let offset = start;
  for (let remaining = 1; remaining > 0; remaining--) {
    const byte = bytes[offset] as number;
    const fixedSize = FIXED_SIZE[byte] as number;
    if (fixedSize > 0) {
      offset += fixedSize;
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
