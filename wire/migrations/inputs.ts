// Turns a batch of one protocol version into a batch of another, forwards or backwards.

import { SrTapeError } from '../../base/error.ts';
import { variantOf } from '../access.ts';
import { formatJson } from '../json-write.ts';
import { actionShape, type Profile } from '../profile.ts';
import { Span } from '../read.ts';
import { ANY, fieldOf, itemShape, memberShape, positionalNames, type Shape } from '../shape.ts';
import { type Entry, type Value, WireMap } from '../value.ts';
import { encode } from '../write.ts';
import { type ActionRule, type Migration, migrationsBetween } from './rules.ts';

export interface Versions {
  /** Absent for JSONL, whose lines can be of any version. */
  from: number | undefined;
  to: number;
}

/** The action of each input in a batch. */
export function actionsIn(payload: Buffer, { limits, shapes, fieldNames }: Profile): Span[] {
  const batch = Span.of(payload, limits.depthMax);
  if (batch?.kind !== 'array') return [];
  return [...batch.children()].flatMap((input) => fieldOf(input, itemShape(shapes.client), fieldNames.action) ?? []);
}

/** Gives `payload` itself where no rule touches it. Otherwise only the touched actions are encoded anew. */
export function migrateBatch(
  payload: Buffer,
  { from, to }: Versions,
  profile: Profile,
  onMatch: OnMatch = () => undefined,
): Buffer {
  const migrations = profile.migrations.filter(({ actions }) => actions.length > 0);
  const forwards = migrationsBetween(migrations, from ?? Number.NEGATIVE_INFINITY, to);
  const backwards = migrationsBetween(migrations, to, from ?? Number.POSITIVE_INFINITY).reverse();
  if (forwards.length + backwards.length === 0) return payload;
  // Only the profile can tell which fields a positional payload of unknown version has.
  const shape = from === undefined ? actionShape(profile) : ANY;
  const parts: Buffer[] = [];
  let end = 0;
  for (const span of actionsIn(payload, profile)) {
    const original = span.value();
    let action = original;
    for (const migration of forwards) action = upgrade(action, migration, shape, onMatch);
    for (const migration of backwards) action = downgrade(action, migration, shape, onMatch);
    if (action === original) continue;
    parts.push(payload.subarray(end, span.start), encode(action));
    end = span.end;
  }
  return parts.length === 0 ? payload : Buffer.concat([...parts, payload.subarray(end)]);
}

/** The batch as the newest and as the oldest version would have it, where that is another. */
export function otherFormsOf(payload: Buffer, profile: Profile): Buffer[] {
  return [Number.POSITIVE_INFINITY, Number.NEGATIVE_INFINITY]
    .map((to) => migrateBatch(payload, { from: undefined, to }, profile))
    .filter((form) => form !== payload);
}

/** A name that one rule gives up and another hands out again means two things in a line that has no version. */
export function refuseAmbiguous(payload: Buffer, where: string, profile: Profile): void {
  const nameAfter = ({ variant, member, to }: ActionRule): string | undefined =>
    member === undefined ? variantOf(to)?.name : `${variant}.${to}`;
  const nameBefore = ({ variant, member }: ActionRule): string =>
    member === undefined ? variant : `${variant}.${member}`;
  migrateBatch(payload, { from: undefined, to: Number.POSITIVE_INFINITY }, profile, (rule) => {
    const own = profile.migrations.findIndex(({ actions }) => actions.includes(rule));
    const rules = profile.migrations.slice(own).flatMap(({ actions }) => actions);
    const other = rules.find((one) => nameAfter(one) === nameBefore(rule) && nameBefore(one) !== nameBefore(rule));
    if (!other) return;
    const message = `${where}: ${nameBefore(rule)} is an old name (${rule.label}) and a new one (${other.label}).`;
    throw new SrTapeError('bad-jsonl', `${message} JSONL has no version to tell them apart, so use a tape.`);
  });
}

type OnMatch = (rule: ActionRule) => void;

const isSame = (left: Value | undefined, right: Value | undefined): boolean =>
  left !== undefined && right !== undefined && formatJson(left) === formatJson(right);

