import { variantOf } from '../../wire/access.ts';
import { formatJson } from '../../wire/json-write.ts';
import { type Value, WireMap } from '../../wire/value.ts';
import type { Difference } from '../change.ts';
import { fieldsOf, formatPath } from '../path.ts';

/** A field that is gone, and the one that seems to have taken its place. */
export type Renaming = [gone: Difference, come: Difference];

/** Pairs fields of one parent by their values and their names, likeliest first. */
export function findRenames(differences: Difference[]): Renaming[] {
  const fields = differences.filter(({ isStructural, kind }) => isStructural && kind !== 'changed');
  const byParent = new Map<string, Difference[]>();
  for (const field of fields) {
    const parent = formatPath(field.path.slice(0, -1));
    byParent.set(parent, [...(byParent.get(parent) ?? []), field]);
  }
  return [...byParent.values()].filter(({ length }) => length <= SIBLINGS_MAX).flatMap(pairUp);
}

/** More than this are a map's data, and no struct's fields. */
const SIBLINGS_MAX = 64;

function pairUp(siblings: Difference[]): Renaming[] {
  const gone = siblings.filter(({ kind }) => kind === 'removed');
  const come = siblings.filter(({ kind }) => kind === 'added');
  const scored = gone
    .flatMap((old) => come.map((other) => ({ pair: [old, other] as Renaming, score: likeness(old, other) })))
    .filter(({ score }) => score > 0)
    .sort((left, right) => right.score - left.score);
  const taken = new Set<Difference>();
  return scored.flatMap(({ pair }) => {
    if (pair.some((field) => taken.has(field))) return [];
    for (const field of pair) taken.add(field);
    return [pair];
  });
}

/** Two fields that both hold nothing much, and have no word in common, may well be one lost and one new. */
export function isDoubtful([gone, come]: Renaming): boolean {
  return (
    !sharesWord(gone, come) && /^(0|0\.0|false|true|null|""|\[\]|{})$/.test(formatJson(gone.values().expected ?? null))
  );
}

function sharesWord(gone: Difference, come: Difference): boolean {
  const wordsOf = ({ path }: Difference): string[] => (fieldsOf(path).at(-1) ?? '').split('_');
  return wordsOf(gone).some((word) => wordsOf(come).includes(word));
}

function likeness(gone: Difference, come: Difference): number {
  const [before = null, after = null] = [gone.values().expected, come.values().actual];
  if (typeOf(before) !== typeOf(after)) return 0;
  const sharesField = namesIn(before).some((name) => namesIn(after).includes(name));
  return (
    4 * Number(formatJson(before) === formatJson(after)) + 2 * Number(sharesField) + Number(sharesWord(gone, come))
  );
}

function typeOf(value: Value): string {
  return typeof value === 'bigint' ? 'number' : (value?.constructor.name.toLowerCase() ?? 'nil');
}

function namesIn(value: Value): Value[] {
  if (Array.isArray(value)) return namesIn(value[0] ?? null);
  return value instanceof WireMap ? value.entries.map(([name]) => name) : [];
}

const IDENTIFIER = /^[\p{L}_][\p{L}\p{N}_-]*$/u;

/** The two variants' names, if they are all that differs. */
export function changedVariant({ kind, values }: Difference): [from: string, to: string] | undefined {
  if (kind !== 'changed') return undefined;
  const { expected = null, actual = null } = values();
  const [before, after] = [variantOf(expected), variantOf(actual)];
  if (!before || !after || !IDENTIFIER.test(before.name) || !IDENTIFIER.test(after.name)) return undefined;
  const [left, right] = [before, after].map(({ payload }) => (payload === undefined ? '' : formatJson(payload)));
  return left === right ? [before.name, after.name] : undefined;
}
