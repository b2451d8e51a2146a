// The plan by which native/shim/world/values.c reads values. It is all 64-bit words.

import type { WorldType } from '../types.ts';

type Word = number | bigint;

/** How to read one type: an operation, and its numbers. Those called `…At` are offsets, and an `item` is another node. */
export type Words = Word[];

export interface PlanNode extends WorldType {
  words: Words;
}

export interface Plan {
  nodes: PlanNode[];
  roots: { name: string; type: number; markers: number[]; size: number }[];
  hasSharedValues: boolean;
}

const NONE = -1;
const OPERATIONS =
  'unread unsigned signed float flag entity inside pointer fields enum text list table tree dyn drawn either'.split(
    ' ',
  );
const op = (name: string, ...words: Word[]): Words => [OPERATIONS.indexOf(name), ...words];

export interface ListLayout {
  item: number;
  stride: number;
  /** Without it, the items are in the value itself. */
  pointerAt?: number;
  /** How far behind that pointer they begin. */
  skip?: number;
  /** Without it, there are always `count`. */
  lengthAt?: number;
  lengthSize?: number;
  count?: number;
  /** For a ring. */
  headAt?: number;
  capacityAt?: number;
  inlineAt?: number;
  /** For a SmallVec. */
  inlineMax?: number;
  isSorted?: boolean;
}

function listWords(list: ListLayout): Words {
  const { item, stride, pointerAt = NONE, skip = 0, lengthAt = NONE, lengthSize = 8, count = 0, isSorted } = list;
  const { headAt = NONE, capacityAt = NONE, inlineAt = 0, inlineMax = NONE } = list;
  const where = [pointerAt, skip, lengthAt, lengthSize, count, headAt, capacityAt, inlineAt, inlineMax];
  return [item, stride, ...where, isSorted ? 1 : 0];
}

type Variant = [tag: bigint | undefined, item: number];

/** A tag can have 128 bits. */
function enumWords(tagAt: number, tagSize: number, variants: Variant[]): Words {
  const halvesOf = (tag: bigint): bigint[] => [tag, tag >> 64n];
  return [
    ...[tagAt, tagSize, variants.findIndex(([tag]) => tag === undefined), variants.length],
    ...variants.flatMap(([tag = 0n, item]) => [...halvesOf(BigInt.asUintN(8 * tagSize, tag)), item]),
  ];
}

type Sized = [item: number, size: number];

export const READ = {
  nothing: op('unread'),
  flag: op('flag'),
  entity: op('entity'),
  number: (kind: 'unsigned' | 'signed' | 'float', size: number): Words => op(kind, size),
  inside: (item: number, at: number): Words => op('inside', item, at),
  pointer: ([item, size]: Sized, pointerAt: number, skip: number): Words => op('pointer', item, pointerAt, skip, size),
  fields: (fields: [item: number, at: number][]): Words => op('fields', fields.length, ...fields.flat()),
  /** The variant that has no tag is the one that all other tags mean. */
  enum: (tagAt: number, tagSize: number, variants: Variant[]): Words =>
    op('enum', ...enumWords(tagAt, tagSize, variants)),
  /** The same, with no word of which variant it is. */
  either: (tagAt: number, tagSize: number, variants: Variant[]): Words =>
    op('either', ...enumWords(tagAt, tagSize, variants)),
  text: (list: Omit<ListLayout, 'item' | 'stride'>): Words => op('text', ...listWords({ ...list, item: 0, stride: 1 })),
  list: (list: ListLayout): Words => op('list', ...listWords(list)),
  table: (entry: Sized, controlAt: number, maskAt: number, lengthAt: number): Words =>
    op('table', ...entry, controlAt, maskAt, lengthAt),
  tree: (
    key: Sized,
    value: Sized,
    map: [rootAt: number, heightAt: number, lengthAt: number],
    leaf: [size: number, countAt: number, keysAt: number, valuesAt: number],
  ): Words => op('tree', ...key, ...value, ...map, ...leaf),
  dyn: (
    pointerAt: number,
    vtableAt: number,
    skip: number,
    vtables: [address: number, variant: number, item: number][],
  ): Words => op('dyn', pointerAt, vtableAt, skip, vtables.length, ...vtables.flat()),
  drawn: (blocksAt: number, indexAt: number): Words => op('drawn', blocksAt, indexAt),
};

export function encodeWords(words: Word[]): Buffer {
  return Buffer.from(BigUint64Array.from(words, (word) => BigInt.asUintN(64, BigInt(word))).buffer);
}

export function encodePlan({ nodes, roots, hasSharedValues }: Plan): Buffer {
  let next = nodes.length;
  const starts = nodes.map(({ words }) => {
    next += words.length;
    return next - words.length;
  });
  const markers = roots.flatMap((root, number) => root.markers.map((address) => [address, number]));
  return encodeWords([
    ...[roots.length, markers.length, hasSharedValues ? 1 : 0],
    ...roots.flatMap(({ type, size }) => [type, size]),
    ...markers.flat(),
    ...starts,
    ...nodes.flatMap(({ words }) => words),
  ]);
}
