// The two tabs of text: marks and findings, and the logs.
import type { VNode } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import type { LogRow, Overview, Timeline } from '../model.ts';
import { SIDE_NAMES, TableHead } from './parts.tsx';

export function Notes(props: { timeline: Timeline; overview: Overview; goTo(step: number): void }): VNode {
  const { timeline, overview, goTo } = props;
  const { marks, findings, pending } = timeline;
  const notes = [
    ...(overview.story?.breaches ?? []),
    ...marks.map(({ step, text }) => ({ step, text: `mark: ${text}` })),
    ...findings
      .toSorted((left, right) => Number(right.severity === 'error') - Number(left.severity === 'error'))
      .map(({ step, side, severity, text }) => ({
        step,
        text: `${overview.sides.length > 1 ? `${SIDE_NAMES[side]}, ` : ''}${severity}: ${text}`,
      })),
  ];
  return (
    <div class="tree">
      {notes.map(({ step, text }) => (
        <div key={`${step} ${text}`}>
          <button
            type="button"
            class="field"
            disabled={overview.keptSteps?.includes(step) === false}
            onClick={() => goTo(step)}
          >
            step {step}
          </button>{' '}
          {text}
        </div>
      ))}
      {pending ? <p>Still {pending}…</p> : notes.length === 0 && <p>There are no marks or findings.</p>}
      {overview.keptSteps && <p>Only the bytes of this file's steps were checked.</p>}
    </div>
  );
}

/** Timestamps and noise differ all the time, so only the lines that the verdict names are marked. */
export function Logs({ rows, step }: { rows: LogRow[]; step: number }): VNode {
  const body = useRef<HTMLTableSectionElement>(null);
  useLayoutEffect(() => {
    const target =
      body.current?.querySelector<HTMLElement>('.here mark') ?? body.current?.querySelector<HTMLElement>('.here');
    const panel = target?.closest('#details');
    if (target && panel)
      panel.scrollTop +=
        target.getBoundingClientRect().top - panel.getBoundingClientRect().top - panel.clientHeight / 3;
  }, [rows]);
  return (
    <table class="tree logs">
      <TableHead names={['Step', ...(rows[0]?.sides.length === 2 ? SIDE_NAMES : ['Log'])]} />
      <tbody ref={body}>
        {rows.map((row) => (
          <tr key={row.step} class={row.step === step ? 'here' : 'around'}>
            <td>{`${row.step === step ? '▶' : '\u00a0'}\u00a0${row.step}`}</td>
            {row.sides.map((lines, side) => (
              <td key={SIDE_NAMES[side]}>
                {lines.map(({ text, isNamed }, index) =>
                  isNamed ? <mark key={index}>{`≠ ${text}\n`}</mark> : `${text}\n`,
                )}
                {lines.length === 0 && row.step === step && <i>no lines</i>}
              </td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}
