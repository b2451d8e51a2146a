import type { History } from '../model.ts';
import { html, SIDE_NAMES, svg } from './dom.ts';

const BOX = { width: 460, height: 110, left: 90, top: 8 };

/** Numbers are plotted by size, and any other values by their order of appearance. The second run is dashed. */
export function drawHistory(path: string, { steps, sides }: History, current: number): HTMLElement {
  const texts = [...new Set(sides.flat())].filter((text) => text !== null);
  if (texts.length === 0) return html('p', {}, `${path} has no value near this step.`);
  const isNumeric = texts.every((text) => Number.isFinite(Number(text)));
  const level = (text: string): number => (isNumeric ? Number(text) : texts.indexOf(text));
  const sorted = texts.toSorted((left, right) => level(left) - level(right));
  const [lowest = '', highest = ''] = [sorted[0], sorted.at(-1)];
  const [first = 0, last = 0] = [steps[0], steps.at(-1)];
  const x = (step: number): number => BOX.left + ((step - first) / (last - first || 1)) * (BOX.width - BOX.left - 8);
  const y = (text: string): number =>
    BOX.top + (1 - (level(text) - level(lowest)) / (level(highest) - level(lowest) || 1)) * (BOX.height - 30);
  const lines = sides.map((values, side) => {
    const moves = values.map((text, index) =>
      text === null ? '' : `${values[index - 1] == null ? 'M' : 'L'}${x(first + index)} ${y(text)}h0`,
    );
    return svg('path', { d: moves.join(''), class: `series series-${side}` });
  });
  const label = (atX: number, atY: number, text: string, anchor: string): SVGElement =>
    svg('text', { x: atX, y: atY, 'text-anchor': anchor }, text.slice(0, 13));
  const chart = svg(
    'svg',
    { viewBox: `0 0 ${BOX.width} ${BOX.height}`, class: 'plot', role: 'img', 'aria-label': `History of ${path}` },
    svg('line', { x1: x(current), x2: x(current), y1: 0, y2: BOX.height - 16, class: 'cursor' }),
    ...lines,
    ...[...new Set([lowest, highest])].map((text) => label(BOX.left - 6, y(text) + 4, text, 'end')),
    label(x(first), BOX.height - 2, `step ${first}`, 'start'),
    label(x(last), BOX.height - 2, `step ${last}`, 'end'),
  );
  const now = sides.map(
    (values, side) =>
      `${sides.length > 1 ? `${side ? '╌╌' : '──'} ${SIDE_NAMES[side]}` : 'Now'}: ${values[current - first] ?? 'absent'}`,
  );
  return html('figure', {}, html('figcaption', {}, html('code', {}, path)), chart, html('p', {}, now.join('   ')));
}
