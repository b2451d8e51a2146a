import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { plural } from '../../base/units.ts';
import type { ByteCell, ByteRow } from '../model.ts';
import { SIDE_NAMES } from './parts.tsx';

const ROWS_AT_FIRST = 200;
const ROWS_AROUND = 3;

function Cells({ cell, other, depth }: { cell: ByteCell | null; other?: ByteCell | null; depth: number }): VNode {
  if (!cell) return <td colSpan={3} />;
  const [[offset, hex, marker, meaning, zone], theirs] = [cell, other?.[1].split(' ')];
  return (
    <>
      <td class="offset">{offset}</td>
      <td class="hex">
        {theirs
          ? hex.split(' ').map((byte, index) => [byte === theirs[index] ? byte : <mark key={index}>{byte}</mark>, ' '])
          : hex}
      </td>
      <td>
        {'\u00a0'.repeat(depth)}
        <i>{marker}</i> {meaning}
        {zone && <b class="overlap"> ◆ overlap {zone}</b>}
      </td>
    </>
  );
}

/** At first, only the markers near a difference. */
export function FrameBytes({ rows }: { rows: ByteRow[] }): VNode {
  const [showsAll, setShowsAll] = useState(false);
  const differing = rows.filter(([, differs]) => differs).length;
  const isNear = (index: number): boolean =>
    differing === 0 ||
    rows.slice(Math.max(0, index - ROWS_AROUND), index + ROWS_AROUND + 1).some(([, differs]) => differs);
  const shown = showsAll ? [...rows.keys()] : [...rows.keys()].filter(isNear).slice(0, ROWS_AT_FIRST);
  const isPair = rows[0]?.[2].length === 2;
  if (rows.length === 0) return <p>There is no snapshot on this step.</p>;
  return (
    <>
      <p class="row">
        {isPair && differing > 0 && `The bytes differ in ${plural(differing, 'marker')} of ${rows.length}.`}
        {(showsAll || shown.length < rows.length) && (
          <button type="button" onClick={() => setShowsAll(!showsAll)}>
            {showsAll ? 'Show fewer' : `Show all ${plural(rows.length, 'marker')}`}
          </button>
        )}
      </p>
      <table class="bytes">
        {isPair && (
          <thead>
            <tr>
              <td />
              {SIDE_NAMES.map((name) => (
                <th key={name} colSpan={3}>
                  {name}
                </th>
              ))}
            </tr>
          </thead>
        )}
        <tbody>
          {shown.map((index, position) => {
            const [depth, differs, cells] = rows[index] as ByteRow;
            const isAfterGap = index !== (shown[position - 1] ?? -1) + 1;
            return (
              <tr key={index} class={`${differs ? 'differs' : ''} ${isAfterGap ? 'after-gap' : ''}`}>
                <td>{differs ? <b>≠</b> : isAfterGap && '⋮'}</td>
                {cells.map((cell, side) => (
                  <Cells
                    key={SIDE_NAMES[side]}
                    cell={cell}
                    other={differs ? cells[1 - side] : undefined}
                    depth={depth}
                  />
                ))}
              </tr>
            );
          })}
        </tbody>
      </table>
    </>
  );
}
