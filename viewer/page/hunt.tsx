import type { VNode } from 'preact';
import type { HuntPage } from '../model.ts';
import { Badge, Command, Report } from './parts.tsx';

/** The fewest steps of each shade. */
const SHADES = [
  [-1, 'wall'],
  [0, 'seen'],
  [1, 'heat-1'],
  [10, 'heat-2'],
  [100, 'heat-3'],
] as const;

function Floor({ page, floor }: { page: HuntPage; floor: number }): VNode {
  const tiles = page.tiles.filter(([, , z]) => z === floor);
  const ends = (axis: 0 | 1): [number, number] =>
    tiles.reduce<[number, number]>(
      ([low, high], tile) => [Math.min(low, tile[axis] - 2), Math.max(high, tile[axis] + 3)],
      [Number.POSITIVE_INFINITY, Number.NEGATIVE_INFINITY],
    );
  const [[left, right], [top, bottom]] = [ends(0), ends(1)];
  const size = Math.max(right - left, bottom - top, 30) / 55;
  const hasTile = ({ from, to }: HuntPage['rooms'][number]): boolean =>
    tiles.some(([x, y]) => x >= from[0] && x <= to[0] && y >= from[1] && y <= to[1]);
  return (
    <figure>
      <figcaption>Floor {floor}</figcaption>
      <svg
        class="map whole"
        viewBox={`${left} ${top} ${right - left} ${bottom - top}`}
        role="img"
        aria-label={`Where it went on floor ${floor}`}
      >
        {SHADES.map(([least, shade], index) => {
          const alike = tiles.filter(
            ([, , , steps]) => steps >= least && steps < (SHADES[index + 1]?.[0] ?? steps + 1),
          );
          return <path key={shade} class={shade} d={alike.map(([x, y]) => `M${x} ${y}h1v1h-1z`).join('')} />;
        })}
        {page.rooms.filter(hasTile).map(({ name, from, to }) => (
          <text
            key={name}
            class="room"
            x={(from[0] + to[0] + 1) / 2}
            y={from[1] + 2}
            font-size={size}
            stroke-width={size / 4}
          >
            {name}
          </text>
        ))}
        {page.findings.map(({ position, command }, index) => {
          const [x = 0, y = 0, z] = position ?? [];
          return (
            z === floor && (
              <g key={command} class="pin">
                <circle cx={x + 0.5} cy={y + 0.5} r={size} stroke-width={size / 6} />
                <text x={x + 0.5} y={y + 0.5} font-size={1.3 * size}>
                  {index + 1}
                </text>
              </g>
            )
          );
        })}
      </svg>
    </figure>
  );
}

export function Hunt({ page }: { page: HuntPage }): VNode {
  const { title, findings, tiles, report } = page;
  const floors = [...new Set(tiles.map(([, , z]) => z))].sort((left, right) => left - right);
  return (
    <>
      <Report id="verdict" tone={findings.length === 0 ? 'good' : 'bad'} title={title} text={report} />
      <ol id="findings">
        {findings.map(({ kind, text, command, position }) => (
          <li key={command}>
            <Badge verdict={kind} /> {text} {position && <small>First seen at ({position.join(', ')}).</small>}
            <Command text={command} />
          </li>
        ))}
      </ol>
      <div class="columns">
        {floors.map((floor) => (
          <Floor key={floor} page={page} floor={floor} />
        ))}
        <p class="legend">
          Grey: blocks the way · faint: seen and never entered · three blues: 1, 10 and 100 or more steps played · a
          number: where that finding was first seen
        </p>
      </div>
    </>
  );
}
