import { stripVTControlCharacters } from 'node:util';
import { SrTapeError } from '../../base/error.ts';

export interface Measurement {
  median_ms: number;
  min_ms: number;
  max_ms: number;
  runs: number;
}

const TAG = 'PERF_RESULT:';

/** The `PERF_RESULT:` lines among any other output, by benchmark. */
export function parseResults(text: string, name: string): Map<string, Measurement> {
  const results = new Map<string, Measurement>();
  for (const [index, line] of text.split('\n').entries()) {
    if (!line.includes(TAG)) continue;
    const refuse = (cause: string): SrTapeError => new SrTapeError('bad-results', `${name}:${index + 1}: ${cause}.`);
    const [benchmark = '', ...pairs] = stripVTControlCharacters(line.slice(line.indexOf(TAG) + TAG.length))
      .trim()
      .split(/\s+/);
    const numberOf = (key: string): number => {
      const digits = pairs.find((pair) => pair.startsWith(`${key}=`))?.slice(key.length + 1) ?? '';
      if (/^\d+(\.\d+)?(e[+-]?\d+)?$/i.test(digits)) return Number(digits);
      throw refuse(
        `expected "${TAG} <name> median=1.5 min=1.4 max=1.9 runs=5", and ${key} is ${digits ? `"${digits}"` : 'missing'}`,
      );
    };
    if (results.has(benchmark)) throw refuse(`${benchmark} has a second result`);
    results.set(benchmark, {
      median_ms: numberOf('median'),
      min_ms: numberOf('min'),
      max_ms: numberOf('max'),
      runs: numberOf('runs'),
    });
  }
  if (results.size > 0) return results;
  throw new SrTapeError(
    'bad-results',
    `${name} has no ${TAG} line. Did the benchmarks run, and was their stderr kept?`,
  );
}

export function formatResult(benchmark: string, { median_ms, min_ms, max_ms, runs }: Measurement): string {
  return `${TAG} ${benchmark} median=${median_ms.toFixed(4)} min=${min_ms.toFixed(4)} max=${max_ms.toFixed(4)} runs=${runs}`;
}
