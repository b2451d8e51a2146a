// A user's invariant, written in CEL.

import { Environment } from '@marcbachmann/cel-js';
import { codeOf, messageOf, SrTapeError } from '../base/error.ts';
import type { Maybe } from '../wire/access.ts';
import { decimalOf } from '../wire/decimal.ts';
import { formatJson } from '../wire/json-write.ts';
import { Float, type Value, WireMap } from '../wire/value.ts';
import type { Invariant, Moment } from './invariant.ts';

const VARIABLES: Record<string, (moment: Moment) => Maybe> = {
  now: ({ now }) => now.sent,
  before: ({ before }) => before?.sent,
  player: ({ now }) => now.player,
  playerBefore: ({ before }) => before?.player,
  inputs: ({ inputs }) => inputs,
  world: ({ world }) => world?.value,
  worldBefore: ({ worldBefore }) => worldBefore?.value,
};
const QUOTED = /"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'/g;
const ABSENCES = ['no_such_key', 'index_out_of_bounds'];

const environment = new Environment();
for (const name of Object.keys(VARIABLES)) environment.registerVariable(name, 'dyn');

/** It throws for an expression that cannot be right. */
export function compileInvariant(name: string, written: string, place: string): Invariant {
  // Text that is pasted from a web page has no-break spaces.
  const source = written.replace(new RegExp(`(${QUOTED.source})|\u00a0`, 'g'), (_, quoted) => quoted ?? ' ');
  const wrong = (problem: string): SrTapeError =>
    new SrTapeError('bad-config', `${place}: invariants.${name} ${problem}.`);
  const { valid, type, error } = environment.check(source);
  if (!valid) throw wrong(`is wrong: ${firstLineOf(error)}. It can use ${Object.keys(VARIABLES).join(', ')}`);
  if (type !== 'bool' && type !== 'dyn') throw wrong(`must give true or false, and gives ${type}`);
  const evaluate = environment.parse(source);
  const [missed, seen] = [new Set<string>(), new Set<string>()];
  const words: string[] = source.match(/\w+/g) ?? [];
  const code = source.replace(QUOTED, '""');
  const readsWorld = /(?<![.\w])world(Before)?\b/.test(code);
  // Under has(), a misspelt component would never be missed.
  for (const name of (readsWorld && code.match(/(?<=\.)[a-z_]\w*\b(?!\s*\()/gi)) || []) missed.add(name);
  const check: Invariant['check'] = (moment) => {
    if (readsWorld && !moment.world) return undefined;
    for (const word of words)
      if (!seen.has(word) && (moment.world?.names.has(word) || moment.now.payload.includes(word))) seen.add(word);
    const context = Object.entries(VARIABLES).map(([variable, read]) => [
      variable,
      words.includes(variable) ? toCel(read(moment) ?? null) : null,
    ]);
    let result: unknown;
    try {
      result = evaluate(Object.fromEntries(context));
    } catch (error) {
      const key = /^No such key: (\w+)$/.exec(firstLineOf(error))?.[1];
      if (key !== undefined) missed.add(key);
      if (ABSENCES.includes(codeOf(error) ?? '') || /overload.*\bnull\b/.test(firstLineOf(error))) return undefined;
      throw wrong(`cannot be worked out at tick ${moment.now.tick}: ${firstLineOf(error)}`);
    }
    if (typeof result !== 'boolean') throw wrong('must give true or false');
    return result || `${source.trim().replace(/\s+/g, ' ')} is false`;
  };
  return { name, check, place, readsWorld, unseenFields: () => [...missed].filter((key) => !seen.has(key)) };
}

/** The library can quote half of a character, which UTF-8 replaces. */
const firstLineOf = (error: unknown): string => Buffer.from(messageOf(error).split('\n')[0] ?? '').toString();

/** Each snapshot is asked about by several invariants, and twice. */
const converted = new WeakMap<WireMap, Map<unknown, unknown>>();

function toCel(value: Value): unknown {
  if (typeof value === 'number') return BigInt(value);
  if (typeof value !== 'object' || value === null || value instanceof Uint8Array) return value;
  if (value instanceof Float) return decimalOf(value);
  if (Array.isArray(value)) return value.map(toCel);
  if (!(value instanceof WireMap)) return formatJson(value);
  const map = converted.get(value) ?? new Map(value.entries.map(([key, item]) => [toCel(key), toCel(item)]));
  converted.set(value, map);
  return map;
}
