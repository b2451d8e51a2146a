import { basename } from 'node:path';
import { plural } from '../../base/units.ts';
import { clip, fold, type TextStyle } from '../../base/wording.ts';
import type { Change } from '../../differ/change.ts';
import type { Comparison } from '../../differ/runs.ts';
import { formatJson } from '../../wire/json-write.ts';
import type { Value } from '../../wire/value.ts';
import { describeKept } from '../keep-old.ts';
import type { GoldenFile, GoldenResult } from './golden.ts';

const VALUE_WIDTH = 100;
const CHANGES_SHOWN = 20;

export const valueText = (value: Value | undefined, absent: string): string =>
  value === undefined ? absent : clip(formatJson(value), VALUE_WIDTH);

export function formatGoldenChanges({ firstDivergence }: Comparison, style: TextStyle): string[] {
  const lines = (firstDivergence?.changes ?? []).map(({ path, kind, expected, actual }) => {
    if (kind === 'added' || kind === 'removed')
      return `  ${kind.toUpperCase()}: ${path} ${valueText(kind === 'added' ? actual : expected, '')}`;
    return `  ${path}: ${valueText(expected, '')} -> ${valueText(actual, '')}${labelOf(kind, path)}`;
  });
  return fold(lines, CHANGES_SHOWN, style, firstDivergence?.omittedChanges);
}

function labelOf(kind: Change['kind'], path: string): string {
  if (kind === 'reordered') return '  <- ORDER';
  if (/\.[xyz]$/.test(path)) return '  <- POSITION';
  return path.endsWith('.visibility') ? '  <- VISIBILITY' : '';
}

export function formatRemarks({ hidden }: Comparison, notes: string[]): string[] {
  return [
    ...hidden.flatMap(({ rule, count }) => (count > 0 ? [`  Rule ${rule} hid ${plural(count, 'change')}.`] : [])),
    ...notes.map((note) => `  Note: ${note}`),
  ];
}

export function formatScenarios(
  { scenarios, orphans }: GoldenResult,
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
    ...orphans.map((file) => `No scenario makes ${file}. Rename or remove it.`),
    `${count} of ${plural(files.length, 'golden file')} ${mode === 'diff' ? 'match' : 'written'}${failed}`,
    ...(next ? [`Next, if the change is intended: ${next}`] : []),
  ];
  return `${lines.join('\n')}\n`;
}

function formatFile(
  { file, state, written, kept, comparison, notes }: GoldenFile,
  mode: 'diff' | 'update',
  style: TextStyle,
): string[] {
  const changes = comparison ? formatGoldenChanges(comparison, style) : [];
  const copy = kept ? [`  ${describeKept(kept)}`] : [];
  if (mode === 'update')
    return written ? [`${state === 'missing' ? 'Wrote' : 'Rewrote'} ${file}`, ...changes, ...copy] : [];
  if (!comparison) return [`Golden file not found: ${file}`];
  const remarks = formatRemarks(comparison, notes);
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
