import type { StepChange, StepView, TreeNode } from '../model.ts';
import { button, html, SIDE_NAMES } from './dom.ts';

export type Pick = (path: string) => void;

const SIGNS = new Map(Object.entries({ changed: '≠', added: '+', removed: '−', reordered: '⇅' }));
const OPEN_BRANCH_SIZE_MAX = 12;

const fieldButton = (label: string, path: string, pick: Pick): HTMLElement =>
  button(label, `Plot the history of ${path}`, () => pick(path));

export function drawChanges({ changes, omittedChanges, sides }: StepView, pick: Pick): HTMLElement {
  if (sides.length < 2) return html('p', {}, 'There is only one tape, and so nothing to compare.');
  if (sides.includes(null)) return html('p', {}, 'One run has ended before this step.');
  if (changes.length === 0) return html('p', {}, '= The two runs agree on this step.');
  return html(
    'div',
    { class: 'tree' },
    ...branches(changes, 0, pick),
    omittedChanges > 0 && `… and ${omittedChanges} more`,
  );
}

function branches(changes: StepChange[], depth: number, pick: Pick): HTMLElement[] {
  const groups = new Map<string, StepChange[]>();
  const leaves: HTMLElement[] = [];
  for (const change of changes) {
    const { segments, path, kind, expected, actual } = change;
    const label = segments[depth] ?? 'snapshot';
    if (segments.length > depth + 1) {
      groups.set(label, [...(groups.get(label) ?? []), change]);
      continue;
    }
    const values = [
      expected && html('del', {}, expected),
      expected && actual && ' → ',
      actual && html('ins', {}, actual),
      kind === 'reordered' && ' (the first few that differ)',
    ];
    leaves.push(
      html(
        'div',
        { class: 'change', 'data-path': path },
        html('b', {}, `${SIGNS.get(kind)} ${kind} `),
        fieldButton(label, path, pick),
        ' ',
        ...values,
      ),
    );
  }
  const folded = [...groups].map(([label, inner]) =>
    html(
      'details',
      { open: inner.length <= OPEN_BRANCH_SIZE_MAX && '' },
      html('summary', {}, `${label} (${inner.length})`),
      ...branches(inner, depth + 1, pick),
    ),
  );
  return [...leaves, ...folded];
}

/** `opened` holds the paths of the branches that the reader has opened, which stay so from step to step. */
export function drawSnapshots(sides: (TreeNode | null)[], opened: Set<string>, pick: Pick): HTMLElement {
  const draw = ({ label, path, text, children }: TreeNode): HTMLElement => {
    if (!children) return html('div', {}, fieldButton(label, path, pick), ` ${text}`);
    const details = html(
      'details',
      { open: (path === '' || opened.has(path)) && '' },
      html('summary', {}, `${label} (${children.length})`),
    );
    const fill = (): void => {
      opened[details.open ? 'add' : 'delete'](path);
      if (details.open && details.childElementCount === 1) details.append(...children.map(draw));
    };
    details.addEventListener('toggle', fill);
    if (details.open) fill();
    return details;
  };
  const columns = sides.map((side, index) =>
    html(
      'div',
      { class: 'tree' },
      sides.length > 1 && html('h3', {}, SIDE_NAMES[index]),
      side ? draw(side) : 'It has ended.',
    ),
  );
  return html('div', { class: 'columns' }, ...columns);
}
