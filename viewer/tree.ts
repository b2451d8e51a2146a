import { plural } from '../base/units.ts';
import { formatPath, type Path, type PathPattern } from '../differ/path.ts';
import { withNames } from '../wire/naming.ts';
import type { Span } from '../wire/read.ts';
import { hasMembers, type Shape } from '../wire/shape.ts';
import { type Child, type ComparedStep, cellsOf } from './compared.ts';
import type { Cell, TreeNode } from './model.ts';

/** Past this many, only those that differ are listed. */
const CHILDREN_MAX = 10_000;

/** Both snapshots as one tree. With `only`, it has just the branch that leads there. */
export function treeOf(compared: ComparedStep, shape: Shape, only?: PathPattern): TreeNode {
  const nodeOf = ({ sides, shape: own, places }: Omit<Child, 'segment'>, path: Path): TreeNode => {
    const isWanted = ({ segment, sides: inner }: Child, index: number): boolean =>
      only ? only.leadsThrough([...path, segment]) : index < CHILDREN_MAX || compared.changesIn(inner) > 0;
    const children = compared.childrenOf(sides, own)?.filter(isWanted);
    return {
      label: formatPath(path.slice(-1)) || 'snapshot',
      path: formatPath(path),
      cells: children
        ? sides.map((span) => (span ? sizeOf(span, own) : null))
        : cellsOf(sides.map((span) => span && withNames(span.value(), own))),
      changes: compared.changesIn(sides),
      places,
      children: children?.map((child) => nodeOf(child, [...path, child.segment])),
    };
  };
  const root = nodeOf({ sides: compared.spans, shape }, []);
  const unreadable = { text: 'not MessagePack: see its bytes' };
  const cells = root.cells.map((cell, side) => cell ?? (compared.payloads[side] ? unreadable : null));
  return { ...root, cells, changes: compared.differences.length };
}

function sizeOf(span: Span, shape: Shape): Cell {
  return { text: plural(span.childCount / (span.kind === 'map' ? 2 : 1), hasMembers(span, shape) ? 'field' : 'item') };
}
