import { isNumber } from '../wire/access.ts';
import { formatJson } from '../wire/json-write.ts';
import { bridge } from '../wire/migrations/snapshots.ts';
import type { Profile } from '../wire/profile.ts';
import { Span } from '../wire/read.ts';
import { hasMembers, itemShape, memberShape, type Shape, withoutOption } from '../wire/shape.ts';
import { Float } from '../wire/value.ts';
import { findReordering } from './align.ts';
import { type Difference, type Offsets, REORDER_SAMPLE_SIZE, type SnapshotDiff, spanDifference } from './change.ts';
import { RepeatCounter } from './fold.ts';
import { namedMembers } from './identity.ts';
import { Lists, type OnItem, type Walker } from './lists.ts';
import type { Path } from './path.ts';
import { IGNORE_ADDED, type Rules } from './rules.ts';
import { areWithin, sameAsJson, sameScalar } from './scalars.ts';

/** What two snapshots are compared under. */
export interface Criteria {
  profile: Profile;
  rules: Rules;
  /** The expected side went through JSON, which keeps neither key order nor a number's type. */
  expectedIsJson?: boolean;
}

const BYTES_SAMPLE_SIZE = 64;

export interface DiffOptions {
  onItem?: OnItem;
  /** Where the two values are, if they are not whole snapshots. */
  path?: Path;
  /** For a caller that only counts them past the first many thousand. See `Difference.repeats`. */
  foldsRepeats?: boolean;
}

export function diffSnapshots(
  recorded: Buffer,
  sent: Buffer,
  criteria: Criteria,
  options: DiffOptions = {},
): SnapshotDiff {
  const bridged = recorded.equals(sent) ? undefined : bridge(recorded, sent, criteria.profile);
  const walk = new Walk(criteria, bridged?.versions !== undefined, options);
  walk.result.bridged = bridged;
  if (!bridged || bridged.expected.equals(bridged.actual)) return walk.result;
  const { expected, actual } = bridged;
  const { limits, shapes } = criteria.profile;
  const left = Span.of(expected, limits.depthMax);
  const right = Span.of(actual, limits.depthMax, left);
  walk.result.expected = left;
  if (left && right) {
    walk.compare(left, right, shapes.server, options.path ?? []);
    const [leftRest, rightRest] = [expected.subarray(left.end), actual.subarray(right.end)];
    if (!leftRest.equals(rightRest)) walk.encoding([], [0, 0], leftRest, rightRest);
  } else {
    walk.add({
      path: options.path ?? [],
      kind: 'changed',
      isStructural: false,
      at: [0, 0],
      values: () => differingBytes(expected, actual),
    });
  }
  return walk.result;
}

export function snapshotsAgree(expected: Buffer, actual: Buffer, criteria: Criteria): boolean {
  return diffSnapshots(expected, actual, criteria, { foldsRepeats: true }).differences.length === 0;
}

function differingBytes(expected: Buffer, actual: Buffer): { expected: Buffer; actual: Buffer } {
  let first = 0;
  while (first < expected.length && expected[first] === actual[first]) first++;
  const start = first < BYTES_SAMPLE_SIZE ? 0 : first;
  const sampleOf = (bytes: Buffer): Buffer => bytes.subarray(start, start + BYTES_SAMPLE_SIZE);
  return { expected: sampleOf(expected), actual: sampleOf(actual) };
}

class Walk implements Walker {
  readonly result: SnapshotDiff = { differences: [], hidden: [], encodings: [] };
  readonly #criteria: Criteria;
  readonly #rules: Rules;
  readonly #isAcrossVersions: boolean;
  readonly onItem: OnItem | undefined;
  readonly #repeats: RepeatCounter | undefined;
  readonly #lists: Lists;
  #findings = 0;

  constructor(criteria: Criteria, isAcrossVersions: boolean, { onItem, foldsRepeats }: DiffOptions) {
    this.#repeats = foldsRepeats ? new RepeatCounter() : undefined;
    this.onItem = onItem;
    this.#lists = new Lists(this, criteria.rules, criteria.expectedIsJson ?? false);
    this.#isAcrossVersions = isAcrossVersions;
    this.#criteria = criteria;
    this.#rules = criteria.rules;
  }

