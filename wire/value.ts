/** A MessagePack value with nothing lost. A `number` is always a safe integer; larger ones are `bigint`. */
export type Value = null | boolean | number | bigint | string | Float | BadText | Uint8Array | Ext | Value[] | WireMap;

export class Float {
  readonly value: number;
  readonly bits: 32 | 64;

  constructor(value: number, bits: 32 | 64) {
    this.value = bits === 32 ? Math.fround(value) : value;
    this.bits = bits;
  }
}

/** A string whose bytes are not UTF-8. */
export class BadText {
  readonly bytes: Uint8Array;

  constructor(bytes: Uint8Array) {
    this.bytes = bytes;
  }
}

export class Ext {
  readonly type: number;
  readonly bytes: Uint8Array;

  constructor(type: number, bytes: Uint8Array) {
    this.type = type;
    this.bytes = bytes;
  }
}

export type Entry = [key: Value, value: Value];

/** A map in wire order. Keys can be any value, and can repeat. */
export class WireMap {
  readonly entries: Entry[];

  constructor(entries: Entry[]) {
    this.entries = entries;
  }

  static of(fields: Record<string, Value>): WireMap {
    return new WireMap(Object.entries(fields));
  }

  get(key: string): Value | undefined {
    return this.entries.find((entry) => entry[0] === key)?.[1];
  }
}

export type Integer = number | bigint;

export const U64_MAX = 2n ** 64n - 1n;
export const I64_MAX = 2n ** 63n - 1n;
export const I64_MIN = -(2n ** 63n);

export function isInteger(value: Value | undefined): value is Integer {
  return typeof value === 'number' || typeof value === 'bigint';
}

/** Gives each integer one representation, so that `===` compares them. */
export function narrowInteger(value: bigint): Integer {
  const small = Number(value);
  return Number.isSafeInteger(small) ? small : value;
}

export function toHex(bytes: Uint8Array): string {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString('hex');
}
