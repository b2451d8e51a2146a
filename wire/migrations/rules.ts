import type { Value } from '../value.ts';

/** Field names from a snapshot's top. `*` is any field, and a list's items are left out. */
export type Fields = readonly string[];

export const ANY_FIELD = '*';

export interface Rule {
  /** Its file and line, and the rule as it was written. */
  label: string;
}

export interface FieldRule extends Rule {
  path: Fields;
}

export interface RenameRule extends FieldRule {
  name: string;
}

export interface ValueRule extends FieldRule {
  /** A name, or a number as text. */
  from: string;
  to: Value;
}

export interface ActionRule extends Rule {
  variant: string;
  /** A field or an inner variant of the action's payload. `to` is then its new name. */
  member: string | undefined;
  to: Value;
}

/** How the protocol changed on the way to one version. Only `added` is written in the new names. */
export interface Migration {
  to: number;
  rename: RenameRule[];
  values: ValueRule[];
  added: FieldRule[];
  removed: FieldRule[];
  actions: ActionRule[];
}

export function emptyMigration(to: number): Migration {
  return { to, rename: [], values: [], added: [], removed: [], actions: [] };
}

/** Oldest first. */
export function migrationsBetween(all: readonly Migration[], older: number, newer: number): Migration[] {
  return all.filter(({ to }) => to > older && to <= newer);
}

export function startsWith(path: Fields, start: Fields): boolean {
  return start.length <= path.length && start.every((name, index) => name === ANY_FIELD || name === path[index]);
}

export function isPath(path: Fields, pattern: Fields): boolean {
  return path.length === pattern.length && startsWith(path, pattern);
}

export function renamedBy(migrations: readonly Migration[], path: Fields): Fields {
  return migrations.reduce(
    (old, { rename }) =>
      old.map((name, index) => rename.find((rule) => isPath(old.slice(0, index + 1), rule.path))?.name ?? name),
    path,
  );
}

/** What a path was called before a migration. */
export function namesBefore({ rename }: Migration, path: Fields): Fields {
  const old: string[] = [];
  for (const name of path) {
    const rule = rename.find((one) => one.name === name && isPath(old, one.path.slice(0, -1)));
    old.push(rule?.path.at(-1) ?? name);
  }
  return old;
}

/** What a path is called after these migrations. Nothing if one of them removes it. */
export function pathAfter(migrations: readonly Migration[], path: Fields): Fields | undefined {
  let current = path;
  for (const migration of migrations) {
    if (migration.removed.some((rule) => startsWith(current, rule.path))) return undefined;
    current = renamedBy([migration], current);
  }
  return current;
}

/** Every name that a field at a snapshot's top has had, the given one first. */
export function allNamesOf(migrations: readonly Migration[], name: string): string[] {
  const renames = migrations.flatMap(({ rename }) => rename.filter(({ path }) => path.length === 1));
  const names = new Set([name]);
  for (const known of names) {
    for (const { path, name: renamed } of renames) {
      if (renamed === known) names.add(path[0] as string);
      if (path[0] === known) names.add(renamed);
    }
  }
  return [...names];
}
