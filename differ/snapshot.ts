import { isNumber } from '../wire/access.ts';
import { formatJson } from '../wire/json-write.ts';
import { bridge } from '../wire/migrations/snapshots.ts';
import { withNames } from '../wire/naming.ts';
import type { Profile } from '../wire/profile.ts';
import { Span } from '../wire/read.ts';
import { hasMembers, itemShape, memberShape, type Shape, withoutOption } from '../wire/shape.ts';
import { Float } from '../wire/value.ts';
import { alignByKey, alignBySequence, findReordering, isPermutation, type Pair, type Sequence } from './align.ts';
import type { ChangeKind, Difference, Offsets, SnapshotDiff } from './change.ts';
import { Folder } from './fold.ts';
import { fingerprintOf, keyOf, namedMembers } from './identity.ts';
import { Items } from './items.ts';
import { type Path, SOME_ITEM } from './path.ts';
import { IGNORE_ADDED, type Rules } from './rules.ts';
import { distance, sameAsJson, sameScalar } from './scalars.ts';
import { alignUnordered } from './unordered.ts';

/** What two snapshots are compared under. */
export interface Criteria {
  profile: Profile;
  rules: Rules;
  /** The expected side went through JSON, which keeps neither key order nor a number's type. */
  expectedIsJson?: boolean;
}

const REORDER_SAMPLE_SIZE = 4;
const BYTES_SAMPLE_SIZE = 64;

/** Is told which list items were compared with each other, and under which name. Those left out are equal. */
export type OnItem = (item: string, at: Offsets) => void;

