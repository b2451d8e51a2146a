// A user's invariant, written in CEL.
import { Environment } from '@marcbachmann/cel-js';
import { codeOf, messageOf, SrTapeError } from '../base/error.ts';
import type { Maybe } from '../wire/access.ts';
import { formatJson } from '../wire/json-write.ts';
import { Float, type Value, WireMap } from '../wire/value.ts';
import type { Invariant, Moment } from './invariant.ts';

const VARIABLES: Record<string, (moment: Moment) => Maybe> = {
  now: ({ now }) => now.sent,
  before: ({ before }) => before?.sent,
  player: ({ now }) => now.player,
  playerBefore: ({ before }) => before?.player,
  inputs: ({ inputs }) => inputs,
};
const ABSENCES = ['no_such_key', 'index_out_of_bounds'];

const environment = new Environment();
for (const name of Object.keys(VARIABLES)) environment.registerVariable(name, 'dyn');

/** It throws for an expression that cannot be right. */
export function compileInvariant(name: string, source: string, place: string): Invariant {
  const wrong = (problem: string): SrTapeError =>
    new SrTapeError('bad-config', `${place}: invariants.${name} ${problem}.`);
  const { valid, type, error } = environment.check(source);
  if (!valid) throw wrong(`is wrong: ${firstLineOf(error)}. It can use ${Object.keys(VARIABLES).join(', ')}`);
  if (type !== 'bool' && type !== 'dyn') throw wrong(`must give true or false, and gives ${type}`);
  const evaluate = environment.parse(source);
  const check: Invariant['check'] = (moment) => {
    const context = Object.entries(VARIABLES).map(([variable, read]) => [variable, toCel(read(moment) ?? null)]);
    let result: unknown;
    try {
      result = evaluate(Object.fromEntries(context));
    } catch (error) {
      if (ABSENCES.includes(codeOf(error) ?? '')) return undefined;
      throw wrong(`cannot be worked out at tick ${moment.now.tick}: ${firstLineOf(error)}`);
    }
    if (typeof result !== 'boolean') throw wrong('must give true or false');
    return result || `${source.trim().replace(/\s+/g, ' ')} is false`;
  };
  return { name, check, place };
}

const firstLineOf = (error: unknown): string => messageOf(error).split('\n')[0] ?? '';

/** Each snapshot is asked about by several invariants, and twice. */
const converted = new WeakMap<WireMap, Map<unknown, unknown>>();

function toCel(value: Value): unknown {
  if (typeof value === 'number') return BigInt(value);
  if (typeof value !== 'object' || value === null || value instanceof Uint8Array) return value;
  if (value instanceof Float) return value.value;
  if (Array.isArray(value)) return value.map(toCel);
  if (!(value instanceof WireMap)) return formatJson(value);
  const map = converted.get(value) ?? new Map(value.entries.map(([key, item]) => [toCel(key), toCel(item)]));
  converted.set(value, map);
  return map;
}
