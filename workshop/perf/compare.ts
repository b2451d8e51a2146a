import { hostname } from 'node:os';
import { printable } from '../../base/wording.ts';
import type { Baseline } from './baseline.ts';
import type { Measurement } from './results.ts';

export interface PerfRow {
  name: string;
  baselineMs: number | null;
  currentMs: number | null;
  deltaPercent: number | null;
  status: 'PASS' | 'WARN' | 'FAIL' | 'NEW' | 'MISSING';
}

export interface PerfComparison {
  overall: 'PASS' | 'WARN' | 'FAIL';
  benchmarks: PerfRow[];
  /** Set if the baseline is from another machine. */
  warning: string | null;
}

const PERCENT = { warn: 15, fail: 30 };
const WIDTHS = [30, 12, 12, 10, 8];

export function comparePerf(
  results: Map<string, Measurement>,
  { benchmarks, _meta: { machine } }: Baseline,
): PerfComparison {
  const before = new Map(Object.entries(benchmarks));
  const rows = [...new Set([...results.keys(), ...before.keys()])].map((name): PerfRow => {
    const [baselineMs = null, currentMs = null] = [before.get(name)?.median_ms, results.get(name)?.median_ms];
    if (baselineMs === null || currentMs === null)
      return { name, baselineMs, currentMs, deltaPercent: null, status: currentMs === null ? 'MISSING' : 'NEW' };
    // Rounded, so that 115 against 100 is 15 and not 14.999.
    const delta = currentMs === baselineMs ? 0 : Number((((currentMs - baselineMs) / baselineMs) * 100).toFixed(6));
    const status = delta < PERCENT.warn ? 'PASS' : delta <= PERCENT.fail ? 'WARN' : 'FAIL';
    return { name, baselineMs, currentMs, deltaPercent: delta, status };
  });
  const has = (...statuses: PerfRow['status'][]): boolean => rows.some(({ status }) => statuses.includes(status));
  const elsewhere = `baseline was measured on ${machine}, current machine is ${hostname()}. Results may not be comparable.`;
  const warning = machine === undefined || machine === hostname() ? null : printable(elsewhere);
  return { overall: has('FAIL') ? 'FAIL' : has('WARN', 'MISSING') ? 'WARN' : 'PASS', benchmarks: rows, warning };
}

export function formatPerf({ overall, benchmarks, warning }: PerfComparison, { _meta }: Baseline): string {
  const line = (cells: string[]): string =>
    cells.map((cell, column) => cell[column === 0 ? 'padEnd' : 'padStart'](WIDTHS[column] ?? 0)).join(' ');
  const time = (ms: number | null): string => (ms === null ? 'N/A' : `${ms.toFixed(ms < 10 ? 3 : 1)}ms`);
  const rows = benchmarks.flatMap(({ name, baselineMs, currentMs, deltaPercent: delta, status }) => [
    line([
      printable(name),
      time(baselineMs),
      time(currentMs),
      delta === null ? '—' : `${delta < 0 ? '' : '+'}${delta.toFixed(1)}%`,
      status,
    ]),
    ...(status === 'FAIL' ? [`  Exceeds ${PERCENT.fail}% threshold. Likely regression.`] : []),
    ...(status === 'MISSING' ? ['  In the baseline, but not in these results.'] : []),
  ]);
  const isSlower = benchmarks.some(({ status }) => status === 'WARN');
  const verdicts = {
    PASS: 'PASS',
    WARN: `WARNING — ${isSlower ? `investigate regressions above ${PERCENT.warn}%` : 'a benchmark has vanished'}`,
    FAIL: `FAIL — regression(s) exceed ${PERCENT.fail}% threshold`,
  };
  return `${[
    '=== Performance Comparison ===',
    printable(
      `Baseline: ${_meta.commit ?? 'unknown'} (${_meta.updated_at?.slice(0, 10) ?? 'undated'}) on ${_meta.machine ?? 'unknown'}`,
    ),
    ...(warning ? [`WARNING: ${warning}`] : []),
    '',
    line(['Benchmark', 'Baseline', 'Current', 'Delta', 'Status']),
    '─'.repeat(76),
    ...rows,
    '',
    `Overall: ${verdicts[overall]}`,
  ].join('\n')}\n`;
}