  compare(expected: Span, actual: Span, shape: Shape, path: Path): void {
    if (expected.sameBytes(actual)) return;
    const findingsBefore = this.#findings;
    const haveMembers = hasMembers(expected, shape) && hasMembers(actual, shape);
    const areLists = expected.kind === 'array' && actual.kind === 'array';
    if (haveMembers) this.#compareMembers(expected, actual, shape, path);
    else if (areLists) this.#lists.compare(expected, actual, itemShape(shape), path);
    else this.#compareValues(expected, actual, shape, path);
    const headsDiffer =
      (haveMembers || areLists) &&
      expected.marker !== actual.marker &&
      (expected.kind !== actual.kind || expected.childCount === actual.childCount);
    if (headsDiffer || this.#findings === findingsBefore)
      this.encoding(path, [expected.start, actual.start], expected.raw, actual.raw);
  }

  agree(expected: Span, actual: Span, shape: Shape, path: Path): boolean {
    const trial = new Walk(this.#criteria, this.#isAcrossVersions, {});
    trial.compare(expected, actual, shape, path);
    return trial.result.differences.length === 0;
  }

  add(difference: Difference, hiddenBy?: string): void {
    this.#findings++;
    const rule = this.#rules.ignoring(difference.path) ?? hiddenBy;
    if (this.#repeats?.folds(difference, rule)) return;
    if (rule) this.result.hidden.push([rule, difference]);
    else this.result.differences.push(difference);
  }

  encoding(path: Path, at: Offsets, expected: Buffer, actual: Buffer): void {
    this.#findings++;
    if (this.#criteria.expectedIsJson) return;
    if (!this.#rules.bytes) this.result.encodings.push(path);
    else this.add({ path, kind: 'changed', isStructural: false, at, values: () => differingBytes(expected, actual) });
  }

  #compareValues(expected: Span, actual: Span, shape: Shape, path: Path): void {
    const { expectedIsJson } = this.#criteria;
    const [left, right] = [expected.value(), actual.value()];
    if ((expectedIsJson ? sameAsJson : sameScalar)(left, right)) return;
    const areComparable = isNumber(left) && isNumber(right) && (expectedIsJson || expected.kind === actual.kind);
    const tolerance = areComparable ? this.#rules.tolerance(path, right instanceof Float) : undefined;
    const isTolerated = areComparable && tolerance !== undefined && areWithin(tolerance.amount, left, right);
    // An option is nil or not, and an enum's variant is a name or a map, without any change of protocol.
    const kinds = [expected.kind, actual.kind];
    const isSameType =
      areComparable || kinds.includes('nil') || kinds.every((kind) => kind === 'str' || kind === 'map');
    const isStructural = !isSameType && expected.kind !== actual.kind;
    this.add(spanDifference(path, expected, actual, shape, isStructural), isTolerated ? tolerance.name : undefined);
  }

  #compareMembers(expected: Span, actual: Span, shape: Shape, path: Path): void {
    if (this.#compareInPlace(expected, actual, shape, path)) return;
    const [left, right] = [namedMembers(expected, shape), namedMembers(actual, shape)];
    const haveSharedKey = [...left.keys()].some((id) => right.has(id));
    // One variant in place of another is a changed value, which --ignore-added must not hide half of.
    if (left.size === 1 && right.size === 1 && !haveSharedKey && withoutOption(shape).kind !== 'struct') {
      this.add(spanDifference(path, expected, actual, shape, false));
      return;
    }
    for (const [id, { segment, shape: inner }] of new Map([...left, ...right])) {
      const [before, after] = [left.get(id)?.value, right.get(id)?.value];
      if (before && after) this.compare(before, after, inner, [...path, segment]);
      else {
        const isField = 'field' in segment;
        const hiddenBy = after && isField && this.#rules.ignoresAdded ? IGNORE_ADDED : undefined;
        this.add(spanDifference([...path, segment], before, after, inner, isField), hiddenBy);
      }
    }
    // A new version may declare a struct's fields in another order.
    if (this.#criteria.expectedIsJson || (this.#isAcrossVersions && withoutOption(shape).kind === 'struct')) return;
    const reordering = findReordering([...left.keys()], [...right.keys()]);
    if (reordering)
      this.addReordering({ path, at: [expected.start, actual.start] }, reordering, (id) => id.replace(/^\d*[.[]/, ''));
  }

  /** The usual case: two maps with the same string keys in the same order. No key is decoded unless its value differs. */
  #compareInPlace(expected: Span, actual: Span, shape: Shape, path: Path): boolean {
    if (expected.kind !== 'map' || actual.kind !== 'map') return false;
    const [left, right] = [[...expected.children()], [...actual.children()]];
    const isSameKey = (key: Span, index: number): boolean =>
      index % 2 === 1 || (key.kind === 'str' && key.sameBytes(right[index] as Span));
    if (left.length !== right.length || !left.every(isSameKey)) return false;
    for (let index = 1; index < left.length; index += 2) {
      const [key, before, after] = [left[index - 1], left[index], right[index]] as [Span, Span, Span];
      if (before.sameBytes(after)) continue;
      const name = key.value();
      this.compare(before, after, memberShape(shape, name), [
        ...path,
        typeof name === 'string' ? { field: name } : { item: `key=${formatJson(name)}`, isBesideFields: true },
      ]);
    }
    return true;
  }

  addReordering(
    { path, at }: Pick<Difference, 'path' | 'at'>,
    keys: { expected: string[]; actual: string[] },
    show: (key: string) => string,
  ): void {
    const sampleOf = (all: string[]): string[] => all.slice(0, REORDER_SAMPLE_SIZE).map(show);
    const values = () => ({ expected: sampleOf(keys.expected), actual: sampleOf(keys.actual) });
    this.add({ path, kind: 'reordered', isStructural: false, at, values }, this.#rules.unordering(path));
  }
}
