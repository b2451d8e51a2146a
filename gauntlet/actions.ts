import { decode } from '../wire/read.ts';
import { isInteger, type Value, WireMap } from '../wire/value.ts';
import { HEADING_NAMES, type Heading } from './terrain.ts';

const TICK_RATES = ['Full', 'Half', 'Paused'] as const;
export type TickRate = (typeof TICK_RATES)[number];

const PLAIN = ['ToggleStanceUp', 'ToggleStanceDown', 'Pause', 'Unpause', 'TeleportToHub'] as const;

export type Action =
  | { type: 'Move'; heading: Heading }
  | { type: (typeof PLAIN)[number] }
  | { type: 'Interact'; target: number | null; verb: string | null }
  | { type: 'SetTickRate'; rate: TickRate }
  | { type: 'UsePerceptionMode'; mode: string };

/** In the order of the Rust enum, since serde also takes a variant's index. */
const VARIANTS = [
  ...HEADING_NAMES.map((heading) => `Move${heading}`),
  ...PLAIN,
  'Interact',
  'SetTickRate',
  'UsePerceptionMode',
];

/** Reads a `Vec<PlayerInput>` as rmp-serde does: it throws at the first fault, and the whole batch is lost. */
export function readActions(payload: Buffer): Action[] {
  const batch = decode(payload);
  if (!Array.isArray(batch)) throw new Error('expected a sequence of inputs');
  return batch.map((input) => {
    const [tick, action] = readStruct(input, 'PlayerInput', ['tick', 'action']);
    readUnsigned(tick, 'tick');
    return readAction(action);
  });
}

function readAction(value: Value | undefined): Action {
  const [name, payload] = readVariant(value, VARIANTS);
  if (name === 'SetTickRate') return { type: name, rate: readUnitVariant(payload, TICK_RATES) };
  if (name === 'UsePerceptionMode') return { type: name, mode: readString(payload, 'a perception mode') };
  if (name === 'Interact') {
    const [target = null, verb = null] = readStruct(payload, name, ['target_entity_id', 'verb']);
    return {
      type: name,
      target: target === null ? null : readUnsigned(target, 'target_entity_id'),
      verb: verb === null ? null : readString(verb, 'verb'),
    };
  }
  readUnitVariant(value, VARIANTS);
  const plain = PLAIN.find((type) => type === name);
  return plain ? { type: plain } : { type: 'Move', heading: name.slice('Move'.length) as Heading };
}

function readStruct(value: Value | undefined, name: string, fields: string[]): (Value | undefined)[] {
  if (Array.isArray(value) && value.length === fields.length) return value;
  if (!(value instanceof WireMap)) throw new Error(`expected struct ${name} with ${fields.length} elements`);
  const found = new Map<string, Value>();
  for (const [key, item] of value.entries) {
    const field = readIdentifier(key, fields);
    if (field !== undefined && found.has(field)) throw new Error(`duplicate field ${field}`);
    if (field !== undefined) found.set(field, item);
  }
  return fields.map((field) => found.get(field));
}

function readVariant<Name extends string>(value: Value | undefined, names: readonly Name[]): [Name, Value | undefined] {
  const [tag, payload] = value instanceof WireMap && value.entries.length === 1 ? (value.entries[0] ?? []) : [value];
  const name = readIdentifier(tag, names);
  if (name === undefined) throw new Error(`unknown variant, expected one of ${names.join(', ')}`);
  return [name, payload];
}

function readUnitVariant<Name extends string>(value: Value | undefined, names: readonly Name[]): Name {
  const [name, payload = null] = readVariant(value, names);
  if (payload === null) return name;
  throw new Error(`${name} takes no value`);
}

function readIdentifier<Name extends string>(value: Value | undefined, names: readonly Name[]): Name | undefined {
  if (isInteger(value)) return names[readUnsigned(value, 'an index')];
  const text = readString(value, 'a name');
  return names.find((name) => name === text);
}

function readUnsigned(value: Value | undefined, what: string): number {
  if (isInteger(value) && value >= 0) return Number(value);
  throw new Error(`expected u64 for ${what}`);
}

function readString(value: Value | undefined, what: string): string {
  if (typeof value === 'string') return value;
  if (value instanceof Uint8Array) return new TextDecoder('utf-8', { fatal: true }).decode(value);
  throw new Error(`expected a string for ${what}`);
}
