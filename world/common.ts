// What the types of two builds have in common. The rest cannot be compared, and is a note.

import { holdsEntities, shortName, typeAt, type WorldHead, type WorldType } from './types.ts';
import { areComparable } from './values.ts';

export type Both<Value> = [expected: Value, actual: Value];

/** A component or a resource that both builds have. */
export interface CommonRoot {
  roots: Both<number>;
  /** Equal bytes are equal values, as far as the types go. */
  hasSameLayout: boolean;
  hasEntities: boolean;
}

export interface CommonTypes {
  /** By each side's own roots. */
  bySide: Both<(CommonRoot | undefined)[]>;
  /** Types and fields, by name. */
  onlyIn: Both<string[]>;
  retyped: string[];
}

export function commonTypes(heads: Both<WorldHead>, names: Both<string[]>): CommonTypes {
  const [expected, actual] = heads;
  const common: CommonTypes = { bySide: [[], []], onlyIn: [[], []], retyped: [] };
  // A type stays the same one when it moves to another module, and when a namesake joins it.
  for (const keyOf of [
    (side: 0 | 1, root: number) => heads[side].roots[root]?.name,
    (side: 0 | 1, root: number) => names[side][root],
  ]) {
    for (const [left, { type }] of expected.roots.entries()) {
      const right = actual.roots.findIndex((_, root) => !common.bySide[1][root] && keyOf(1, root) === keyOf(0, left));
      if (common.bySide[0][left] || right < 0) continue;
      const hasSameLayout = compare(heads, [type, actual.roots[right]?.type ?? -1], names[1][right] as string, common);
      const root: CommonRoot = { roots: [left, right], hasSameLayout, hasEntities: holdsEntities(expected, left) };
      [common.bySide[0][left], common.bySide[1][right]] = [root, root];
    }
  }
  for (const side of [0, 1] as const)
    common.onlyIn[side].unshift(...names[side].filter((_, root) => !common.bySide[side][root]));
  return common;
}

/** Notes what only one of the two has, and says whether they are laid out alike. */
function compare(heads: Both<WorldHead>, numbers: Both<number>, rootName: string, common: CommonTypes): boolean {
  const [open, seen] = [[{ numbers, path: rootName }], new Map<WorldType, Set<WorldType>>()];
  let isSame = true;
  for (const {
    numbers: [left, right],
    path,
  } of open) {
    const types: Both<WorldType> = [typeAt(heads[0].types, left), typeAt(heads[1].types, right)];
    const [expected, actual] = types;
    if (seen.get(expected)?.has(actual)) continue;
    seen.set(expected, (seen.get(expected) ?? new Set<WorldType>()).add(actual));
    const [ours, theirs] = types.map(({ parts }) => parts.map(({ name }) => shortName(name))) as Both<string[]>;
    isSame &&= areComparable(expected, actual) && ours.join() === theirs.join();
    if (!areComparable(expected, actual)) {
      common.retyped.push(path);
      continue;
    }
    for (const [index, name] of ours.entries()) {
      const other = actual.parts[name === '' ? index : theirs.indexOf(name)];
      const isNamed = name !== '' && expected.kind !== 'option';
      if (other)
        open.push({
          numbers: [expected.parts[index]?.type ?? -1, other.type],
          path: isNamed ? `${path}.${name}` : path,
        });
    }
    if (expected.kind !== 'struct') continue;
    common.onlyIn[0].push(...ours.filter((name) => !theirs.includes(name)).map((name) => `${path}.${name}`));
    common.onlyIn[1].push(...theirs.filter((name) => !ours.includes(name)).map((name) => `${path}.${name}`));
  }
  return isSame;
}
