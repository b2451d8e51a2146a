import { formatJson } from '../wire/json-write.ts';
import type { Span } from '../wire/read.ts';
import { itemShape, memberShape, membersOf, type Shape, withoutOption } from '../wire/shape.ts';
import { Float } from '../wire/value.ts';
import type { Segment } from './path.ts';

export function fingerprintOf({ bytes, start, end }: Span): string {
  return bytes.toString('latin1', start, end);
}

/** A list item's identity, such as `x=3,y=4,z=0`. Nothing if it lacks one of the fields. */
export function keyOf(item: Span, shape: Shape, keyFields: string[]): string | undefined {
  const parts: string[] = [];
  let found = 0;
  for (const { key, value } of membersOf(item, shape)) {
    const position = typeof key === 'string' ? keyFields.indexOf(key) : -1;
    if (position < 0 || parts[position] !== undefined) continue;
    parts[position] = `${key}=${keyText(value)}`;
    if (++found === keyFields.length) return parts.join(',');
  }
  return undefined;
}

function keyText(span: Span): string {
  const value = span.value();
  if (typeof value === 'number') return String(value);
  // An item stays the same item when its key turns from 3 to 3.0; the key's own change is still reported.
  return value instanceof Float && Number.isInteger(value.value) ? String(value.value) : formatJson(value);
}

export interface NamedMember {
  segment: Segment;
  value: Span;
  shape: Shape;
}

/** A map's or a struct's members in wire order, under ids that are unique even where keys repeat. */
export function namedMembers(span: Span, shape: Shape): Map<string, NamedMember> {
  const members = new Map<string, NamedMember>();
  const all = [...membersOf(span, shape)];
  const isBesideFields = all.some(({ key }) => typeof key === 'string');
  for (const { key, value } of all) {
    const text = typeof key === 'string' ? key : `key=${formatJson(key.value(), { widenFloats: true })}`;
    const id = `${typeof key === 'string' ? '.' : '['}${text}`;
    let repeats = 0;
    while (members.has(repeats === 0 ? id : `${repeats}${id}`)) repeats++;
    const segment = typeof key === 'string' ? { field: text } : { item: text, isBesideFields };
    members.set(repeats === 0 ? id : `${repeats}${id}`, { segment, value, shape: memberShape(shape, key) });
  }
  return members;
}

/** A list's items, each under its key where it has one, and otherwise under its position. */
export function namedItems(span: Span, shape: Shape): NamedMember[] {
  const inner = itemShape(shape);
  const item = withoutOption(inner);
  return (span.kind === 'array' ? [...span.children()] : []).map((value, index) => {
    const key = item.kind === 'struct' && item.key.length > 0 ? keyOf(value, item, item.key) : undefined;
    return { segment: { item: key ?? String(index) }, value, shape: inner };
  });
}
