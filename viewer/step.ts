import { type Difference, toChange } from '../differ/change.ts';
import { namedItems, namedMembers } from '../differ/identity.ts';
import { formatPath, type Path } from '../differ/path.ts';
import { type Criteria, diffSnapshots } from '../differ/snapshot.ts';
import { formatJson } from '../wire/json-write.ts';
import { type Profile, snapshotNumber } from '../wire/profile.ts';
import { Span } from '../wire/read.ts';
import { hasMembers, itemShape, memberShape, type Shape } from '../wire/shape.ts';
import type { Value } from '../wire/value.ts';
import { mapOf } from './map.ts';
import type { StepChange, StepSide, StepView, TreeNode } from './model.ts';

const CHANGES_MAX = 500;
const TEXT_LENGTH_MAX = 2000;
const CHILDREN_MAX = 10_000;

export function textOf(value: Value): string {
  const text = formatJson(value);
  return text.length > TEXT_LENGTH_MAX ? `${text.slice(0, TEXT_LENGTH_MAX)}…` : text;
}

/** All but the inputs. `payloads` has each side's snapshot, if that side gets this far. */
export function viewStep(step: number, payloads: (Buffer | undefined)[], criteria: Criteria): Omit<StepView, 'inputs'> {
  const [expected, actual] = payloads;
  const differences = expected && actual ? diffSnapshots(expected, actual, criteria).differences : [];
  const changes = differences.slice(0, CHANGES_MAX).map((difference): StepChange => {
    const { path, kind, expected: before, actual: after } = toChange(difference);
    const [left, right] = [before, after].map((value) => (value === undefined ? undefined : textOf(value)));
    return {
      segments: difference.path.map((segment) => formatPath([segment])),
      path,
      kind,
      expected: left,
      actual: right,
    };
  });
  const viewOf = (payload: Buffer | undefined): StepSide | null =>
    payload ? viewSide(payload, criteria.profile, differences) : null;
  const first = viewOf(expected);
  const sides = payloads.map((payload) => (payload && expected?.equals(payload) ? first : viewOf(payload)));
  return { step, sides, changes, omittedChanges: differences.length - changes.length };
}

function viewSide(payload: Buffer, profile: Profile, differences: Difference[]): StepSide {
  const span = Span.of(payload, profile.limits.depthMax);
  const tick = snapshotNumber(span, 'tick', profile);
  return {
    tick: tick === null ? null : String(tick),
    map: span ? mapOf(span, profile.shapes.server, differences) : null,
  };
}

export function viewTree(payload: Buffer, { limits, shapes }: Profile): TreeNode {
  const span = Span.of(payload, limits.depthMax);
  return span
    ? treeOf(span, shapes.server, [])
    : { label: 'snapshot', path: '', text: 'not MessagePack: see its bytes' };
}

function treeOf(span: Span, shape: Shape, path: Path): TreeNode {
  const node: TreeNode = { label: formatPath(path.slice(-1)) || 'snapshot', path: formatPath(path) };
  if (hasMembers(span, shape)) {
    node.children = [...namedMembers(span, shape).values()]
      .slice(0, CHILDREN_MAX)
      .map(({ segment, value }) =>
        treeOf(value, memberShape(shape, 'field' in segment ? segment.field : undefined), [...path, segment]),
      );
  } else if (span.kind === 'array') {
    node.children = namedItems(span, shape)
      .slice(0, CHILDREN_MAX)
      .map(({ segment, value }) => treeOf(value, itemShape(shape), [...path, segment]));
  } else {
    node.text = textOf(span.value());
  }
  return node;
}
