import type { VNode } from 'preact';
import { useMemo } from 'preact/hooks';
import type { Overview, Range, Timeline } from '../model.ts';
import type { Navigation } from './navigation.ts';
import { momentsOf } from './story.tsx';

const WIDTH = 1000;
const BAR_WIDTH_MIN = 2;
/** A click this close to a bar's start, or on a bar narrower than `narrow`, means its first step. */
const PIXELS = { near: 5, narrow: 14 };

interface Point {
  step: number;
  kind: string;
  text: string;
}

interface LaneProps {
  name: string;
  bars?: Range[];
  barClass?: string;
  points?: Point[];
  navigation: Navigation;
}

/** One path for all bars, with those that touch as one. A long tape has tens of thousands. */
function pathOf(bars: Range[], [from, to]: Range): string {
  const scale = WIDTH / (to - from + 1);
  const drawn: Range[] = [];
  for (const [first, last] of bars) {
    if (last < from || first > to) continue;
    const left = Math.max(0, (first - from) * scale);
    const [right, before] = [Math.max(left + BAR_WIDTH_MIN, (Math.min(last, to) + 1 - from) * scale), drawn.at(-1)];
    if (before && left <= before[1]) before[1] = right;
    else drawn.push([left, right]);
  }
  return drawn.map(([left, right]) => `M${left} 0H${right}v10H${left}z`).join('');
}

function Lane({ name, bars, barClass = '', points = [], navigation: { window, step, goTo } }: LaneProps): VNode {
  const [from, to] = window;
  const x = (at: number): number => ((at - from) / (to - from + 1)) * WIDTH;
  const path = useMemo(() => pathOf(bars ?? [], [from, to]), [bars, from, to]);
  const click = ({ currentTarget, clientX }: MouseEvent): void => {
    const { left, width } = (currentTarget as Element).getBoundingClientRect();
    const [at, perStep] = [clientX - left, width / (to - from + 1)];
    const under = from + Math.floor(at / perStep);
    const hits = [...(bars ?? []), ...points.map((point): Range => [point.step, point.step])].flatMap(
      ([first, last]) => {
        const [start, length] = [(first - from) * perStep, (last + 1 - first) * perStep];
        const distance = Math.max(start - at, at - start - (length < PIXELS.narrow ? length : 0), 0);
        return distance <= PIXELS.near && first >= from && first <= to ? [{ first, distance }] : [];
      },
    );
    goTo(hits.sort((one, other) => one.distance - other.distance)[0]?.first ?? under);
  };
  return (
    <>
      <span>{name}</span>
      {/* biome-ignore lint/a11y/useKeyWithClickEvents: the slider, N, P and Notes reach the same steps. */}
      <svg
        class="lane"
        viewBox={`0 0 ${WIDTH} 10`}
        preserveAspectRatio="none"
        role="img"
        aria-label={name}
        onClick={click}
      >
        <path class={`bars ${barClass}`} d={path} />
        {points
          .filter((point) => point.step >= from && point.step <= to)
          .map((point) => (
            <rect
              key={`${point.step} ${point.text}`}
              class={point.kind}
              x={Math.min(x(point.step), WIDTH - 4)}
              width={Math.max(4, x(from + 1))}
              height="10"
            >
              <title>{`step ${point.step}: ${point.text}`}</title>
            </rect>
          ))}
        <rect class="here" x={x(step + 0.5) - 0.5} width="1" height="10" />
      </svg>
    </>
  );
}

export function Lanes(props: {
  overview: Overview;
  timeline?: Timeline;
  inputs?: Range[];
  navigation: Navigation;
}): VNode {
  const { overview, timeline, inputs, navigation } = props;
  const [from, to] = navigation.window;
  const moments = momentsOf(overview.story).map(({ step, kind, label }) => ({ step, kind, text: label }));
  const marks = timeline?.marks.map((mark) => ({ ...mark, kind: 'mark' })) ?? [];
  const findings = timeline?.findings.map((finding) => ({ ...finding, kind: finding.severity })) ?? [];
  const kept = useMemo(() => overview.keptSteps?.map((step): Range => [step, step]), [overview]);
  return (
    <div id="timeline">
      <span id="window">{`Steps ${from}–${to}`}</span>
      <input
        type="range"
        aria-label="Step"
        min={from}
        max={to}
        value={navigation.step}
        onInput={({ currentTarget }) => navigation.goTo(currentTarget.valueAsNumber)}
      />
      {moments.length > 0 && <Lane name="Verdict" points={moments} navigation={navigation} />}
      {overview.sides.length > 1 && (
        <Lane name="Differs" barClass="differs" bars={timeline?.ranges} navigation={navigation} />
      )}
      <Lane name="Inputs" bars={inputs} navigation={navigation} />
      <Lane name="Notes" points={[...findings, ...marks]} navigation={navigation} />
      {kept && <Lane name="In this file" bars={kept} navigation={navigation} />}
    </div>
  );
}
