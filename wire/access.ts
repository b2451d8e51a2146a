import { printable } from '../base/wording.ts';
import { formatJson } from './json-write.ts';
import { type Entry, Float, type Integer, isInteger, type Value, WireMap } from './value.ts';

/** These read decoded values forgivingly, since any field may be absent in another protocol version. */
export type Maybe = Value | undefined;

export function field(value: Maybe, name: string): Maybe {
  return value instanceof WireMap ? value.get(name) : undefined;
}

export function items(value: Maybe): Value[] {
  return Array.isArray(value) ? value : [];
}

/** The entry of a map that has just one, as a variant with a payload does. */
export function soleEntry(value: Maybe): Entry | undefined {
  return value instanceof WireMap && value.entries.length === 1 ? value.entries[0] : undefined;
}

/** A name or a number as it is, and the name alone of a variant with a payload. */
export function word(value: Maybe): string {
  if (value === undefined) return '?';
  const variant = soleEntry(value);
  if (variant) return word(variant[0]);
  if (value instanceof Float && Number.isInteger(value.value)) return String(value.value);
  return typeof value === 'string' ? printable(value) : formatJson(value);
}

/** Cuts toward zero, as Rust's `as i32` does. */
export function whole(value: Maybe): number {
  return Math.trunc(numberOf(value)) || 0;
}

/** Nothing for a thing with no position that the profile can name. */
export function tileOf(thing: Maybe): [x: number, y: number] | undefined {
  const [x, y] = [field(thing, 'x'), field(thing, 'y')];
  return isNumber(x) && isNumber(y) ? [whole(x), whole(y)] : undefined;
}

export function isNumber(value: Value | undefined): value is Float | Integer {
  return value instanceof Float || isInteger(value);
}

/** NaN for what is no number. */
export function numberOf(value: Maybe): number {
  return value instanceof Float ? value.value : isInteger(value) ? Number(value) : Number.NaN;
}

/** An enum's variant. `payload` is absent for one that has none. */
export function variantOf(value: Value): { name: string; payload?: Value } | undefined {
  if (typeof value === 'string') return { name: value };
  const [name, payload] = soleEntry(value) ?? [];
  return typeof name === 'string' ? { name, payload } : undefined;
}
