import { formatJson } from '../wire/json-write.ts';
import { toWireForm } from '../wire/naming.ts';
import type { Profile } from '../wire/profile.ts';
import { BadText, Ext, Float, type Value, WireMap } from '../wire/value.ts';
import { encode } from '../wire/write.ts';

/** `Exact` with each wire value in it as plain JavaScript. */
export type Plain<Exact> = Value extends Exact
  ? unknown
  : Exact extends object
    ? { [Key in keyof Exact]: Plain<Exact[Key]> }
    : Exact;

/** A float becomes a number and a map an object. An integer past 2^53 stays a bigint, and binary stays bytes. */
export function toPlain<Exact>(value: Exact): Plain<Exact> {
  return convert(value) as Plain<Exact>;
}

function convert(value: unknown): unknown {
  if (value instanceof Float) return value.value;
  if (typeof value !== 'object' || value === null || value instanceof Uint8Array) return value;
  if (value instanceof BadText) return Buffer.from(value.bytes).toString();
  if (value instanceof Ext) return { type: value.type, bytes: value.bytes };
  if (Array.isArray(value)) return value.map(convert);
  const entries: [Value, unknown][] = value instanceof WireMap ? value.entries : Object.entries(value);
  return Object.fromEntries(
    entries.map(([key, item]) => [typeof key === 'string' ? key : formatJson(key), convert(item)]),
  );
}

/** A snapshot as the server would send it. Bytes are taken as they are. */
export function snapshotBytes(snapshot: unknown, { shapes }: Profile): Buffer {
  return snapshot instanceof Uint8Array
    ? Buffer.from(snapshot)
    : encode(toWireForm(fromPlain(snapshot), shapes.server));
}

/** A whole number becomes an integer, and any other a float64. */
function fromPlain(value: unknown): Value {
  if (typeof value === 'number')
    return Number.isSafeInteger(value) && !Object.is(value, -0) ? value : new Float(value, 64);
  if (typeof value === 'string' || typeof value === 'boolean' || typeof value === 'bigint') return value;
  if (value instanceof Uint8Array) return value;
  if (Array.isArray(value)) return value.map(fromPlain);
  if (typeof value !== 'object' || value === null) return null;
  return new WireMap(
    Object.entries(value).flatMap(([key, item]) => (item === undefined ? [] : [[key, fromPlain(item)]])),
  );
}
