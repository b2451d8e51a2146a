import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { plural } from '../../base/units.ts';
import type { TreeNode } from '../model.ts';
import { Field, type Pick } from './changes.tsx';
import { SIDE_NAMES, TableHead } from './parts.tsx';

const OPEN_CHANGES_MAX = 12;
const CHILDREN_AT_FIRST = 300;

/** One row for each field, with every side's value in it. What the reader has opened stays so from step to step. */
export function Snapshots({ tree, pick }: { tree: TreeNode; pick: Pick }): VNode {
  const [chosen, setChosen] = useState(new Map<string, boolean | 'all'>());
  const choose = (path: string, choice: boolean | 'all'): void => setChosen(new Map(chosen).set(path, choice));
  const rowsOf = ({ label, path, cells, changes, places, children }: TreeNode, depth: number, key: string): VNode[] => {
    const isOpen = chosen.get(path) ?? (depth === 0 || (changes > 0 && changes <= OPEN_CHANGES_MAX));
    const listed = (isOpen ? (children ?? []) : []).filter(
      (child, index) => isOpen === 'all' || index < CHILDREN_AT_FIRST || child.changes > 0,
    );
    const indent = '\u00a0'.repeat(2 * depth);
    const row = (
      <tr key={key} data-path={path} class={changes > 0 || places ? 'differs' : undefined}>
        <td>
          {indent}
          {children ? (
            <button
              type="button"
              class="fold"
              aria-label={`Open ${label}`}
              aria-expanded={isOpen !== false}
              onClick={() => choose(path, !isOpen)}
            >
              {isOpen ? '▾' : '▸'}
            </button>
          ) : (
            '\u00a0\u00a0'
          )}
          {path === '' ? label : <Field label={label} path={path} pick={pick} />}
          {changes > 0 && <b> ≠{children && ` ${changes}`}</b>}
          {places && <b> ⇅ {places.join(' → ')}</b>}
        </td>
        {cells.map((cell, side) => (
          <td key={SIDE_NAMES[side]}>{cell?.text ?? (depth === 0 ? 'It has ended.' : '–')}</td>
        ))}
      </tr>
    );
    const more = isOpen && children && listed.length < children.length && (
      <tr key={`${key} more`}>
        <td>
          {indent}
          <button type="button" onClick={() => choose(path, 'all')}>
            Show all {plural(children.length, 'item')}
          </button>
        </td>
      </tr>
    );
    return [
      row,
      ...listed.flatMap((child, index) => rowsOf(child, depth + 1, `${key}/${index}`)),
      ...(more ? [more] : []),
    ];
  };
  return (
    <table class="tree even">
      {tree.cells.length > 1 && <TableHead names={['Field', ...SIDE_NAMES]} />}
      <tbody>{rowsOf(tree, 0, '')}</tbody>
    </table>
  );
}
