import { SrTapeError } from '../base/error.ts';
import { markerOf } from './markers.ts';
import { BadText, Ext, Float, I64_MAX, I64_MIN, type Integer, U64_MAX, type Value, WireMap } from './value.ts';

/** The two encoders differ only in the markers that they pick for positive integers. */
export type Dialect = 'rust' | 'godot';

type Ranges = [highest: Integer, marker: number][];

// biome-ignore format: one line for each dialect
const POSITIVE: Record<Dialect, Ranges> = {
  rust: [[0xff, 0xcc], [0xffff, 0xcd], [0xffff_ffff, 0xce]],
  godot: [[0xff, 0xcc], [0x7fff, 0xd1], [0xffff, 0xcd], [0x7fff_ffff, 0xd2], [0xffff_ffff, 0xce], [I64_MAX, 0xd3]],
};

/** The first byte of `value` as that side of the game writes it. */
export function integerMarker(value: Integer, dialect: Dialect): number {
  if (value >= -32 && value < 128) return Number(value) & 0xff;
  if (value > 0) return POSITIVE[dialect].find(([highest]) => value <= highest)?.[1] ?? 0xcf;
  if (value >= -0x80) return 0xd0;
  if (value >= -0x8000) return 0xd1;
  return value >= -0x8000_0000 ? 0xd2 : 0xd3;
}

export function encode(value: Value, dialect: Dialect = 'rust'): Buffer {
  const writer = new Writer(dialect);
  writer.value(value);
  return writer.finish();
}

/** What stands before a map's entries. */
export function mapHead(entries: number): Buffer {
  const writer = new Writer('rust');
  writer.mapHead(entries);
  return writer.finish();
}

const FIXEXT_MARKERS = new Map([1, 2, 4, 8, 16].map((size, index) => [size, 0xd4 + index]));

class Writer {
  readonly #dialect: Dialect;
  #buffer = Buffer.allocUnsafe(256);
  #size = 0;

  constructor(dialect: Dialect) {
    this.#dialect = dialect;
  }

  finish(): Buffer {
    return this.#buffer.subarray(0, this.#size);
  }

  value(value: Value): void {
    if (typeof value === 'string') this.#string(value);
    else if (typeof value === 'number' || typeof value === 'bigint') this.#integer(value);
    else if (value === null) this.#head(0xc0);
    else if (typeof value === 'boolean') this.#head(value ? 0xc3 : 0xc2);
    else if (value instanceof WireMap) {
      this.mapHead(value.entries.length);
      for (const [key, item] of value.entries) {
        this.value(key);
        this.value(item);
      }
    } else if (Array.isArray(value)) {
      this.#containerHead(value.length, 0x90, 0xdc);
      for (const item of value) this.value(item);
    } else if (value instanceof Float) {
      const at = this.#head(value.bits === 32 ? 0xca : 0xcb, value.bits / 8);
      if (value.bits === 32) this.#buffer.writeFloatBE(value.value, at);
      else this.#buffer.writeDoubleBE(value.value, at);
    } else if (value instanceof BadText) {
      this.#textHead(value.bytes.length);
      this.#bytes(value.bytes);
    } else if (value instanceof Ext) {
      const fixext = FIXEXT_MARKERS.get(value.bytes.length);
      if (fixext === undefined) this.#lengthHead(value.bytes.length, 0xc7);
      else this.#head(fixext);
      this.#head(value.type & 0xff);
      this.#bytes(value.bytes);
    } else {
      this.#lengthHead(value.length, 0xc4);
      this.#bytes(value);
    }
  }

  mapHead(entries: number): void {
    this.#containerHead(entries, 0x80, 0xde);
  }

  #integer(value: Integer): void {
    const fits = typeof value === 'number' ? Number.isSafeInteger(value) : value >= I64_MIN && value <= U64_MAX;
    if (!fits) throw new SrTapeError('not-an-integer', `${value} is not a 64-bit integer.`);
    const marker = integerMarker(value, this.#dialect);
    const width = markerOf(marker).fixedBytes;
    const at = this.#head(marker, width);
    if (width === 8) this.#buffer.writeBigUInt64BE(BigInt.asUintN(64, BigInt(value)), at);
    else if (width > 0 && value < 0) this.#buffer.writeIntBE(Number(value), at, width);
    else if (width > 0) this.#buffer.writeUIntBE(Number(value), at, width);
  }

  #string(text: string): void {
    const size = Buffer.byteLength(text);
    this.#textHead(size);
    const at = this.#reserve(size);
    // A native call costs more than a short loop, and most strings are short ASCII names.
    if (size === text.length && size < 32) {
      for (let index = 0; index < size; index++) this.#buffer[at + index] = text.charCodeAt(index);
    } else {
      this.#buffer.write(text, at);
    }
  }

  #textHead(size: number): void {
    if (size < 32) this.#head(0xa0 | size);
    else this.#lengthHead(size, 0xd9);
  }

  #containerHead(count: number, fixMarker: number, marker16: number): void {
    if (count < 16) this.#head(fixMarker | count);
    else this.#counted(count <= 0xffff ? marker16 : marker16 + 1, count);
  }

  #lengthHead(size: number, marker8: number): void {
    this.#counted(marker8 + Number(size > 0xff) + Number(size > 0xffff), size);
  }

  #counted(marker: number, count: number): void {
    const width = markerOf(marker).lengthBytes;
    const at = this.#head(marker, width);
    this.#buffer.writeUIntBE(count, at, width);
  }

  #bytes(bytes: Uint8Array): void {
    const at = this.#reserve(bytes.length);
    this.#buffer.set(bytes, at);
  }

  /** Writes a marker, and gives the offset of the `bodySize` bytes kept free after it. */
  #head(marker: number, bodySize = 0): number {
    const at = this.#reserve(1 + bodySize);
    this.#buffer[at] = marker;
    return at + 1;
  }

  #reserve(size: number): number {
    const at = this.#size;
    this.#size += size;
    if (this.#size > this.#buffer.length) {
      const larger = Buffer.allocUnsafe(this.#size * 2);
      this.#buffer.copy(larger, 0, 0, at);
      this.#buffer = larger;
    }
    return at;
  }
}
