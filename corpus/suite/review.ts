// The changes of a suite's tapes, by kind.
import { plural } from '../../base/units.ts';
import { clip, describeMoment } from '../../base/wording.ts';
import type { Change } from '../../differ/change.ts';
import { fieldsOf, formatPath, generalPath, type PathPattern } from '../../differ/path.ts';
import { describeValues } from '../../differ/report.ts';
import { ITEMS_LISTED_MAX, type Sighting, type Tally } from '../../differ/survey/tallies.ts';
import type { Profile } from '../../wire/profile.ts';
import type { Integer } from '../../wire/value.ts';

/** One kind of change in one tape. */
export interface TapeChange {
  kind: Tally['kind'];
  /** With an item's key where few items have the change, and otherwise the same as `field`. */
  path: string;
  field: string;
  /** For `renamed` and `value-renamed`: the old name and the new one. */
  names: [from: string, to: string] | null;
  firstStep: number;
  firstTick: Integer | null;
  example: Change;
  /** `--accept` names it, or it is the protocol's version. */
  accepted: boolean;
}

/** One kind of change, as it first occurs in any tape. */
export interface SuiteChange extends TapeChange {
  files: string[];
}

export function changesOf(tallies: Tally[], patterns: PathPattern[], { numberNames }: Profile): TapeChange[] {
  const isRename = ({ kind }: Tally): boolean => kind === 'renamed' || kind === 'value-renamed';
  // Whoever names a renamed field accepts its new name, and has not seen a change in what it holds.
  const patternsNaming = (wanted: Tally['kind']): PathPattern[] =>
    patterns.filter((pattern) =>
      tallies.some(({ kind, path, names }) => {
        const paths = kind === 'renamed' ? [path, path.with(-1, { field: names?.[1] ?? '' })] : [path];
        return kind === wanted && paths.some((one) => pattern.selects(one) && !pattern.selects(one.slice(0, -1)));
      }),
    );
  const forValues = patterns.filter((pattern) => !patternsNaming('renamed').includes(pattern));
  const forPlay = forValues.filter((pattern) => !patternsNaming('value-renamed').includes(pattern));
  return tallies.flatMap((tally) => {
    const { kind, path, names = null, first, byItem, covers } = tally;
    const [name = '', ...deeper] = fieldsOf(path);
    const isVersion = kind === 'changed' && deeper.length === 0 && numberNames.version.includes(name);
    const usable = kind === 'renamed' ? patterns : kind === 'value-renamed' ? forValues : forPlay;
    const isCovered = [...covers.values()].every((covering) => covering.some((pattern) => usable.includes(pattern)));
    const field = generalPath(path);
    const sightings: [string, Sighting][] = byItem && !isRename(tally) ? [...byItem] : [[field, first]];
    return sightings.map(([shown, { step, tick, example, path: own }]) => {
      const accepted =
        isVersion ||
        isCovered ||
        (shown !== field && shown === formatPath(own) && usable.some((pattern) => pattern.covers(own)));
      return { kind, path: shown, field, names, firstStep: step, firstTick: tick, example, accepted };
    });
  });
}

/** Earliest first. Items are told apart only where few have the change in all the tapes together. */
export function groupChanges(entries: { file: string; changes: TapeChange[] }[]): SuiteChange[] {
  const all = entries.flatMap(({ file, changes }) => changes.map((change) => ({ file, change })));
  const kindOf = ({ kind, field, names }: TapeChange): string => `${kind} ${field} ${names}`;
  const paths = new Map<string, Set<string>>();
  for (const { change } of all)
    paths.set(kindOf(change), (paths.get(kindOf(change)) ?? new Set<string>()).add(change.path));
  const groups = new Map<string, SuiteChange>();
  for (const { file, change } of all.toSorted((left, right) => left.change.firstStep - right.change.firstStep)) {
    const own = paths.get(kindOf(change)) as Set<string>;
    const path = own.size > ITEMS_LISTED_MAX || own.has(change.field) ? change.field : change.path;
    const group = groups.get(`${kindOf(change)} ${path}`) ?? { ...change, path, files: [] };
    groups.set(`${kindOf(change)} ${path}`, group);
    group.accepted &&= change.accepted;
    if (!group.files.includes(file)) group.files.push(file);
  }
  return [...groups.values()];
}

export function describeKind({ kind, path, names }: TapeChange): string {
  const what = clip(path || '(snapshot)', 200);
  if (!names) return `${what} ${kind}`;
  return kind === 'renamed' ? `${what} renamed to ${names[1]}` : `${what} value ${names[0]} renamed to ${names[1]}`;
}

export function describeChange(change: SuiteChange): string {
  const { files, firstStep, firstTick, names, example } = change;
  const where = `${plural(files.length, 'tape')} from ${describeMoment(firstStep, firstTick)}`;
  const which = files.length === 1 || firstStep > 0 ? `, in ${files[0]}` : '';
  return `${describeKind(change)}: ${where}${which}${names ? '' : `: ${describeValues(example, {})}`}`;
}
