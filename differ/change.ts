import { formatJson } from '../wire/json-write.ts';
import type { Bridged } from '../wire/migrations/snapshots.ts';
import { withNames } from '../wire/naming.ts';
import type { Span } from '../wire/read.ts';
import type { Shape } from '../wire/shape.ts';
import { Float, type Value } from '../wire/value.ts';
import { formatPath, type Path } from './path.ts';

export type ChangeKind = 'changed' | 'added' | 'removed' | 'reordered';

/** For `reordered`, the values are a few items or keys, from the first position at which the order differs. */
export interface Change {
  path: string;
  kind: ChangeKind;
  expected?: Value;
  actual?: Value;
}

export type Offsets = [expected: number | undefined, actual: number | undefined];

/** A change as the differ finds it. Most are only counted, so the values are decoded on demand. */
export interface Difference {
  path: Path;
  kind: ChangeKind;
  /** A field came, went or took another type, which points at the protocol and not at the simulation. */
  isStructural: boolean;
  /** Where the value starts in each of the two snapshots as they were compared, if that one has it. */
  at: Offsets;
  /** How many more of its kind, at the same path of other items, were only counted. */
  repeats?: number;
  values(): Pick<Change, 'expected' | 'actual'>;
}

export function toChange({ path, kind, values }: Difference): Change {
  return { path: formatPath(path), kind, ...values() };
}

export interface SnapshotDiff {
  differences: Difference[];
  /** Differences that a rule hid, with that rule's name. */
  hidden: [rule: string, difference: Difference][];
  /** Where equal values have different bytes. */
  encodings: Path[];
  /** The expected snapshot, if it had to be scanned. */
  expected?: Span;
  /** The two as they were compared. Absent if they had the same bytes. */
  bridged?: Bridged;
}

/** How many items or keys a reordering shows. */
export const REORDER_SAMPLE_SIZE = 4;

export function spanDifference(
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