export interface DiffOptions {
  onItem?: OnItem;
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
    walk.compare(left, right, shapes.server, []);
    const [leftRest, rightRest] = [expected.subarray(left.end), actual.subarray(right.end)];
    if (!leftRest.equals(rightRest)) walk.encoding([], [0, 0], leftRest, rightRest);
  } else {
    walk.add({
      path: [],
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

/** The stretch of two lists that is left when their equal ends are cut off. */
interface Stretch {
  expected: Items;
  actual: Items;
  offset: number;
  shape: Shape;
  path: Path;
  at: Offsets;
}

class Walk {
  readonly result: SnapshotDiff = { differences: [], hidden: [], encodings: [] };
  readonly #criteria: Criteria;
  readonly #rules: Rules;
  readonly #isAcrossVersions: boolean;
  readonly #onItem: OnItem | undefined;
  readonly #folder: Folder | undefined;
  #findings = 0;

  constructor(criteria: Criteria, isAcrossVersions: boolean, { onItem, foldsRepeats }: DiffOptions) {
    this.#folder = foldsRepeats ? new Folder() : undefined;
    this.#onItem = onItem;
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
    else if (areLists) this.#compareLists(expected, actual, itemShape(shape), path);
    else this.#compareValues(expected, actual, shape, path);
    const headsDiffer =
      (haveMembers || areLists) &&
      expected.marker !== actual.marker &&
      (expected.kind !== actual.kind || expected.childCount === actual.childCount);
    if (headsDiffer || this.#findings === findingsBefore)
      this.encoding(path, [expected.start, actual.start], expected.raw, actual.raw);
  }

  add(difference: Difference, hiddenBy?: string): void {
    this.#findings++;
    const rule = this.#rules.ignoring(difference.path) ?? hiddenBy;
    if (this.#folder?.folds(difference, rule)) return;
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
    const isTolerated = areComparable && tolerance !== undefined && distance(left, right) <= tolerance.amount;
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
    for (const [id, { segment }] of new Map([...left, ...right])) {
      const [before, after] = [left.get(id)?.value, right.get(id)?.value];
      const isField = 'field' in segment;
      const inner = memberShape(shape, isField ? segment.field : undefined);
      if (before && after) {
        if (!before.sameBytes(after)) this.compare(before, after, inner, [...path, segment]);
      } else {
        const hiddenBy = after && isField && this.#rules.ignoresAdded ? IGNORE_ADDED : undefined;
        this.add(spanDifference([...path, segment], before, after, inner, isField), hiddenBy);
      }
    }
    // A new version may declare a struct's fields in another order.
    if (this.#criteria.expectedIsJson || (this.#isAcrossVersions && withoutOption(shape).kind === 'struct')) return;
    const reordering = findReordering([...left.keys()], [...right.keys()]);
    if (reordering)
      this.#addReordering({ path, at: [expected.start, actual.start] }, reordering, (id) => id.replace(/^\d*[.[]/, ''));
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

  #compareLists(expectedList: Span, actualList: Span, shape: Shape, path: Path): void {
    const [expected, actual] = [Items.of(expectedList), Items.of(actualList)];
    const isEqual = (left: number, right: number): boolean =>
      (expected.at(left) as Span).sameBytes(actual.at(right) as Span);
    const shorter = Math.min(expected.length, actual.length);
    let [offset, tail] = [0, 0];
    while (offset < shorter && isEqual(offset, offset)) offset++;
    while (offset + tail < shorter && isEqual(expected.length - 1 - tail, actual.length - 1 - tail)) tail++;
    const at: Offsets = [expectedList.start, actualList.start];
    const trimmed = (items: Items): Items => items.slice(offset, items.length - tail);
    const stretch = { expected: trimmed(expected), actual: trimmed(actual), offset, shape, path, at };
    if (this.#compareByKey(stretch)) return;
    const [left, right] = [fingerprintsOf(stretch.expected), fingerprintsOf(stretch.actual)];
    const unordering = this.#rules.unordering(path);
    const mayBePermuted = left.length > 1 && stretch.expected.byteSum === stretch.actual.byteSum;
    if (mayBePermuted && isPermutation(left, right) && !this.#agreesInPlace(stretch))
      this.add(unkeyedReordering(stretch), unordering);
    else if (unordering) this.#compareUnordered({ expected, actual, offset: 0, shape, path, at }, unordering);
    else this.#comparePairs(stretch, alignBySequence(left, right));
  }

  /** Items that swap only what a rule hides have not changed their order. */
  #agreesInPlace(stretch: Stretch): boolean {
    if (this.#rules.names.length === 0 || this.#rules.ignoring(stretch.path)) return false;
    for (let index = 0; index < stretch.expected.length; index++)
      if (!this.#itemsAgree(stretch, index, index)) return false;
    return true;
  }

  #itemsAgree({ expected, actual, offset, shape, path }: Stretch, left: number, right: number): boolean {
    const trial = new Walk(this.#criteria, this.#isAcrossVersions, {});
    trial.compare(expected.at(left) as Span, actual.at(right) as Span, shape, [
      ...path,
      { item: String(offset + left) },
    ]);
    return trial.result.differences.length === 0;
  }

  /** False where the items have no usable keys. */
  #compareByKey(stretch: Stretch): boolean {
    const struct = withoutOption(stretch.shape);
    const keyFields = struct.kind === 'struct' ? struct.key : [];
    const isBlurred = (field: string): boolean => {
      const path = [...stretch.path, { item: '' }, { field }];
      // A tolerance below 1 leaves whole-numbered keys as sharp as they were.
      const isTolerant = (this.#rules.tolerance(path, false)?.amount ?? 0) >= 1;
      return !this.#rules.ignoring(stretch.path) && (isTolerant || this.#rules.ignoring(path) !== undefined);
    };
    if (keyFields.length === 0 || keyFields.some(isBlurred)) return false;
    const keysOf = (items: Items): string[] =>
      items.map((item) => keyOf(item, stretch.shape, keyFields)).filter((key) => key !== undefined);
    const [left, right] = [keysOf(stretch.expected), keysOf(stretch.actual)];
    if (new Set(left).size < stretch.expected.length || new Set(right).size < stretch.actual.length) return false;
    const keyed = (keys: string[], items: Items) =>
      items.map((item, index) => ({ key: keys[index] as string, fingerprint: fingerprintOf(item) }));
    const isInPlace = left.length === right.length && left.every((key, index) => key === right[index]);
    const pairs = isInPlace
      ? left.map((_, index): Pair => [index, index])
      : alignByKey(keyed(left, stretch.expected), keyed(right, stretch.actual));
    this.#comparePairs(stretch, pairs, [left, right]);
    const reordering = !isInPlace && findReordering(left, right);
    if (reordering) this.#addReordering(stretch, reordering, (key) => key);
    return true;
  }

  #compareUnordered(stretch: Stretch, rule: string): void {
    const { expected, actual, shape, path } = stretch;
    const { rules, expectedIsJson = false } = this.#criteria;
    const isEqual = (left: number, right: number): boolean => this.#itemsAgree(stretch, left, right);
    const pairs = alignUnordered({
      expected,
      actual,
      shape,
      path: [...path, SOME_ITEM],
      rules,
      expectedIsJson,
      isEqual,
    });
    this.#comparePairs(stretch, pairs);
    const matched = pairs.flatMap(([left, right]) =>
      left === undefined || right === undefined ? [] : [{ left, right }],
    );
    if (matched.some(({ right }, index) => right < (matched[index - 1]?.right ?? 0))) {
      this.add(unkeyedReordering(stretch), rule);
    }
  }

  #comparePairs(
    { expected, actual, offset, shape, path }: Stretch,
    pairs: Iterable<Pair>,
    keys?: [string[], string[]],
  ): void {
    for (const [left = -1, right = -1] of pairs) {
      const [before, after] = [expected.at(left), actual.at(right)];
      const item = keys?.[0][left] ?? keys?.[1][right] ?? String(offset + (before ? left : right));
      this.#onItem?.(item, [before?.start, after?.start]);
      if (before && after) this.compare(before, after, shape, [...path, { item }]);
      else this.add(spanDifference([...path, { item }], before, after, shape, false));
    }
  }

  #addReordering(
    { path, at }: Pick<Stretch, 'path' | 'at'>,
    keys: { expected: string[]; actual: string[] },
    show: (key: string) => string,
  ): void {
    const sampleOf = (all: string[]): string[] => all.slice(0, REORDER_SAMPLE_SIZE).map(show);
    const values = () => ({ expected: sampleOf(keys.expected), actual: sampleOf(keys.actual) });
    this.add({ path, kind: 'reordered', isStructural: false, at, values }, this.#rules.unordering(path));
  }
}

function fingerprintsOf(items: Items): Sequence {
  return { length: items.length, at: (index) => fingerprintOf(items.at(index) as Span) };
}

function spanDifference(
  path: Path,
  expected: Span | undefined,
  actual: Span | undefined,
  shape: Shape,
  isStructural: boolean,
): Difference {
  const kind: ChangeKind = expected && actual ? 'changed' : actual ? 'added' : 'removed';
  const values = () => {
    const [left, right] = [expected, actual].map((span) => span && withNames(span.value(), shape));
    // The two widths of 0.1 are different numbers, with the same shortest digits.
    if (
      left instanceof Float &&
      right instanceof Float &&
      left.bits !== right.bits &&
      formatJson(left) === formatJson(right)
    )
      return { expected: new Float(left.value, 64), actual: new Float(right.value, 64) };
    return { ...(expected && { expected: left }), ...(actual && { actual: right }) };
  };
  return { path, kind, isStructural, at: [expected?.start, actual?.start], values };
}

function unkeyedReordering({ expected, actual, shape, path, at }: Stretch): Difference {
  const sampleOf = (items: Items) => items.slice(0, REORDER_SAMPLE_SIZE).map((item) => withNames(item.value(), shape));
  const values = () => ({ expected: sampleOf(expected), actual: sampleOf(actual) });
  return { path, kind: 'reordered', isStructural: false, at, values };
}
