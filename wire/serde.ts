// What rmp-serde 1.3 does with a value, for a type that derives Deserialize. test/peers/serde.test.ts holds it to that.
import { isUtf8 } from 'node:buffer';
import { formatJson } from './json-write.ts';
import { Span } from './read.ts';
import {
  ANY,
  type EnumShape,
  itemShape,
  memberShape,
  positionalNames,
  type Shape,
  type StructShape,
  withoutOption,
} from './shape.ts';
import { type Entry, Float, type Integer, type Value, WireMap } from './value.ts';

/** A value inside another. `name` is absent for a list's item, and for a key that names nothing. */
export interface Part {
  name?: string;
  key?: Span;
  value: Span;
  shape: Shape;
}

/** The parts of a value as serde matches them up: a field or a variant may also come as bytes, or by its number. */
export function* partsOf(span: Span, declared: Shape): Generator<Part> {
  const shape = withoutOption(declared);
  const shapeOf = (name: string | undefined): Shape => {
    const isDropped = shape.kind === 'struct' && shape.order && !shape.order.includes(name ?? '');
    return isDropped ? ANY : memberShape(shape, name);
  };
  if (span.kind === 'map') {
    for (let index = 0, offset = span.firstChildAt; offset < span.end; index += 2) {
      const key = span.child(index, offset);
      const value = span.child(index + 1, key.end);
      offset = value.end;
      const name = nameOf(key, shape);
      yield { name, key, value, shape: shapeOf(name) };
    }
  } else if (span.kind === 'array') {
    const names = positionalNames(shape, span.childCount);
    let index = 0;
    for (const value of span.children()) {
      const name = names?.[index++];
      yield { name, value, shape: names ? shapeOf(name) : itemShape(shape) };
    }
  }
}

/** Only an unsigned marker counts, whatever the value. */
function isIdentifier({ kind, marker }: Span): boolean {
  return kind === 'str' || kind === 'bin' || marker < 0x80 || (marker >= 0xcc && marker <= 0xcf);
}

function nameOf(key: Span, shape: Shape): string | undefined {
  if (!isIdentifier(key)) return undefined;
  if (key.kind !== 'int') return key.kind === 'str' || shape.kind !== 'any' ? textOf(key) : undefined;
  const names = shape.kind === 'enum' ? [...shape.variants.keys()] : shape.kind === 'struct' ? shape.order : undefined;
  return names?.[Number(key.value())];
}

function textOf(span: Span): string | undefined {
  const value = span.value();
  if (typeof value === 'string') return value;
  return value instanceof Uint8Array && isUtf8(value) ? Buffer.from(value).toString() : undefined;
}

/** Why serde refuses a value itself, whatever its parts hold. A variant that is only unknown to the profile passes. */
export function faultIn(span: Span, declared: Shape): string | undefined {
  const [{ kind }, shape] = [span, withoutOption(declared)];
  const expected = (what: string): string => `expected ${what}, found ${kind}`;
  if (kind === 'nil' && declared.kind === 'option') return undefined;
  switch (shape.kind) {
    case 'uint':
    case 'int':
      return kind === 'int' ? faultInInteger(span.value() as Integer, shape) : expected('an integer');
    case 'float':
      return kind === 'float' || kind === 'int' ? undefined : expected('a number');
    case 'str':
      if (kind !== 'str' && kind !== 'bin') return expected('a string');
      return textOf(span) === undefined
        ? 'the string is not UTF-8, as when its length counts characters and not bytes'
        : undefined;
    case 'bool':
      return kind === 'bool' ? undefined : expected('true or false');
    case 'list':
      return kind === 'array' || bytesAsItems(span, shape) ? undefined : expected('an array');
    case 'enum':
      return faultInEnum(span, shape);
    case 'struct':
      if (kind === 'array' || kind === 'map') return faultInStruct(span, shape);
      return bytesAsItems(span, shape) ? undefined : expected(`a ${shape.name}`);
    default:
      return undefined;
  }
}

function faultInInteger(value: Integer, { kind, bits }: { kind: 'uint' | 'int'; bits: number }): string | undefined {
  if (value < 0 && kind === 'uint') return `${value} in an unsigned field`;
  const bound = 2 ** (kind === 'uint' ? bits : bits - 1);
  return value >= -bound && value < bound ? undefined : `${value} does not fit ${kind[0]}${bits}`;
}

function tagOf(span: Span): Span {
  return span.kind === 'map' && span.childCount === 2 ? span.child(0, span.firstChildAt) : span;
}

