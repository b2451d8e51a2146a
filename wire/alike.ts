// Sorts a list's items into those of which the inspector would say the same, so that it need visit only one of each.
import { childCount, FIXED_SIZE, ownSize } from './markers.ts';
import { Span } from './read.ts';

export interface Alike {
  first: Span;
  count: number;
}

/** Most wide numbers are of this kind. */
const UINT16 = 0xcd;
const STR8 = 0xd9;

const mix = (hash: number, value: number): number => Math.imul(hash ^ value, 0x9e3779b1) ^ (hash >>> 15);

/**
 * Items are alike if they have the same markers, integers of the same sign and bit length, and the same name before
 * each wide number and each nested value. Without `readsText`, which doubles the time, other text counts by its length.
 */
export function alikeItemsOf(list: Span, readsText: boolean): Iterable<Alike> {
  const { bytes, end } = list;
  const kinds = new Map<number, Alike>();
  let last: Alike | undefined;
  let lastHash = 0;
  for (let offset = list.firstChildAt; offset < end; ) {
    const start = offset;
    let hash = 1;
    let name = offset;
    for (let remaining = 1; remaining > 0; remaining--) {
      const marker = bytes[offset] as number;
      if (marker < 0x80) {
        hash = mix(hash, 0x100);
        name = ++offset;
      } else if ((marker & 0xe0) === 0xa0) {
        hash = mix(hash, marker);
        name = offset;
        offset += marker - 0x9f;
        if (readsText) while (++name < offset) hash = mix(hash, bytes[name] as number);
      } else if (marker === UINT16) {
        for (; name < offset; name++) hash = mix(hash, bytes[name] as number);
        hash = mix(hash, 0x200 + Math.clz32(((bytes[offset + 1] as number) << 8) | (bytes[offset + 2] as number)));
        offset += 3;
        name = offset;
      } else if (marker < 0x90 && name === offset) {
        hash = mix(hash, marker);
        remaining += (marker & 0x0f) * 2;
        name = ++offset;
      } else {
        for (; name < offset; name++) hash = mix(hash, bytes[name] as number);
        const size = FIXED_SIZE[marker] as number;
        hash = mix(hash, marker);
        if (marker >= 0xcc && marker <= 0xd3) hash = mix(hash, magnitudeOf(bytes, offset, size));
        if (marker < 0x90) remaining += (marker & 0x0f) * 2;
        else if (size === 0) remaining += childCount(bytes, offset);
        offset += marker < 0x90 ? 1 : size || ownSize(bytes, offset);
        if (readsText && size === 0) for (; name < offset; name++) hash = mix(hash, bytes[name] as number);
        if (marker !== STR8) name = offset;
      }
    }
    if (hash !== lastHash) {
      lastHash = hash;
      last = kinds.get(hash >> 1);
    }
    if (last) last.count++;
    else {
      last = { first: new Span(bytes, start, offset), count: 1 };
      kinds.set(hash >> 1, last);
    }
  }
  return kinds.values();
}

/** An integer's sign, its bit length, and whether it is its marker's lowest, which is how a sign wrap looks. */
function magnitudeOf(bytes: Buffer, offset: number, size: number): number {
  const flip = (bytes[offset] as number) >= 0xd0 && (bytes[offset + 1] as number) >= 0x80 ? 0xff : 0;
  let at = 1;
  while (at < size - 1 && bytes[offset + at] === flip) at++;
  const zeros = 8 * at + Math.clz32((bytes[offset + at] as number) ^ flip);
  if (flip === 0) return zeros;
  let rest = (bytes[offset + 1] as number) ^ 0x80;
  for (at = 2; at < size; at++) rest |= bytes[offset + at] as number;
  return zeros + (rest === 0 ? 0x200 : 0x100);
}
