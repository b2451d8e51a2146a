import type { ByteRow } from '../model.ts';
import { button, html, SIDE_NAMES } from './dom.ts';

const ROWS_AT_FIRST = 200;

export function drawBytes(sides: ByteRow[][]): HTMLElement {
  const drawRow = ([offset, hex, depth, marker, meaning, zone]: ByteRow): HTMLElement =>
    html(
      'tr',
      { class: zone && 'overlap' },
      html('td', {}, String(offset)),
      html('td', { class: 'hex' }, html('b', {}, hex.slice(0, 2)), hex.slice(2).replace(/../g, ' $&')),
      html('td', {}, `${'\u00a0'.repeat(depth)}${marker}`),
      html('td', {}, meaning, zone && html('b', {}, ` ◆ overlap ${zone}`)),
    );
  const columns = sides.map((rows, side) => {
    const table = html('table', { class: 'bytes' }, ...rows.slice(0, ROWS_AT_FIRST).map(drawRow));
    const more: HTMLElement = button(`Show all ${rows.length} markers`, 'Show the rest of the frame', () => {
      table.append(...rows.slice(ROWS_AT_FIRST).map(drawRow));
      more.remove();
    });
    return html(
      'div',
      {},
      sides.length > 1 && html('h3', {}, SIDE_NAMES[side]),
      table,
      rows.length > ROWS_AT_FIRST && more,
    );
  });
  return html('div', { class: 'columns' }, ...columns);
}
