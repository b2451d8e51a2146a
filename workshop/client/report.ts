import { printable } from '../../base/wording.ts';
import { valueText } from '../../corpus/golden/report.ts';
import type { Change } from '../../differ/change.ts';
import { field } from '../../wire/access.ts';
import type { Value } from '../../wire/value.ts';

/** The test client's report. */
export function formatClientMismatch(name: string, changes: Change[], golden: Value, actual: Value): string {
  const counted = new Set<string>();
  const lines = changes.flatMap(({ path, kind, expected, actual: got }) => {
    const label = kind === 'changed' || kind === 'reordered' ? ` (${kind.toUpperCase()})` : '';
    const line = `  .${path}: expected ${valueText(expected, 'ABSENT')}, got ${valueText(got, 'MISSING')}${label}`;
    const [list = ''] = path.split('[');
    const [before, after] = [field(golden, list), field(actual, list)];
    if (!Array.isArray(before) || !Array.isArray(after) || before.length === after.length || counted.has(list))
      return [line];
    counted.add(list);
    return [`  .${list}: ${before.length} expected, ${after.length} actual`, line];
  });
  return [`GOLDEN FILE MISMATCH: ${printable(name)}`, ...lines].join('\n');
}
