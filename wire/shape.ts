import type { Span } from './read.ts';

/** What the profile expects at one place in a frame. */
export type Shape =
  | { kind: 'any' | 'str' | 'bool' }
  | { kind: 'uint' | 'int'; bits: number }
  | { kind: 'float'; bits: 32 | 64 }
  | { kind: 'list'; item: Shape }
  | { kind: 'option'; inner: Shape }
  | StructShape
  | EnumShape;

export interface StructShape {
  kind: 'struct';
  name: string;
  fields: Map<string, Shape>;
  /** Field names by position. Absent where the order is not known: a wrong name is worse than none. */
  order: string[] | undefined;
  /** The fields that identify an item in a list. */
  key: string[];
}

export interface EnumShape {
  kind: 'enum';
  name: string;
  /** `null` for a variant without a payload. */
  variants: Map<string, Shape | null>;
  /** The game has no other variants. */
  isWhole: boolean;
}

export const ANY: Shape = { kind: 'any' };

export function withoutOption(shape: Shape): Shape {
  return shape.kind === 'option' ? withoutOption(shape.inner) : shape;
}

export function itemShape(shape: Shape): Shape {
  const list = withoutOption(shape);
  return list.kind === 'list' ? list.item : ANY;
}

/** The shape under a map's key: a struct's field, or an enum variant's payload. */
export function memberShape(shape: Shape, name: unknown): Shape {
  const owner = withoutOption(shape);
  if (typeof name !== 'string') return ANY;
  if (owner.kind === 'struct') return owner.fields.get(name) ?? ANY;
  return owner.kind === 'enum' ? (owner.variants.get(name) ?? ANY) : ANY;
}

/** Names for an array of `length` items, if it is a struct in positional form. */
export function positionalNames(shape: Shape, length: number): string[] | undefined {
  const struct = withoutOption(shape);
  return struct.kind === 'struct' && struct.order?.length === length ? struct.order : undefined;
}

export interface Member {
  /** The field's name; or the key itself, where that is not a string. */
  key: string | Span;
  value: Span;
}

export function hasMembers(span: Span, shape: Shape): boolean {
  return span.kind === 'map' || (span.kind === 'array' && positionalNames(shape, span.childCount) !== undefined);
}

/** The entries of a map, or of a struct in either form. Nothing for any other value. */
export function* membersOf(span: Span, shape: Shape): Generator<Member> {
  if (span.kind === 'map') {
    for (let index = 0, offset = span.firstChildAt; offset < span.end; index += 2) {
      const key = span.child(index, offset);
      const value = span.child(index + 1, key.end);
      const name = key.kind === 'str' ? key.value() : null;
      yield { key: typeof name === 'string' ? name : key, value };
      offset = value.end;
    }
    return;
  }
  const names = span.kind === 'array' ? positionalNames(shape, span.childCount) : undefined;
  if (!names) return;
  let index = 0;
  for (const value of span.children()) yield { key: names[index++] as string, value };
}

export function fieldOf(span: Span, shape: Shape, name: string): Span | undefined {
  for (const member of membersOf(span, shape)) if (member.key === name) return member.value;
  return undefined;
}
