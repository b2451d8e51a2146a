// Rewrites two snapshots of different protocol versions, so that the differ can compare them. Untouched values keep their bytes.
import { type Profile, snapshotNumber } from '../profile.ts';
import { Span } from '../read.ts';
import type { Value } from '../value.ts';
import { encode, mapHead } from '../write.ts';
import {
  ANY_FIELD,
  type FieldRule,
  type Fields,
  type Migration,
  migrationsBetween,
  pathAfter,
  type RenameRule,
  type Rule,
  renamedBy,
  type ValueRule,
} from './rules.ts';

/** With neither a `name` nor a `from`, it drops its field. */
type Edit = (FieldRule | RenameRule | ValueRule) & { rule?: Rule };

export interface Bridged {
  expected: Buffer;
  actual: Buffer;
  /** Set if the two have different versions. */
  versions?: { expected: number; actual: number };
  /** The rules that changed something. */
  matched: Set<Rule>;
}

export function bridge(expected: Buffer, actual: Buffer, profile: Profile): Bridged {
  const { migrations, assumed } = profile;
  const bridged: Bridged = { expected, actual, matched: new Set() };
  const edit = (side: 'expected' | 'actual', edits: Edit[]): void => {
    bridged[side] = edited(bridged[side], edits, profile, bridged.matched);
  };
  const [left, right] = migrations.length === 0 ? [] : [expected, actual].map((one) => versionOf(one, profile));
  if (left !== undefined && right !== undefined && left !== right) {
    const [older, newer] = left < right ? (['expected', 'actual'] as const) : (['actual', 'expected'] as const);
    const chain = migrationsBetween(migrations, Math.min(left, right), Math.max(left, right));
    bridged.versions = { expected: left, actual: right };
    for (const { rename, values, removed } of chain) edit(older, [...removed, ...rename, ...values]);
    const last = chain.at(-1);
    if (last) edit(older, versionEdits(bridged[older], last.to, profile));
    edit(newer, addedBy(chain));
  }
  if (!assumed) return bridged;
  edit('expected', [...assumed.removed, ...assumed.rename, ...assumed.values]);
  edit('actual', assumed.added);
  return bridged;
}

/** With the names and values of later versions. No field is dropped. */
export function inLaterNames(snapshot: Buffer, migrations: readonly Migration[], profile: Profile): Buffer {
  return migrations.reduce(
    (old, { rename, values }) => edited(old, [...rename, ...values], profile, new Set()),
    snapshot,
  );
}

/** With the names and values that an earlier version had. */
export function inNamesOf(version: number, snapshot: Buffer, profile: Profile): Buffer {
  const own = profile.migrations.length === 0 ? undefined : versionOf(snapshot, profile);
  return migrationsBetween(profile.migrations, version, own ?? version).reduceRight((newer, migration) => {
    const later = ({ path }: FieldRule): Fields => renamedBy([migration], path);
    const edits: Edit[] = [
      ...migration.rename.map((rule) => ({ ...rule, path: later(rule), name: rule.path.at(-1) as string })),
      ...migration.values.map((rule) => ({ ...rule, path: later(rule), from: String(rule.to), to: rule.from })),
    ];
    return edited(newer, edits, profile, new Set());
  }, snapshot);
}

/** The snapshot itself, and each other form that the migrations give it. */
export function inEveryVersionsNames(snapshot: Buffer, profile: Profile): Buffer[] {
  const { migrations } = profile;
  const own = migrations.length === 0 ? undefined : versionOf(snapshot, profile);
  if (own === undefined) return [snapshot];
  const forms = migrations.map(({ to }) =>
    to <= own
      ? inNamesOf(to - 1, snapshot, profile)
      : inLaterNames(snapshot, migrationsBetween(migrations, own, to), profile),
  );
  return [...new Set([snapshot, ...forms])];
}

export function versionOf(snapshot: Buffer, profile: Profile): number | undefined {
  const version = snapshotNumber(snapshot, 'version', profile);
  return typeof version === 'number' ? version : undefined;
}

function versionEdits(snapshot: Buffer, to: number, profile: Profile): ValueRule[] {
  const from = String(versionOf(snapshot, profile));
  return profile.numberNames.version.map((name) => ({ label: '', path: [name], from, to }));
}

function addedBy(chain: Migration[]): Edit[] {
  return chain.flatMap(({ added }, index) =>
    added.flatMap((rule) => {
      const path = pathAfter(chain.slice(index + 1), rule.path);
      return path ? [{ ...rule, path, rule }] : [];
    }),
  );
}

function edited(snapshot: Buffer, edits: Edit[], { limits }: Profile, matched: Set<Rule>): Buffer {
  const span = edits.length > 0 && Span.of(snapshot, limits.depthMax);
  const parts = span && rewrite(span, edits, 0, (edit) => matched.add(edit.rule ?? edit));
  return parts ? Buffer.concat([...parts, snapshot.subarray(span.end)]) : snapshot;
}

/** Nothing if no edit applies. The first `depth` names of each edit's path have been matched. */
function rewrite(span: Span, edits: Edit[], depth: number, onMatch: (edit: Edit) => void): Buffer[] | undefined {
  const newValueOf = (value: Value): Value | undefined => {
    const text = typeof value === 'object' ? undefined : String(value);
    const edit = edits.find((one) => one.path.length === depth && 'from' in one && one.from === text);
    if (edit) onMatch(edit);
    return edit && 'to' in edit ? edit.to : undefined;
  };
  if (span.kind === 'array') {
    const items = [...span.children()];
    const rewritten = items.map((item) => rewrite(item, edits, depth, onMatch));
    if (!rewritten.some(Boolean)) return undefined;
    const head = span.bytes.subarray(span.start, span.firstChildAt);
    return [head, ...items.flatMap((item, index) => rewritten[index] ?? item.raw)];
  }
  if (span.kind !== 'map') {
    const value = newValueOf(span.value());
    return value === undefined ? undefined : [encode(value)];
  }
  const children = [...span.children()];
  const parts: Buffer[] = [];
  let [entries, isChanged] = [0, false];
  for (let index = 0; index < children.length; index += 2) {
    const [key, value] = [children[index], children[index + 1]] as [Span, Span];
    const name = key.value();
    const inside = edits.filter(({ path }) => path[depth] === ANY_FIELD || path[depth] === name);
    const own = inside.find((edit) => edit.path.length === depth + 1 && !('from' in edit));
    if (own) onMatch(own);
    isChanged ||= own !== undefined;
    if (own && !('name' in own)) continue;
    // A variant with a payload is a key.
    const newKey = own && 'name' in own ? own.name : newValueOf(name);
    const deeper = inside.filter((edit) => edit.path.length > depth + 1 || 'from' in edit);
    const newValue = deeper.length > 0 ? rewrite(value, deeper, depth + 1, onMatch) : undefined;
    isChanged ||= newKey !== undefined || newValue !== undefined;
    parts.push(newKey === undefined ? key.raw : encode(newKey), newValue ? Buffer.concat(newValue) : value.raw);
    entries++;
  }
  return isChanged ? [mapHead(entries), ...parts] : undefined;
}
