import { printable } from '../base/wording.ts';
import { formatJson } from './json-write.ts';
import { Float, isInteger, type Value, WireMap } from './value.ts';

/** These read decoded values forgivingly, since any field may be absent in another protocol version. */
export type Maybe = Value | undefined;

export function field(value: Maybe, name: string): Maybe {
  return value instanceof WireMap ? value.get(name) : undefined;
}

export function items(value: Maybe): Value[] {
  return Array.isArray(value) ? value : [];
}

/** A name or a number as it is, and the name alone of a variant with a payload. */
export function word(value: Maybe): string {
  if (value === undefined) return '?';
  const [variant, ...others] = value instanceof WireMap ? value.entries : [];
  if (variant && others.length === 0) return word(variant[0]);
  if (value instanceof Float && Number.isInteger(value.value)) return String(value.value);
  return typeof value === 'string' ? printable(value) : formatJson(value);
}

/** Cuts toward zero, as Rust's `as i32` does. */
export function whole(value: Maybe): number {
  return Math.trunc(value instanceof Float ? value.value : Number(isInteger(value) ? value : 0)) || 0;
}

export function isNumeric(value: Maybe): boolean {
  return isInteger(value) || value instanceof Float;
}

/** Nothing for a thing with no position that the profile can name. */
export function tileOf(thing: Maybe): [x: number, y: number] | undefined {
  const [x, y] = [field(thing, 'x'), field(thing, 'y')];
  return isNumeric(x) && isNumeric(y) ? [whole(x), whole(y)] : undefined;
}
