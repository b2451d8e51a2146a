// Gives the shim's bare values their names, as serde would: a struct is a map, and a variant its name or a map of one.

import type { Segment } from '../differ/path.ts';
import { isNumber, items, numberOf } from '../wire/access.ts';
import { formatJson } from '../wire/json-write.ts';
import { HIGHEST_LIMITS } from '../wire/limits.ts';
import { decode } from '../wire/read.ts';
import { type Entry, Ext, I64_MIN, narrowInteger, U64_MAX, type Value, WireMap } from '../wire/value.ts';
import { entityAt } from './changes.ts';
import { shortName, typeAt, type WorldType } from './types.ts';

export const NOT_READ = '(not read)';
/** Its type is another in the other build. */
const NOT_COMPARED = '(not compared)';

const EXT = { entity: 1, unread: 2, unsigned: 3, signed: 4 };

export interface Naming {
  /** What an `Entity` in a value becomes. */
  nameOf(entity: number): string;
  /** For a comparison: the same value's type in the other build. Only what both have is kept, in one order. */
  other?: { types: WorldType[]; type: number | undefined };
  /** A set becomes a map from its items to `true`, so that each has a path. */
  keysSets?: boolean;
}

export const decodeRaw = (bytes: Buffer): Value => decode(bytes, HIGHEST_LIMITS.depthMax);

export function namedValue(bytes: string, types: WorldType[], type: number | undefined, naming: Naming): Value {
  return new Namer(types, naming).name(decodeRaw(Buffer.from(bytes, 'latin1')), type, naming.other?.type);
}

export function areComparable(left: WorldType, right: WorldType): boolean {
  return left.kind === right.kind && (left.kind !== 'tuple' || left.parts.length === right.parts.length);
}

class Namer {
  readonly #types: WorldType[];
  readonly #naming: Naming;

  constructor(types: WorldType[], naming: Naming) {
    [this.#types, this.#naming] = [types, naming];
  }

  name(raw: Value, number: number | undefined, otherNumber: number | undefined): Value {
    const { other: others, nameOf, keysSets } = this.#naming;
    const type = typeAt(this.#types, number);
    const other = others && otherNumber !== undefined ? typeAt(others.types, otherNumber) : undefined;
    if (other && !areComparable(type, other)) return NOT_COMPARED;
    if (raw instanceof Ext)
      return raw.type === EXT.entity ? nameOf(entityAt(Buffer.from(raw.bytes), 0)) : wideInteger(raw);
    const partAt = (index: number) => (item: Value) =>
      this.name(item, type.parts[index]?.type, other?.parts[index]?.type);
    const entries = (): Entry[] => items(raw).map((pair) => items(partAt(0)(pair)) as Entry);
    switch (type.kind) {
      case 'char':
        return String.fromCodePoint(Math.min(numberOf(raw), 0x10ffff));
      case 'tuple':
        return items(raw).map((item, index) => partAt(index)(item));
      case 'list':
        return items(raw).map(partAt(0));
      case 'bag':
        return sorted(items(raw).map(partAt(0)), (item) => [item]);
      case 'ordered-map':
        return new WireMap(entries());
      case 'map':
        return new WireMap(sorted(entries(), (entry) => entry));
      case 'set': {
        const keys = sorted(
          entries().map(([key]) => key),
          (key) => [key],
        );
        return keysSets ? new WireMap(keys.map((key) => [key, true])) : keys;
      }
      case 'struct':
        return this.#struct(items(raw), type, other);
      case 'enum':
      case 'option':
        return this.#variant(items(raw), type, other);
      default:
        return raw;
    }
  }

  #struct(values: Value[], { parts }: WorldType, other: WorldType | undefined): WireMap {
    const fields = parts.flatMap(({ name, type }, index): Entry[] => {
      const theirs = other?.parts.find((part) => part.name === name);
      return other && !theirs ? [] : [[name, this.name(values[index] ?? null, type, theirs?.type)]];
    });
    return new WireMap(
      this.#naming.other ? fields.sort(([left], [right]) => (String(left) < String(right) ? -1 : 1)) : fields,
    );
  }

  #variant([index, raw = null]: Value[], { kind, parts }: WorldType, other: WorldType | undefined): Value {
    const { name: whole = '?', type } = parts[numberOf(index)] ?? {};
    const name = shortName(whole);
    const payload = this.name(raw, type, other?.parts.find((part) => shortName(part.name) === name)?.type);
    const isEmpty =
      payload === NOT_COMPARED ||
      (payload instanceof WireMap && payload.entries.length === 0 && typeAt(this.#types, type).kind === 'struct');
    // Some(None) is not None.
    if (kind === 'option')
      return name === 'None'
        ? null
        : typeAt(this.#types, type).kind === 'option'
          ? WireMap.of({ Some: payload })
          : payload;
    return isEmpty ? name : new WireMap([[name, payload]]);
  }
}

/** One that has more than 64 bits becomes its digits. */
function wideInteger({ type, bytes }: Ext): Value {
  if (type !== EXT.unsigned && type !== EXT.signed) return NOT_READ;
  const unsigned = bytes.reduceRight((sum, byte) => (sum << 8n) | BigInt(byte), 0n);
  const number = type === EXT.signed ? BigInt.asIntN(128, unsigned) : unsigned;
  return number >= I64_MIN && number <= U64_MAX ? narrowInteger(number) : String(number);
}

/** Numbers by their size, and all else by its text. */
function sorted<Item>(all: Item[], keysOf: (item: Item) => Value[]): Item[] {
  const order = ([left, ...leftRest]: Value[], [right, ...rightRest]: Value[]): number => {
    if (left === undefined || right === undefined) return 0;
    const bySize = isNumber(left) && isNumber(right) ? numberOf(left) - numberOf(right) : 0;
    if (bySize) return bySize;
    if (Array.isArray(left) && Array.isArray(right))
      return order(left, right) || left.length - right.length || order(leftRest, rightRest);
    const [one, other] = [left, right].map((value) => (typeof value === 'string' ? value : formatJson(value))) as [
      string,
      string,
    ];
    return one === other ? order(leftRest, rightRest) : one < other ? -1 : 1;
  };
  return all.sort((left, right) => order(keysOf(left), keysOf(right)));
}

/** What a value holds, under the segments that the differ gives it. */
export function childrenOf(value: Value | undefined): [Segment, Value][] {
  if (Array.isArray(value)) return value.map((item, index) => [{ item: String(index) }, item]);
  return (value instanceof WireMap ? value.entries : []).map(([key, item]) => [
    typeof key === 'string' ? { field: key } : { item: `key=${formatJson(key, { widenFloats: true })}` },
    item,
  ]);
}
