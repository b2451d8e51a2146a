// Which items of two lists to compare with each other.
import { withNames } from '../wire/naming.ts';
import type { Span } from '../wire/read.ts';
import { type Shape, withoutOption } from '../wire/shape.ts';
import { alignByName, alignBySequence, findReordering, isPermutation, type Pair, type Sequence } from './align.ts';
import { type Difference, type Offsets, REORDER_SAMPLE_SIZE, spanDifference } from './change.ts';
import { fingerprintOf, keyOf } from './identity.ts';
import { Items } from './items.ts';
import { type Path, SOME_ITEM } from './path.ts';
import type { Rules } from './rules.ts';
import { alignUnordered } from './unordered.ts';

/** Is told which list items were compared with each other, and under which name. Those left out are equal. */
export type OnItem = (item: string, at: Offsets) => void;

/** The comparison that the lists are part of. */
export interface Walker {
  onItem: OnItem | undefined;
  compare(expected: Span, actual: Span, shape: Shape, path: Path): void;
  /** Compares without adding anything to the result. */
  agree(expected: Span, actual: Span, shape: Shape, path: Path): boolean;
  add(difference: Difference, hiddenBy?: string): void;
  addReordering(
    place: Pick<Difference, 'path' | 'at'>,
    keys: { expected: string[]; actual: string[] },
    show: (key: string) => string,
  ): void;
}

/** The part of two lists that is left when their equal ends are cut off. */
interface Slices {
  expected: Items;
  actual: Items;
  offset: number;
  shape: Shape;
  path: Path;
  at: Offsets;
}

export class Lists {
  readonly #walk: Walker;
  readonly #rules: Rules;
  readonly #expectedIsJson: boolean;

  constructor(walk: Walker, rules: Rules, expectedIsJson: boolean) {
    this.#walk = walk;
    this.#rules = rules;
    this.#expectedIsJson = expectedIsJson;
  }

  compare(expectedList: Span, actualList: Span, shape: Shape, path: Path): void {
    const [expected, actual] = [Items.of(expectedList), Items.of(actualList)];
    const isEqual = (left: number, right: number): boolean =>
      (expected.at(left) as Span).sameBytes(actual.at(right) as Span);
    const shorter = Math.min(expected.length, actual.length);
    let [offset, tail] = [0, 0];
    while (offset < shorter && isEqual(offset, offset)) offset++;
    while (offset + tail < shorter && isEqual(expected.length - 1 - tail, actual.length - 1 - tail)) tail++;
    const at: Offsets = [expectedList.start, actualList.start];
    const trimmed = (items: Items): Items => items.slice(offset, items.length - tail);
    const slices = { expected: trimmed(expected), actual: trimmed(actual), offset, shape, path, at };
    if (this.#compareByKey(slices)) return;
    const [left, right] = [fingerprintsOf(slices.expected), fingerprintsOf(slices.actual)];
    const unordering = this.#rules.unordering(path);
    const mayBePermuted = left.length > 1 && slices.expected.byteSum === slices.actual.byteSum;
    if (mayBePermuted && isPermutation(left, right) && !this.#agreesInPlace(slices))
      this.#walk.add(unkeyedReordering(slices), unordering);
    else if (unordering) this.#compareUnordered({ expected, actual, offset: 0, shape, path, at }, unordering);
    else this.#comparePairs(slices, alignBySequence(left, right));
  }

  /** Items that swap only what a rule hides have not changed their order. */
  #agreesInPlace(slices: Slices): boolean {
    if (this.#rules.names.length === 0 || this.#rules.ignoring(slices.path)) return false;
    for (let index = 0; index < slices.expected.length; index++)
      if (!this.#itemsAgree(slices, index, index)) return false;
    return true;
  }

  #itemsAgree({ expected, actual, offset, shape, path }: Slices, left: number, right: number): boolean {
    const itemPath = [...path, { item: String(offset + left) }];
    return this.#walk.agree(expected.at(left) as Span, actual.at(right) as Span, shape, itemPath);
  }

  /** False where the items have no usable keys. */
  #compareByKey(slices: Slices): boolean {
    const struct = withoutOption(slices.shape);
    const keyFields = struct.kind === 'struct' ? struct.key : [];
    const isInexact = (field: string): boolean => {
      const path = [...slices.path, { item: '' }, { field }];
      // A tolerance below 1 still tells whole-numbered keys apart.
      const isTolerant = (this.#rules.tolerance(path, false)?.amount ?? 0) >= 1;
      return !this.#rules.ignoring(slices.path) && (isTolerant || this.#rules.ignoring(path) !== undefined);
    };
    if (keyFields.length === 0 || keyFields.some(isInexact)) return false;
    const keysOf = (items: Items): string[] =>
      items.map((item) => keyOf(item, slices.shape, keyFields)).filter((key) => key !== undefined);
    const [left, right] = [keysOf(slices.expected), keysOf(slices.actual)];
    if (new Set(left).size < slices.expected.length || new Set(right).size < slices.actual.length) return false;
    const differs = ([one = -1, other = -1]: Pair): boolean => {
      const [before, after] = [slices.expected.at(one), slices.actual.at(other)];
      return !before || !after || !before.sameBytes(after);
    };
    const isInPlace = left.length === right.length && left.every((key, index) => key === right[index]);
    const pairs = isInPlace ? left.map((_, index): Pair => [index, index]) : alignByName(left, right).filter(differs);
    this.#comparePairs(slices, pairs, [left, right]);
    const reordering = !isInPlace && findReordering(left, right);
    if (reordering) this.#walk.addReordering(slices, reordering, (key) => key);
    return true;
  }

  #compareUnordered(slices: Slices, rule: string): void {
    const { expected, actual, shape, path } = slices;
    const [rules, expectedIsJson] = [this.#rules, this.#expectedIsJson];
    const isEqual = (left: number, right: number): boolean => this.#itemsAgree(slices, left, right);
    const pairs = alignUnordered({
      expected,
      actual,
      shape,
      path: [...path, SOME_ITEM],
      rules,
      expectedIsJson,
      isEqual,
    });
    this.#comparePairs(slices, pairs);
    const matched = pairs.flatMap(([left, right]) =>
      left === undefined || right === undefined ? [] : [{ left, right }],
    );
    if (matched.some(({ right }, index) => right < (matched[index - 1]?.right ?? 0))) {
      this.#walk.add(unkeyedReordering(slices), rule);
    }
  }

  #comparePairs(
    { expected, actual, offset, shape, path }: Slices,
    pairs: Iterable<Pair>,
    keys?: [string[], string[]],
  ): void {
    for (const [left = -1, right = -1] of pairs) {
      const [before, after] = [expected.at(left), actual.at(right)];
      const item = keys?.[0][left] ?? keys?.[1][right] ?? String(offset + (before ? left : right));
      this.#walk.onItem?.(item, [before?.start, after?.start]);
      if (before && after) this.#walk.compare(before, after, shape, [...path, { item }]);
      else this.#walk.add(spanDifference([...path, { item }], before, after, shape, false));
    }
  }
}

function fingerprintsOf(items: Items): Sequence {
  return { length: items.length, at: (index) => fingerprintOf(items.at(index) as Span) };
}

function unkeyedReordering({ expected, actual, shape, path, at }: Slices): Difference {
  const sampleOf = (items: Items) => items.slice(0, REORDER_SAMPLE_SIZE).map((item) => withNames(item.value(), shape));
  const values = () => ({ expected: sampleOf(expected), actual: sampleOf(actual) });
  return { path, kind: 'reordered', isStructural: false, at, values };
}
