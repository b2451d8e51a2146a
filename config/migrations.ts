import * as z from 'zod';
import { messageOf } from '../base/error.ts';
import { PathPattern } from '../differ/path.ts';
import { variantOf } from '../wire/access.ts';
import { formatJson } from '../wire/json-write.ts';
import { type ActionRule, ANY_FIELD, type Fields, type Migration, startsWith } from '../wire/migrations/rules.ts';
import { Float, type Value, WireMap } from '../wire/value.ts';
import type { Keys, YamlFile } from './yaml/document.ts';
import { listOf } from './yaml/fields.ts';
import { yamlError } from './yaml/validate.ts';

const name = z.string().trim().min(1);

const migration = z.strictObject({
  to: z.int(),
  rename: z.record(z.string(), name).optional(),
  values: z.record(z.string(), z.record(z.string(), z.json())).optional(),
  added: listOf(name).optional(),
  removed: listOf(name).optional(),
  actions: z.record(z.string(), z.json()).optional(),
});

export const MIGRATIONS_SCHEMA = listOf(migration);

type MigrationSpec = z.output<typeof migration>;

/** Oldest first. A rule that cannot be right is an error with its line. */
export function compileMigrations(specs: MigrationSpec[], file: YamlFile): Migration[] {
  const migrations = specs.map((spec, index) => {
    if (specs.findIndex(({ to }) => to === spec.to) < index)
      throw yamlError(file, ['migrations', index, 'to'], `is ${spec.to} again. Give each version one migration.`);
    return compile(spec, file, ['migrations', index]);
  });
  return migrations.sort((left, right) => left.to - right.to);
}

function compile(spec: MigrationSpec, file: YamlFile, own: Keys): Migration {
  const wrong = (keys: Keys, problem: string): Error => yamlError(file, [...own, ...keys], problem);
  const labelOf = (keys: Keys, text: string): string => `${file.name}:${file.lineOf([...own, ...keys])}: ${text}`;
  const pathOf = (keys: Keys, text: string): Fields => {
    let fields: Fields | undefined;
    try {
      fields = new PathPattern(text).fields(ANY_FIELD);
    } catch (error) {
      throw wrong(keys, `is wrong: ${messageOf(error)}`);
    }
    if (fields?.length) return fields;
    throw wrong(keys, 'must name a field of every item, as entities[*].kind does, and cannot have **.');
  };
  const listed = (kind: 'added' | 'removed') =>
    (spec[kind] ?? []).map((text, index) => {
      const path = pathOf([kind, index], text);
      if (path.at(-1) === ANY_FIELD) throw wrong([kind, index], "must end with a field's name.");
      return { label: labelOf([kind, index], `${kind} ${text}`), path };
    });
  const removed = listed('removed');
  const newPaths = new Set<string>();
  const rename = Object.entries(spec.rename ?? {}).map(([text, name]) => {
    const keys = ['rename', text];
    const path = pathOf(keys, text);
    const newPath = JSON.stringify(path.with(-1, name));
    if (path.at(-1) === ANY_FIELD) throw wrong(keys, "must end with a field's name.");
    if (/[.[\]*]/.test(name)) throw wrong(keys, `must be the new name alone, and "${name}" is a path.`);
    if (name === path.at(-1)) throw wrong(keys, 'keeps its name.');
    if (newPaths.has(newPath)) throw wrong(keys, `is the second field to be renamed to ${name}.`);
    if (removed.some((rule) => startsWith(path, rule.path))) throw wrong(keys, 'is also under "removed".');
    newPaths.add(newPath);
    return { label: labelOf(keys, `rename ${text} to ${name}`), path, name };
  });
  const values = Object.entries(spec.values ?? {}).flatMap(([text, pairs]) => {
    const path = pathOf(['values', text], text);
    return Object.entries(pairs).map(([from, written]) => {
      const to = toValue(written);
      return { label: labelOf(['values', text, from], `${text} ${from} to ${formatJson(to)}`), path, from, to };
    });
  });
  const actions = Object.entries(spec.actions ?? {}).map(([text, written]): ActionRule => {
    const keys = ['actions', text];
    const [[variant = '', member, ...rest], to] = [text.split('.'), toValue(written)];
    if (variant === '' || member === '' || rest.length > 0)
      throw wrong(keys, 'must be an action, or one of its fields, such as Interact.verb.');
    if (member !== undefined && (typeof to !== 'string' || to.includes('.')))
      throw wrong(keys, "must be the field's new name alone.");
    if (!variantOf(to)) throw wrong(keys, 'must be an action: a name, or one name with its value, as { Move: North }.');
    return { label: labelOf(keys, `action ${text} to ${formatJson(to)}`), variant, member, to };
  });
  return { to: spec.to, rename, values, added: listed('added'), removed, actions };
}

function toValue(written: z.core.util.JSONType): Value {
  if (typeof written === 'number') return Number.isSafeInteger(written) ? written : new Float(written, 64);
  if (typeof written !== 'object' || written === null) return written;
  if (Array.isArray(written)) return written.map(toValue);
  if (typeof written.$float === 'number') return new Float(written.$float, 64);
  return new WireMap(Object.entries(written).map(([key, item]) => [key, toValue(item)]));
}
