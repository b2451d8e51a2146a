// What a comparison across two protocol versions says about the config's migrations.
import {
  type FieldRule,
  type Fields,
  isPath,
  type Migration,
  migrationsBetween,
  pathAfter,
  type Rule,
  renamedBy,
  startsWith,
} from '../wire/migrations/rules.ts';
import type { Difference } from './change.ts';
import { fieldsOf } from './path.ts';

/** Set where two runs have different protocol versions. */
export interface MigrationUse {
  /** The versions of the expected and of the actual run. */
  from: number;
  to: number;
  /** Each rule between the two that changed nothing, with its file and line. */
  unmatched: string[];
  /** Those that bear on the first difference. */
  suspects?: string[];
}

export function chainOf(migrations: readonly Migration[], { from, to }: Omit<MigrationUse, 'unmatched'>): Migration[] {
  return migrationsBetween(migrations, Math.min(from, to), Math.max(from, to));
}

/** The snapshot rules that the two ends of a chain could match. A field that came and went within it is in neither. */
export function rulesToMatch(chain: Migration[]): Rule[] {
  return chain.flatMap(({ rename, values, added, removed }, index) => {
    const younger = chain
      .slice(0, index)
      .flatMap((earlier, at) => earlier.added.map(({ path }) => renamedBy(chain.slice(at + 1, index), path)));
    const isOld = ({ path }: FieldRule): boolean => !younger.some((start) => startsWith(path, start));
    const lasts = ({ path }: FieldRule): boolean => pathAfter(chain.slice(index + 1), path) !== undefined;
    return [...[...rename, ...values, ...removed].filter(isOld), ...added.filter(lasts)];
  });
}

/** Rules that made one of these differences what it is, and so may be wrong. */
export function rulesBehind(chain: Migration[], differences: Difference[]): Rule[] {
  const at = (path: Fields): Difference[] => differences.filter((found) => isPath(fieldsOf(found.path), path));
  const isOnOneSide = ({ kind, isStructural }: Difference): boolean => isStructural && kind !== 'changed';
  return chain.flatMap(({ rename, values, added, removed }, index) => [
    ...[...rename, ...removed].filter(({ path }) => at(renamedBy(chain.slice(index), path)).some(isOnOneSide)),
    ...added.filter(({ path }) => at(renamedBy(chain.slice(index + 1), path)).some(isOnOneSide)),
    ...values.filter(({ path, from, to }) =>
      at(renamedBy(chain.slice(index), path)).some((found) =>
        Object.values(found.values()).some((value) => value === to || value === from),
      ),
    ),
  ]);
}
