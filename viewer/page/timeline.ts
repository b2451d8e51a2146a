import type { Overview, Timeline } from '../model.ts';
import { html, svg } from './dom.ts';

const WIDTH = 1000;
const LANE_HEIGHT = 10;

/** A labelled lane for each kind of event. A click goes to that step. */
export function drawLanes(
  timeline: Timeline,
  { firstStep, lastStep, sides }: Overview,
  goTo: (step: number) => void,
): HTMLElement[] {
  const count = lastStep - firstStep + 1;
  const bar = (first: number, last: number, kind: string, title: string): SVGElement => {
    const [x, width] = [((first - firstStep) / count) * WIDTH, Math.max(2, ((last - first + 1) / count) * WIDTH)];
    const click = (event: Event): void => {
      if (first !== last) return;
      event.stopPropagation();
      goTo(first);
    };
    return svg('rect', { x, width, y: 0, height: LANE_HEIGHT, class: kind, click }, svg('title', {}, title));
  };
  const binSteps = count / timeline.inputBins.length;
  const lanes: [string, SVGElement[]][] = [
    ['Differs', timeline.ranges.map(([first, last]) => bar(first, last, 'range', `steps ${first} to ${last}`))],
    [
      'Inputs',
      timeline.inputBins.flatMap((inputs, bin) =>
        inputs > 0
          ? [bar(firstStep + bin * binSteps, firstStep + (bin + 0.8) * binSteps - 1, 'input', `${inputs} sent`)]
          : [],
      ),
    ],
    ['Marks', timeline.marks.map(({ step, text }) => bar(step, step, 'mark', `step ${step}: ${text}`))],
    [
      'Findings',
      timeline.findings.map(({ step, severity, text }) =>
        bar(step, step, `finding ${severity}`, `step ${step}, ${severity}: ${text}`),
      ),
    ],
  ];
  const click = (event: Event): void => {
    const { left, width } = (event.currentTarget as Element).getBoundingClientRect();
    goTo(firstStep + Math.floor((((event as MouseEvent).clientX - left) / width) * count));
  };
  return lanes
    .slice(sides.length > 1 ? 0 : 1)
    .flatMap(([name, bars]) => [
      html('span', {}, name),
      html(
        'div',
        {},
        svg(
          'svg',
          { viewBox: `0 0 ${WIDTH} ${LANE_HEIGHT}`, preserveAspectRatio: 'none', class: 'lane', click },
          ...bars,
        ),
      ),
    ]);
}
