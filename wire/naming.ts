import { itemShape, memberShape, positionalNames, type Shape, withoutOption } from './shape.ts';
import { type Entry, Float, narrowInteger, type Value, WireMap } from './value.ts';

/** Turns positional structs into maps, wherever the profile is sure of the names. */
export function withNames(value: Value, shape: Shape): Value {
  if (typeof value !== 'object' || !hasOrder(shape)) return value;
  if (value instanceof WireMap) {
    return new WireMap(value.entries.map(([key, item]) => [key, withNames(item, memberShape(shape, key))]));
  }
  if (!Array.isArray(value)) return value;
  const names = positionalNames(shape, value.length);
  if (!names) return value.map((item) => withNames(item, itemShape(shape)));
  return new WireMap(names.map((name, index) => [name, withNames(value[index] ?? null, memberShape(shape, name))]));
}

const ordered = new WeakMap<Shape, boolean>();

/** Whether the shape has a struct, at any depth, whose field order is known. Most snapshots have none, and need no copy. */
function hasOrder(top: Shape): boolean {
  const known = ordered.get(top);
  if (known !== undefined) return known;
  const shapes = new Set([top]);
  for (const shape of shapes) {
    const members =
      shape.kind === 'struct' ? shape.fields.values() : shape.kind === 'enum' ? shape.variants.values() : [];
    for (const inner of [withoutOption(shape), itemShape(shape), ...members]) if (inner) shapes.add(inner);
  }
  const has = [...shapes].some((shape) => shape.kind === 'struct' && shape.order !== undefined);
  ordered.set(top, has);
  return has;
}

/**
 * Turns a value read from JSON into what serde would send: structs as arrays, and numbers of their
 * field's type. A struct whose fields are not exactly the profile's stays a map, which servers accept too.
 */
export function toWireForm(value: Value, declared: Shape): Value {
  const shape = withoutOption(declared);
  if (value instanceof Float) return fitFloat(value, shape);
  if (typeof value === 'number' && shape.kind === 'float') return new Float(value, shape.bits);
  if (Array.isArray(value)) {
    const names = positionalNames(shape, value.length);
    return value.map((item, index) => toWireForm(item, names ? memberShape(shape, names[index]) : itemShape(shape)));
  }
  if (!(value instanceof WireMap)) return value;
  const map = new WireMap(value.entries.map(([key, item]): Entry => [key, toWireForm(item, memberShape(shape, key))]));
  const items = positionalNames(shape, map.entries.length)?.map((name) => map.get(name));
  return items?.every((item) => item !== undefined) ? items : map;
}

function fitFloat(float: Float, shape: Shape): Value {
  if (shape.kind === 'float') return new Float(float.value, shape.bits);
  const wantsInteger = shape.kind === 'uint' || shape.kind === 'int';
  return wantsInteger && Number.isSafeInteger(float.value) ? narrowInteger(BigInt(float.value)) : float;
}
