import { clip, fold, type TextStyle, table, visible } from '../base/wording.ts';
import { formatJson } from '../wire/json-write.ts';
import type { Change } from './change.ts';
import type { Divergence } from './runs.ts';

const ON_ONE_SCREEN = { changes: 5, valueWidth: 44 };

export function formatChanges({ changes, omittedChanges }: Divergence, style: TextStyle): string[] {
  const listed = style.showsAll ? changes : changes.slice(0, ON_ONE_SCREEN.changes + 2);
  const rows = listed.map((change) => [
    clip(change.path || '(snapshot)', style.showsAll ? Number.POSITIVE_INFINITY : 200),
    change.kind,
    describeValues(change, style),
  ]);
  return fold(table(rows, '  '), ON_ONE_SCREEN.changes, style, changes.length - listed.length + omittedChanges);
}

export function describeValues({ expected, actual }: Change, { showsAll }: TextStyle): string {
  const values = [expected, actual].filter((value) => value !== undefined);
  const textsOf = (widenFloats: boolean): string[] =>
    values.map((value) => visible(formatJson(value, { widenFloats })));
  const short = textsOf(false);
  const texts = short[0] === short[1] ? textsOf(true) : short;
  const [first = [], second] = texts.map((text) => [...text]);
  if (second === undefined) return showsAll ? first.join('') : clip(first.join(''), 2 * ON_ONE_SCREEN.valueWidth);
  let same = 0;
  while (same < first.length && first[same] === second[same]) same++;
  // Two long values that start alike are shown from where they part.
  const from = same > ON_ONE_SCREEN.valueWidth - 12 ? same - 12 : 0;
  const shorten = (text: string[]): string =>
    clip((from > 0 ? '…' : '') + text.slice(from).join(''), ON_ONE_SCREEN.valueWidth);
  return (showsAll ? texts : [first, second].map(shorten)).join(' → ') + codePoints(first[same], second[same]);
}

/** Beyond ASCII, two characters can look alike. */
function codePoints(...characters: (string | undefined)[]): string {
  const points = characters.map((character) => character?.codePointAt(0) ?? 0);
  const names = points.map((point) => `U+${point.toString(16).toUpperCase().padStart(4, '0')}`);
  return points.some((point) => point > 0x7f) ? `  (${names.join(' → ')})` : '';
}
