import type { VNode } from 'preact';
import type { StepChange, StepView } from '../model.ts';

export type Pick = (path: string) => void;

const SIGNS = new Map(Object.entries({ changed: '≠', added: '+', removed: '−', reordered: '⇅' }));
const OPEN_BRANCH_SIZE_MAX = 12;

export function Field({ label, path, pick }: { label: string; path: string; pick: Pick }): VNode {
  return (
    <button type="button" class="field" title={`Plot the history of ${path}`} onClick={() => pick(path)}>
      {label}
    </button>
  );
}

export function Changes({ view: { changes, omittedChanges, sides }, pick }: { view: StepView; pick: Pick }): VNode {
  if (sides.length < 2) return <p>There is only one tape, and so nothing to compare.</p>;
  if (sides.includes(null)) return <p>One run has ended before this step.</p>;
  if (changes.length === 0) return <p>= The two runs agree on this step.</p>;
  return (
    <div class="tree">
      <Branches changes={changes} depth={0} pick={pick} />
      {omittedChanges > 0 && `… and ${omittedChanges} more`}
    </div>
  );
}

function Branches({ changes, depth, pick }: { changes: StepChange[]; depth: number; pick: Pick }): VNode {
  const labelOf = ({ segments }: StepChange): string => segments[depth] ?? 'snapshot';
  const isLeaf = ({ segments }: StepChange): boolean => segments.length <= depth + 1;
  const deeper = changes.filter((change) => !isLeaf(change));
  return (
    <>
      {changes.filter(isLeaf).map((change) => {
        const { path, kind, expected, actual } = change;
        return (
          <div key={`${kind} ${path}`} class="change" data-path={path}>
            <b>{`${SIGNS.get(kind)} ${kind} `}</b>
            <Field label={labelOf(change)} path={path} pick={pick} /> {expected && <del>{expected}</del>}
            {expected && actual && ' → '}
            {actual && <ins>{actual}</ins>}
            {kind === 'reordered' && ' (the first few that differ)'}
          </div>
        );
      })}
      {Array.from(Map.groupBy(deeper, labelOf), ([label, inner]) => (
        <details key={label} open={inner.length <= OPEN_BRANCH_SIZE_MAX}>
          <summary>{`${label} (${inner.length})`}</summary>
          <Branches changes={inner} depth={depth + 1} pick={pick} />
        </details>
      ))}
    </>
  );
}
