import { basename } from 'node:path';
import { plural } from '../base/units.ts';
import type { TextStyle } from '../base/wording.ts';
import type { GoldenFile, GoldenScenario } from '../corpus/golden/golden.ts';
import { formatGoldenChanges, formatHidden } from '../corpus/golden/report.ts';

export function formatScenarios(
  scenarios: GoldenScenario[],
  mode: 'diff' | 'update',
  next: string | undefined,
  style: TextStyle,
): string {
  const files = scenarios.flatMap((scenario) => scenario.files);
  const failures = scenarios.flatMap(({ name, failure }) => (failure ? [`${name} failed: ${failure.message}`] : []));
  const count = files.filter(({ state, written }) => (mode === 'diff' ? state === 'same' : written)).length;
  const failed = failures.length > 0 ? `; ${plural(failures.length, 'scenario')} failed` : '';
  const lines = [
    ...files.flatMap((file) => formatFile(file, mode, style)),
    ...failures,
    `${count} of ${plural(files.length, 'golden file')} ${mode === 'diff' ? 'match' : 'written'}${failed}`,
    ...(next ? [`Next, if the change is intended: ${next}`] : []),
  ];
  return `${lines.join('\n')}\n`;
}

function formatFile(
  { file, state, written, comparison, notes }: GoldenFile,
  mode: 'diff' | 'update',
  style: TextStyle,
): string[] {
  const changes = comparison ? formatGoldenChanges(comparison, style) : [];
  if (mode === 'update') return written ? [`${state === 'missing' ? 'Wrote' : 'Rewrote'} ${file}`, ...changes] : [];
  if (!comparison) return [`Golden file not found: ${file}`];
  const remarks = [...formatHidden(comparison), ...notes.map((note) => `  Note: ${note}`)];
  if (state === 'same') return remarks.length > 0 ? [`${file} matches, but:`, ...remarks] : [];
  const total = (comparison.firstDivergence?.changes.length ?? 0) + (comparison.firstDivergence?.omittedChanges ?? 0);
  return [
    `=== Golden File Mismatch: ${basename(file, '.json')} ===`,
    `CHANGED FIELDS (${total}):`,
    ...changes,
    ...remarks,
    '',
  ];
}
