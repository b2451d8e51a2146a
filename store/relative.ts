// With each integer stored as a change, the tiles around a player look the same wherever the player stands.
// Only bits that decide no value's size are changed, so this can be undone on any bytes, MessagePack or not.
import { FIXED_SIZE, markerOf, ownSize } from '../wire/markers.ts';

/** Places from this one on count as one. */
const LAST_PLACE = 63;

/** For each marker, the bits of its value's last byte that change. */
const CHANGING_BITS = Uint8Array.from({ length: 256 }, (_, byte) => {
  if (markerOf(byte).kind !== 'int') return 0;
  return byte < 0x80 ? 0x7f : byte >= 0xe0 ? 0x1f : 0xff;
});

const previous = new Uint8Array(LAST_PLACE + 1);

export const makeRelative = (snapshot: Buffer): void => rewrite(snapshot, -1);

export const makeAbsolute = (snapshot: Buffer): void => rewrite(snapshot, 1);

/** A value's place is how far it comes after the last head of an array or a map. */
function rewrite(bytes: Buffer, sign: 1 | -1): void {
  const end = bytes.length;
  previous.fill(0);
  for (let offset = 0, place = 0; offset < end; ) {
    const marker = bytes[offset] as number;
    const size = FIXED_SIZE[marker] as number;
    if (place < LAST_PLACE) place++;
    if (size === 0) {
      const { kind, lengthBytes } = markerOf(marker);
      if (offset + lengthBytes >= end) return;
      if (kind === 'array' || kind === 'map') place = 0;
      offset += ownSize(bytes, offset);
      continue;
    }
    offset += size;
    const bits = CHANGING_BITS[marker] as number;
    if (bits === 0 || offset > end) continue;
    const given = bytes[offset - 1] as number;
    const changed = (given & ~bits) | ((given + sign * (previous[place] as number)) & bits);
    bytes[offset - 1] = changed;
    previous[place] = sign < 0 ? given : changed;
  }
}