function upgrade(action: Value, { actions }: Migration, shape: Shape, onMatch: OnMatch): Value {
  const old = variantOf(action);
  const rules = actions.filter(({ variant }) => variant === old?.name);
  if (!old || rules.length === 0) return action;
  const whole = rules.find(({ member }) => member === undefined);
  if (old.payload === undefined) {
    if (whole) onMatch(whole);
    return whole ? whole.to : action;
  }
  let payload = renameMembers(old.payload, (name) => {
    const rule = rules.find(({ member }) => member === name);
    if (rule) onMatch(rule);
    return rule?.to;
  });
  const target = whole && variantOf(whole.to);
  if (target?.payload instanceof WireMap)
    payload = withDefaults(payload, target.payload.entries, memberShape(shape, target.name));
  const name = target && (target.payload === undefined || target.payload instanceof WireMap) ? target.name : old.name;
  if (name === old.name && payload === old.payload) return action;
  if (whole) onMatch(whole);
  return new WireMap([[name, payload]]);
}

function downgrade(action: Value, { actions }: Migration, shape: Shape, onMatch: OnMatch): Value {
  const wholes = actions.filter(({ member }) => member === undefined);
  // A rule such as `Walk: Walk` says that the older version has this action too, beside one that was merged into it.
  if (wholes.some(({ variant, to }) => to === variant && variant === variantOf(action)?.name)) return action;
  const exact = wholes.find(({ to }) => isSame(to, action));
  if (exact) {
    onMatch(exact);
    return exact.variant;
  }
  const current = variantOf(action);
  if (current?.payload === undefined) return action;
  let { name, payload } = current;
  for (const rule of wholes) {
    const target = variantOf(rule.to);
    if (target?.name !== current.name) continue;
    const defaults = target.payload instanceof WireMap ? target.payload.entries : undefined;
    const rest = defaults ? withoutDefaults(payload, defaults, memberShape(shape, name)) : payload;
    if (rest === undefined || (!defaults && target.payload !== undefined)) continue;
    [name, payload] = [rule.variant, rest];
    onMatch(rule);
    break;
  }
  payload = renameMembers(payload, (member) => {
    const rule = actions.find((one) => one.variant === name && one.member !== undefined && one.to === member);
    if (rule) onMatch(rule);
    return rule?.member;
  });
  return name === current.name && payload === current.payload ? action : new WireMap([[name, payload]]);
}

function renameMembers(payload: Value, newNameOf: (name: Value) => Value | undefined): Value {
  if (!(payload instanceof WireMap)) return newNameOf(payload) ?? payload;
  const entries = payload.entries.map(([name, value]): Entry => [newNameOf(name) ?? name, value]);
  return entries.every(([name], index) => name === payload.entries[index]?.[0]) ? payload : new WireMap(entries);
}

/** In a positional payload, new fields come last. */
function withDefaults(payload: Value, defaults: Entry[], shape: Shape): Value {
  const names = Array.isArray(payload) ? positionalNames(shape, payload.length) : undefined;
  const has = (name: Value): boolean =>
    payload instanceof WireMap ? payload.get(String(name)) !== undefined : !!names?.includes(String(name));
  const absent = defaults.filter(([name]) => !has(name));
  if (absent.length === 0) return payload;
  if (payload instanceof WireMap) return new WireMap([...payload.entries, ...absent]);
  return Array.isArray(payload) ? [...payload, ...absent.map(([, value]) => value)] : payload;
}

/** Nothing unless the payload has just those values, since the older version cannot say any other. */
function withoutDefaults(payload: Value, defaults: Entry[], shape: Shape): Value | undefined {
  if (payload instanceof WireMap) {
    const rest = payload.entries.filter(([name]) => !defaults.some(([other]) => other === name));
    return defaults.every(([name, value]) => isSame(payload.get(String(name)), value)) ? new WireMap(rest) : undefined;
  }
  if (!Array.isArray(payload)) return undefined;
  const [names, kept] = [positionalNames(shape, payload.length), payload.length - defaults.length];
  const hasThem = defaults.every(
    ([name, value], index) => isSame(payload[kept + index], value) && (!names || names.includes(String(name))),
  );
  return hasThem ? payload.slice(0, kept) : undefined;
}
