import type { VNode } from 'preact';
import { plural } from '../../base/units.ts';
import { clip } from '../../base/wording.ts';
import { isWorldPath, pointOf } from '../history.ts';
import type { Cell, History, Overview, TreeNode, WorldView } from '../model.ts';
import { Problem, SIDE_NAMES } from './parts.tsx';
import { get, has, NO_ROOM, useAnswer } from './source.ts';
import type { State } from './state.ts';

const BOX = { width: 460, left: 130, right: 8, top: 8, bottom: 20 };
const LABEL_LENGTH_MAX = 20;
const VALUE_LENGTH_MAX = 120;
/** The server sends twice this many steps to either side, so Play seldom needs more. */
const WINDOW_STEPS = 50;
/** A plot is slower than a step, so it waits until the reader has stopped on one. */
const DELAY_MS = 120;

type Point = History['points'][number];

interface Level {
  level: number;
  label: string;
}

async function loadHistory(path: string, around: number, { keptSteps }: Overview, choice: string): Promise<History> {
  if (!keptSteps) return get(`history?n=${around}&path=${encodeURIComponent(path)}`, choice);
  const part = isWorldPath(path) ? 'world' : 'tree';
  const read = async (step: number): Promise<Point[]> => {
    const answer = await get<TreeNode | WorldView>(`${part}?n=${step}`);
    const tree = 'tree' in answer ? answer.tree : answer;
    return tree ? [pointOf(step, tree, path)] : [];
  };
  return { path, points: (await Promise.all(keptSteps.filter((step) => has(`${part}?n=${step}`)).map(read))).flat() };
}

/** Exact for two integers, however large. */
function minus(left: string, right: string): number {
  return (left + right).includes('e') ? Number(left) - Number(right) : Number(BigInt(left) - BigInt(right));
}

const signed = (number: number): string =>
  `${number > 0 ? '+' : ''}${Number.isInteger(number) ? number : number.toPrecision(3)}`;

/** By how much the sides differ: the amount for numbers, and otherwise the count of changes. */
function gapAt({ cells: [left, right], changes }: Point, isNumeric: boolean): Level | null {
  if (!isNumeric) return { level: changes, label: plural(changes, 'change') };
  if (left?.exact === undefined || right?.exact === undefined) return null;
  const level = minus(right.exact, left.exact);
  return { level, label: signed(level) };
}

function Chart(props: {
  name: string;
  steps: number[];
  series: (Level | null)[][];
  step: number;
  height: number;
  from?: number;
  kind: string;
}): VNode {
  const { name, steps, series, step, height, from, kind } = props;
  const sorted = series
    .flat()
    .filter((one) => one !== null)
    .sort((left, right) => left.level - right.level);
  const [lowest, highest, first = 0, last = 0] = [sorted[0], sorted.at(-1), steps[0], steps.at(-1)];
  const [floor, range] = [lowest?.level ?? 0, (highest?.level ?? 0) - (lowest?.level ?? 0)];
  const x = (at: number): number =>
    BOX.left + ((at - first) / (last - first || 1)) * (BOX.width - BOX.left - BOX.right);
  const y = ({ level }: Level): number =>
    BOX.top + (range ? 1 - (level - floor) / range : 0.5) * (height - BOX.top - BOX.bottom);
  const lineOf = (levels: (Level | null)[]): string =>
    steps
      .map((at, index) => {
        const [level, joins] = [levels[index], levels[index - 1] && steps[index - 1] === at - 1];
        return level ? `${joins ? 'L' : 'M'}${x(at)} ${y(level)}h0` : '';
      })
      .join('');
  const upright = (at: number, style: string): VNode => (
    <line class={style} x1={x(at)} x2={x(at)} y1="0" y2={height - 16} />
  );
  return (
    <svg class={`plot ${kind}`} viewBox={`0 0 ${BOX.width} ${height}`} role="img" aria-label={name}>
      {from !== undefined && upright(from, 'onset')}
      {upright(step, 'cursor')}
      {series.map((levels, side) => (
        <path key={SIDE_NAMES[side]} class={`series series-${side}`} d={lineOf(levels)} />
      ))}
      {[lowest, range > 0 && highest].map(
        (end) =>
          end && (
            <text key={end.level} x={BOX.left - 6} y={y(end) + 4} text-anchor="end">
              {clip(end.label, LABEL_LENGTH_MAX)}
            </text>
          ),
      )}
      <text x={x(first)} y={height - 2}>
        step {first}
      </text>
      <text x={x(last)} y={height - 2} text-anchor="end">
        step {last}
      </text>
    </svg>
  );
}

/** Numbers are plotted by size, and other values in alphabetical order. The second run is dashed. */
export function Plot(props: { path: string; step: number; overview: Overview; state: State }): VNode {
  const { path, step, overview, state } = props;
  const around = overview.keptSteps ? 0 : Math.min(Math.round(step / WINDOW_STEPS) * WINDOW_STEPS, overview.steps - 1);
  const { value, problem } = useAnswer(`${around} ${path}`, () => loadHistory(path, around, overview, state.choice), {
    delayMs: state.isPlaying ? 0 : DELAY_MS,
  });
  const points = value?.path === path ? value.points : [];
  const now = points.find((point) => point.step === step);
  const cells = points.flatMap((point) => point.cells.filter((cell) => cell !== null));
  const caption = (
    <figcaption>
      <code>{path}</code>
    </figcaption>
  );
  if (!now || cells.length === 0)
    return (
      <figure>
        {caption}
        {now ? <p>It has no value near this step.</p> : <Problem text={has(`tree?n=${step}`) ? problem : NO_ROOM} />}
      </figure>
    );
  const texts = [...new Set(cells.map(({ text }) => text))].sort(new Intl.Collator('en', { numeric: true }).compare);
  const base = cells[0]?.exact ?? '0';
  const isNumeric = cells.every(({ exact }) => exact !== undefined);
  const levelOf = (cell: Cell | null | undefined): Level | null =>
    cell ? { level: isNumeric ? minus(cell.exact ?? '0', base) : texts.indexOf(cell.text), label: cell.text } : null;
  const steps = points.map((point) => point.step);
  const gaps = points.map((point) => gapAt(point, isNumeric));
  const isPair = now.cells.length > 1;
  const onset = points.findIndex((point) => point.changes > 0);
  const [from, gap] = [steps[onset], gapAt(now, isNumeric)];
  const isOnsetKnown = from === 0 || steps[onset - 1] === Number(from) - 1;
  const since = isOnsetKnown
    ? `In this plot, it first differs on step ${from}.`
    : `It already differs on step ${from}.`;
  const values = now.cells.map(
    (cell, side) =>
      `${isPair ? `${side ? '╌╌' : '──'} ${SIDE_NAMES[side]}` : 'Now'}: ${clip(cell?.text ?? 'absent', VALUE_LENGTH_MAX)}`,
  );
  return (
    <figure>
      {caption}
      <Chart
        name={`History of ${path}`}
        kind="values"
        height={90}
        steps={steps}
        step={step}
        from={from}
        series={now.cells.map((_, side) => points.map((point) => levelOf(point.cells[side])))}
      />
      <p>{values.join('   ')}</p>
      {(from !== undefined || gaps.some((one) => one?.level)) && (
        <>
          <Chart name="The difference" kind="gap" height={60} steps={steps} step={step} from={from} series={[gaps]} />
          <p>
            {gap && `Difference: ${gap.label}. `}
            {from === undefined ? 'In this plot, the rules hide every difference.' : since}
          </p>
        </>
      )}
    </figure>
  );
}
