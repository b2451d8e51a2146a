export type Kind = 'nil' | 'bool' | 'int' | 'float' | 'str' | 'bin' | 'ext' | 'array' | 'map' | 'reserved';

interface Marker {
  name: string;
  kind: Kind;
  /** Bytes after the marker that hold a length or an item count. */
  lengthBytes: 0 | 1 | 2 | 4;
  /** Further bytes whose number the marker alone decides. */
  fixedBytes: number;
}

type Row = [name: string, kind: Kind, lengthBytes: Marker['lengthBytes'], fixedBytes: number];

// biome-ignore format: one line for each family of markers
const FROM_C0: Row[] = [
  ['nil', 'nil', 0, 0], ['reserved', 'reserved', 0, 0], ['false', 'bool', 0, 0], ['true', 'bool', 0, 0],
  ['bin8', 'bin', 1, 0], ['bin16', 'bin', 2, 0], ['bin32', 'bin', 4, 0],
  ['ext8', 'ext', 1, 1], ['ext16', 'ext', 2, 1], ['ext32', 'ext', 4, 1],
  ['float32', 'float', 0, 4], ['float64', 'float', 0, 8],
  ['uint8', 'int', 0, 1], ['uint16', 'int', 0, 2], ['uint32', 'int', 0, 4], ['uint64', 'int', 0, 8],
  ['int8', 'int', 0, 1], ['int16', 'int', 0, 2], ['int32', 'int', 0, 4], ['int64', 'int', 0, 8],
  ['fixext1', 'ext', 0, 2], ['fixext2', 'ext', 0, 3], ['fixext4', 'ext', 0, 5], ['fixext8', 'ext', 0, 9],
  ['fixext16', 'ext', 0, 17],
  ['str8', 'str', 1, 0], ['str16', 'str', 2, 0], ['str32', 'str', 4, 0],
  ['array16', 'array', 2, 0], ['array32', 'array', 4, 0],
  ['map16', 'map', 2, 0], ['map32', 'map', 4, 0],
];

function rowOf(byte: number): Row {
  if (byte < 0x80) return ['fixint', 'int', 0, 0];
  if (byte < 0x90) return ['fixmap', 'map', 0, 0];
  if (byte < 0xa0) return ['fixarray', 'array', 0, 0];
  if (byte < 0xc0) return ['fixstr', 'str', 0, byte & 0x1f];
  return FROM_C0[byte - 0xc0] ?? ['negative fixint', 'int', 0, 0];
}

const MARKERS: Marker[] = Array.from({ length: 256 }, (_, byte) => {
  const [name, kind, lengthBytes, fixedBytes] = rowOf(byte);
  return { name, kind, lengthBytes, fixedBytes };
});

export function markerOf(byte: number): Marker {
  return MARKERS[byte] as Marker;
}

/** The whole size of a value where its marker decides that, else 0. A typed array, since scans read it for every value. */
export const FIXED_SIZE: Uint8Array = Uint8Array.from(MARKERS, ({ kind, lengthBytes, fixedBytes }) =>
  lengthBytes > 0 || kind === 'array' || kind === 'map' || kind === 'reserved' ? 0 : 1 + fixedBytes,
);

/** Bytes that the value at `offset` takes itself, leaving out the values nested in it. */
export function ownSize(bytes: Buffer, offset: number): number {
  const { kind, lengthBytes, fixedBytes } = markerOf(bytes[offset] as number);
  const header = 1 + lengthBytes + fixedBytes;
  if (lengthBytes === 0 || kind === 'array' || kind === 'map') return header;
  return header + bytes.readUIntBE(offset + 1, lengthBytes);
}

/** Values directly inside the one at `offset`. A map entry counts as two. */
export function childCount(bytes: Buffer, offset: number): number {
  const byte = bytes[offset] as number;
  const { kind, lengthBytes } = markerOf(byte);
  if (kind !== 'array' && kind !== 'map') return 0;
  const count = lengthBytes === 0 ? byte & 0x0f : bytes.readUIntBE(offset + 1, lengthBytes);
  return kind === 'map' ? count * 2 : count;
}
