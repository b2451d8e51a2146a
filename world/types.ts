// The types of a world's values, as a run's tape holds them. A type is named by its number in the list.

import { type Check, type Checked, isCount, isText, listOf, objectOf, oneOf } from '../store/check.ts';

const KINDS = [
  'unread',
  'integer',
  'f32',
  'f64',
  'flag',
  'char',
  'text',
  'entity',
  /** A pointer, a cell or a newtype, which is only what it holds. */
  'wrapper',
  'struct',
  'tuple',
  'enum',
  'option',
  'list',
  /** Items in no order, which may repeat. */
  'bag',
  'set',
  'map',
  'ordered-map',
] as const;

/** The parts of a struct are its fields, and those of an enum its variants. A map has one part, a tuple of key and value. */
export type WorldType = Checked<typeof isType>;
export type Part = Checked<typeof isPart>;

const isPart = objectOf({ name: isText, type: isCount });
const isType = objectOf({ kind: oneOf(...KINDS), name: isText, parts: listOf(isPart) });

/** What must be known to read a run's world. A root is a component or a resource, under its whole name. */
export interface WorldHead {
  types: WorldType[];
  roots: Part[];
  /** The one that the server listened on, which is no state. */
  port: number;
}

export const isWorldHead: Check<WorldHead> = objectOf<WorldHead>({
  types: listOf(isType),
  roots: listOf(isPart),
  port: isCount,
});

/** Without the modules: `State<Phase>`. */
export const shortName = (name: string): string => name.replace(/(?:[\p{L}\p{N}_]+|\{[^{}]*\})::/gu, '');

/** The names in paths. Two types with one short name keep their modules. */
export function pathNames(roots: Part[]): string[] {
  const short = roots.map(({ name }) => shortName(name));
  return short.map((name, index) =>
    short.indexOf(name) === short.lastIndexOf(name) ? name : (roots[index] as Part).name.replace(/^\w+::/, ''),
  );
}

const UNKNOWN: WorldType = { kind: 'unread', name: '?', parts: [] };

/** A type, with its wrappers taken off. */
export function typeAt(types: WorldType[], number: number | undefined): WorldType {
  let type = types[number ?? -1];
  for (let left = types.length; type?.kind === 'wrapper' && left > 0; left--) type = types[type.parts[0]?.type ?? -1];
  return type?.kind === 'wrapper' ? UNKNOWN : (type ?? UNKNOWN);
}

/** A type, and all that it leads to. */
export function typesWithin(types: WorldType[], number: number): Set<WorldType> {
  const found = new Set([typeAt(types, number)]);
  for (const { parts } of found) for (const { type } of parts) found.add(typeAt(types, type));
  return found;
}

export function holdsEntities({ types, roots }: WorldHead, root: number): boolean {
  return [...typesWithin(types, roots[root]?.type ?? -1)].some(({ kind }) => kind === 'entity');
}
