import { clip, fold, type TextStyle, table } from '../base/wording.ts';
import { formatJson } from '../wire/json-write.ts';
import type { Change } from './change.ts';
import type { Divergence } from './runs.ts';

const ON_ONE_SCREEN = { changes: 5, valueWidth: 44 };

export function formatChanges({ changes, omittedChanges }: Divergence, style: TextStyle): string[] {
  const listed = style.showsAll ? changes : changes.slice(0, ON_ONE_SCREEN.changes + 2);
  const rows = listed.map((change) => [
    clip(change.path || '(snapshot)', 200),
    change.kind,
    describeValues(change, style),
  ]);
  return fold(table(rows, '  '), ON_ONE_SCREEN.changes, style, changes.length - listed.length + omittedChanges);
}

function describeValues({ expected, actual }: Change, { showsAll }: TextStyle): string {
  const texts = [expected, actual].flatMap((value) => (value === undefined ? [] : [formatJson(value)]));
  if (showsAll) return texts.join(' → ');
  const [first = '', second] = texts;
  if (second === undefined) return clip(first, 2 * ON_ONE_SCREEN.valueWidth);
  // Two long values that start alike are shown from where they part.
  let same = 0;
  while (same < first.length && first[same] === second[same]) same++;
  const from = same > ON_ONE_SCREEN.valueWidth - 12 ? same - 12 : 0;
  return texts.map((text) => clip(from > 0 ? `…${text.slice(from)}` : text, ON_ONE_SCREEN.valueWidth)).join(' → ');
}
