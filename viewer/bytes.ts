import { plural } from '../base/units.ts';
import { overlapZone, sampleOf } from '../wire/inspect.ts';
import { markerOf, ownSize } from '../wire/markers.ts';
import { Span } from '../wire/read.ts';
import { scan } from '../wire/scan.ts';
import { isInteger } from '../wire/value.ts';
import type { ByteRow } from './model.ts';
import { textOf } from './step.ts';

const ROWS_MAX = 20_000;

/** A frame's bytes, marker by marker. */
export function explainBytes(payload: Buffer, depthMax: number): ByteRow[] {
  const result = scan(payload, depthMax);
  if (!result.ok) return [[0, sampleOf(payload), 0, 'undecodable', `${result.reason}, at byte ${result.offset}`, '']];
  const rows: ByteRow[] = [];
  const explain = (span: Span, depth: number): void => {
    const { kind, start, childCount } = span;
    const own = sampleOf(payload.subarray(start, start + ownSize(payload, start)));
    const { name } = markerOf(span.marker);
    if (kind === 'map' || kind === 'array') {
      rows.push([
        start,
        own,
        depth,
        name,
        kind === 'map' ? plural(childCount / 2, 'entry', 'entries') : plural(childCount, 'item'),
        '',
      ]);
      for (const child of span.children()) if (rows.length < ROWS_MAX) explain(child, depth + 1);
    } else {
      const value = span.value();
      rows.push([start, own, depth, name, textOf(value), (isInteger(value) && overlapZone(value)) || '']);
    }
  };
  explain(new Span(payload, 0, result.end), 0);
  if (rows.length >= ROWS_MAX) rows.push([result.end, '', 0, '…', 'the rest is left out', '']);
  if (result.end < payload.length)
    rows.push([result.end, sampleOf(payload.subarray(result.end)), 0, 'trailing bytes', 'ignored by rmp-serde', '']);
  return rows;
}
