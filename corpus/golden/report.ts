import { plural } from '../../base/units.ts';
import { clip, fold, type TextStyle } from '../../base/wording.ts';
import type { Change } from '../../differ/change.ts';
import type { Comparison } from '../../differ/runs.ts';
import { field } from '../../wire/access.ts';
import { formatJson, printable } from '../../wire/json-write.ts';
import type { Value } from '../../wire/value.ts';

const VALUE_WIDTH = 100;
const CHANGES_SHOWN = 20;

const shown = (value: Value | undefined, absent: string): string =>
  value === undefined ? absent : clip(formatJson(value), VALUE_WIDTH);

/** The test client's report. */
export function formatClientMismatch(name: string, changes: Change[], golden: Value, actual: Value): string {
  const counted = new Set<string>();
  const lines = changes.flatMap(({ path, kind, expected, actual: got }) => {
    const label = kind === 'changed' || kind === 'reordered' ? ` (${kind.toUpperCase()})` : '';
    const line = `  .${path}: expected ${shown(expected, 'ABSENT')}, got ${shown(got, 'MISSING')}${label}`;
    const [list = ''] = path.split('[');
    const [before, after] = [field(golden, list), field(actual, list)];
    if (!Array.isArray(before) || !Array.isArray(after) || before.length === after.length || counted.has(list))
      return [line];
    counted.add(list);
    return [`  .${list}: ${before.length} expected, ${after.length} actual`, line];
  });
  return [`GOLDEN FILE MISMATCH: ${printable(name)}`, ...lines].join('\n');
}

export function formatGoldenChanges({ firstDivergence }: Comparison, style: TextStyle): string[] {
  const lines = (firstDivergence?.changes ?? []).map(({ path, kind, expected, actual }) => {
    if (kind === 'added' || kind === 'removed')
      return `  ${kind.toUpperCase()}: ${path} ${shown(kind === 'added' ? actual : expected, '')}`;
    const label =
      kind === 'reordered'
        ? 'ORDER'
        : /\.[xyz]$/.test(path)
          ? 'POSITION'
          : path.endsWith('.visibility')
            ? 'VISIBILITY'
            : '';
    return `  ${path}: ${shown(expected, '')} -> ${shown(actual, '')}${label && `  <- ${label}`}`;
  });
  return fold(lines, CHANGES_SHOWN, style, firstDivergence?.omittedChanges);
}

export function formatHidden({ hidden }: Comparison): string[] {
  return hidden.flatMap(({ rule, count }) => (count > 0 ? [`  Rule ${rule} hid ${plural(count, 'change')}.`] : []));
}