/** Whether it has the form of some enum's variant. */
export function isVariant(span: Span): boolean {
  const tag = tagOf(span);
  return isIdentifier(tag) && (tag.kind === 'int' || textOf(tag) !== undefined);
}

function faultInEnum(span: Span, shape: EnumShape): string | undefined {
  const tag = tagOf(span);
  if (!isIdentifier(tag)) return `expected a ${shape.name} (a name, or a map with one entry), found ${span.kind}`;
  if (!isVariant(span)) return `the name of a ${shape.name} is not UTF-8`;
  const name = nameOf(tag, shape);
  const payload = shape.variants.get(name ?? '');
  if (payload === undefined) return shape.isWhole ? unknownVariantIn(span, shape) : undefined;
  if (tag === span) return payload === null ? undefined : `${name} takes a value, and has none`;
  return payload === null && span.child(1, tag.end).kind !== 'nil' ? `${name} takes no value, and has one` : undefined;
}

/** The game may have gained the variant since the profile was written. */
export function unknownVariantIn(span: Span, declared: Shape): string | undefined {
  const [shape, tag] = [withoutOption(declared), tagOf(span)];
  if (shape.kind !== 'enum' || !isIdentifier(tag) || shape.variants.has(nameOf(tag, shape) ?? '')) return undefined;
  return `${formatJson(tag.value()).slice(0, 64)} is not a known ${shape.name}`;
}

function faultInStruct(span: Span, shape: StructShape): string | undefined {
  const { name, order, fields } = shape;
  if (span.kind === 'array') {
    if (!order) return `${name} is positional, and profile.types.${name}.fields is not set`;
    if (order.length === span.childCount) return undefined;
    return `${name} has ${span.childCount} elements, and the profile has ${order.length} fields`;
  }
  if (!order) return undefined;
  const present = new Set<string>();
  for (const part of partsOf(span, shape)) {
    if (part.key && !isIdentifier(part.key)) return `${name} has a key that is no name: ${part.key.kind}`;
    if (part.name === undefined || !order.includes(part.name)) continue;
    if (present.has(part.name)) return `${name} has its field ${part.name} twice`;
    present.add(part.name);
  }
  const missing = order.find((field) => !present.has(field) && fields.get(field)?.kind !== 'option');
  return missing && `${name} lacks its field ${missing}`;
}

/** Where it wants a list or a struct, serde reads binary as a row of numbers. */
function bytesAsItems(span: Span, shape: Shape): Value | undefined {
  const bytes = span.kind === 'bin' && span.value();
  if (!(bytes instanceof Uint8Array)) return undefined;
  const names = shape.kind === 'struct' ? shape.order : undefined;
  if (shape.kind === 'struct' && (!names || names.length > bytes.length)) return undefined;
  const items: Value[] = [];
  for (const [index, byte] of bytes.subarray(0, names?.length).entries()) {
    const item = names ? memberShape(shape, names[index]) : itemShape(shape);
    const number = new Span(Buffer.of(0xcc, byte), 0, 2);
    if (!['any', 'uint', 'int', 'float'].includes(item.kind) || faultIn(number, item)) return undefined;
    items.push(serdeValue(number, item));
  }
  return names ? new WireMap(names.map((name, index) => [name, items[index] ?? null])) : items;
}

/** What serde makes of a value that it accepts, in the form that serde_json gives it. */
export function serdeValue(span: Span, declared: Shape): Value {
  const shape = withoutOption(declared);
  if (span.kind === 'nil' || shape.kind === 'any') return span.value();
  if (shape.kind === 'str') return textOf(span) ?? span.value();
  if (shape.kind === 'float' && span.kind === 'int') return new Float(Number(span.value()), shape.bits);
  const parts = [...partsOf(span, shape)];
  if (shape.kind === 'enum') {
    const [name, [part]] = [nameOf(tagOf(span), shape), parts];
    if (name === undefined) return span.value();
    const isUnit = !part || shape.variants.get(name) === null;
    return isUnit ? name : new WireMap([[name, serdeValue(part.value, part.shape)]]);
  }
  if (span.kind === 'bin') return bytesAsItems(span, shape) ?? span.value();
  if (shape.kind === 'list') return parts.map((part) => serdeValue(part.value, part.shape));
  if (shape.kind !== 'struct' || !shape.order) return span.value();
  const known = parts.filter(({ name }) => name !== undefined && shape.order?.includes(name));
  const absent = shape.order.filter((field) => !known.some(({ name }) => name === field));
  return new WireMap([
    ...known.map((part): Entry => [part.name ?? '', serdeValue(part.value, part.shape)]),
    ...absent.map((field): Entry => [field, null]),
  ]);
}
