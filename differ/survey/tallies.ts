import type { Integer } from '../../wire/value.ts';
import { type Change, type ChangeKind, type Difference, toChange } from '../change.ts';
import { formatPath, generalPath, type Path, type PathPattern } from '../path.ts';

/** Like differences of one pair of runs. */
export interface Tally {
  kind: ChangeKind | 'renamed' | 'value-renamed';
  /** Of the first. For `renamed`, the old one. */
  path: Path;
  /** The old and the new name of a field or a value. */
  names: [from: string, to: string] | undefined;
  isStructural: boolean;
  first: Sighting;
  /** By the path with its items' keys. Absent where there are many, or they have only positions. */
  byItem: Map<string, Sighting> | undefined;
  /** For each difference, the accepted patterns that cover it. */
  covers: Map<string, PathPattern[]>;
}

export interface Sighting {
  step: number;
  tick: Integer | null;
  path: Path;
  example: Change;
}

export const ITEMS_LISTED_MAX = 8;
const TALLIES_MAX = 512;

/** Counts differences by kind and place, in bounded memory. */
export class Tallies {
  readonly #all = new Map<string, Tally>();
  readonly #accepted: PathPattern[];

  constructor(accepted: PathPattern[]) {
    this.#accepted = accepted;
  }

  get all(): Tally[] {
    return [...this.#all.values()];
  }

  /** `newPath` makes it a rename, and is the other path by which it can be accepted. */
  add(difference: Difference, step: number, tick: Integer | null, names?: Tally['names'], newPath?: Path): void {
    const { path, isStructural } = difference;
    const kind = newPath ? 'renamed' : difference.kind;
    const ownKey = `${kind} ${generalPath(path)} ${names}`;
    const isCounted = this.#all.has(ownKey) || this.#all.size < TALLIES_MAX;
    // A map whose keys are data can have any number of paths. The rest of them count as changes of the whole.
    const [key, shownPath] = isCounted ? [ownKey, path] : ['', []];
    const sighting = (): Sighting => ({ step, tick, path, example: toChange(difference) });
    let tally = this.#all.get(key);
    if (!tally) {
      const what: Pick<Tally, 'kind' | 'names' | 'isStructural'> = isCounted ? { kind, names, isStructural } : OVERFLOW;
      tally = { ...what, path: shownPath, first: sighting(), byItem: new Map(), covers: new Map() };
      this.#all.set(key, tally);
    }
    const hasKeys = path.every((segment) => 'field' in segment || segment.item.includes('='));
    if (!hasKeys || !isCounted || isStructural) tally.byItem = undefined;
    const item = tally.byItem && formatPath(path);
    if (item !== undefined && !tally.byItem?.has(item)) tally.byItem?.set(item, sighting());
    if ((tally.byItem?.size ?? 0) > ITEMS_LISTED_MAX) tally.byItem = undefined;
    const covering = this.#accepted.filter((pattern) => pattern.covers(path) || (newPath && pattern.covers(newPath)));
    tally.covers.set(covering.map((pattern) => this.#accepted.indexOf(pattern)).join(), covering);
  }

  /** Counts a change between two variants with the other changes of its path. */
  merge(tally: Tally): void {
    const place = `${tally.kind} ${generalPath(tally.path)}`;
    const plain = this.#all.get(`${place} undefined`);
    this.#all.delete(`${place} ${tally.names}`);
    if (!plain) {
      this.#all.set(`${place} undefined`, { ...tally, names: undefined });
      return;
    }
    const latestFirst = [...(plain.byItem ?? []), ...(tally.byItem ?? [])].sort(
      ([, left], [, right]) => right.step - left.step,
    );
    const byItem = new Map(latestFirst);
    plain.byItem = plain.byItem && tally.byItem && byItem.size <= ITEMS_LISTED_MAX ? byItem : undefined;
    plain.covers = new Map([...plain.covers, ...tally.covers]);
    if (tally.first.step < plain.first.step) plain.first = tally.first;
  }
}

const OVERFLOW = { kind: 'changed', names: undefined, isStructural: false } as const;
