import { hostname } from 'node:os';
import { expect } from 'vitest';
import { it } from '../support/fixtures.ts';

const result = (name, median) =>
  `PERF_RUN: ${name} run=0 ms=1\ntest x ... PERF_RESULT: ${name} median=${median} min=1 max=300 runs=5\n`;

function writeBaseline(box, medians, machine = hostname()) {
  const benchmarks = Object.fromEntries(
    Object.entries(medians).map(([name, median_ms]) => [name, { median_ms, description: `about ${name}` }]),
  );
  const _meta = { format_version: 1, updated_at: '2026-02-15T14:30:00Z', commit: 'abc123f', machine };
  box.write('tests/perf/baseline.json', JSON.stringify({ _meta, benchmarks }));
}

it('prints the table for a pass and for a regression', async ({ box }) => {
  writeBaseline(box, { gauntlet_100_ticks: 142.3, shadowcast: 12.4 });
  box.write('perf.txt', result('gauntlet_100_ticks', 148.7) + result('shadowcast', 12.1));
  expect(await box.run('perf', 'compare', 'perf.txt')).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(
      /Baseline: abc123f \(2026-02-15\)[\s\S]*142.3ms +148.7ms +\+4.5% +PASS\n.*-2.4% +PASS\n\nOverall: PASS\n$/,
    ),
  });
  box.write(
    'perf.txt',
    Buffer.from(`\ufeff${result('gauntlet_100_ticks', 203.1)}`.replaceAll('\n', '\r\n'), 'utf16le'),
  );
  expect(await box.run('perf', 'compare', 'perf.txt')).toMatchObject({
    code: 2,
    stdout: expect.stringMatching(/\+42.7% +FAIL\n {2}Exceeds 30%[\s\S]*Overall: FAIL/),
  });
});

it('draws the lines at 15 and 30 %, and reports what is new, gone or from elsewhere', async ({ box }) => {
  writeBaseline(box, { a: 100, b: 100, c: 100, gone: 5 }, 'workstation-01');
  box.write('perf.txt', result('a', 114.9) + result('b', 115) + result('c', 130) + result('fresh', 1));
  const { exit, benchmarks, warning } = await box.json('perf', 'compare', 'perf.txt');
  expect([exit, benchmarks.map(({ status }) => status)]).toEqual([1, ['PASS', 'WARN', 'WARN', 'NEW', 'MISSING']]);
  expect(warning).toContain('measured on workstation-01');
  expect(await box.json('perf', 'update', 'perf.txt')).toMatchObject({ dropped: ['gone'] });
  expect(JSON.parse(box.read('tests/perf/baseline.json')).benchmarks.b).toEqual({
    median_ms: 115,
    min_ms: 1,
    max_ms: 300,
    runs: 5,
    description: 'about b',
  });
  expect(await box.json('perf', 'compare', 'perf.txt')).toMatchObject({ exit: 0, warning: null });
});

it('passes without a baseline, but never without results', async ({ box }) => {
  box.write('perf.txt', result('a', 1));
  expect(await box.run('perf', 'compare', 'perf.txt')).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('No baseline'),
  });
  for (const [text, message] of [
    ['error: could not compile\n', 'no PERF_RESULT'],
    [result('a', '1,5'), 'perf.txt:2: '],
  ]) {
    box.write('perf.txt', text);
    expect(await box.run('perf', 'compare', 'perf.txt')).toMatchObject({
      code: 2,
      stderr: expect.stringContaining(message),
    });
  }
});

it('makes a benchmark of any inputs', async ({ box }) => {
  box.write('my walk.jsonl', '\n'.repeat(30));
  const { stdout } = await box.run('perf', 'run', 'my walk.jsonl', '--against', 'gauntlet');
  expect(stdout).toMatch(
    /^PERF_RESULT: my_walk median=[\d.]+ .* runs=5\n.*31 steps.*\n( {2}tick \d+ \(step \d+\) +[\d.]+ ms\n){5}$/,
  );
  box.write('perf.txt', stdout);
  await box.run('perf', 'update', 'perf.txt');
  expect(JSON.parse(box.read('tests/perf/baseline.json')).benchmarks.my_walk.median_ms).toBeGreaterThan(0);
});

it('holds each step to a budget, and times a second build beside the first', async ({ box }) => {
  box.write('idle.jsonl', '\n\n\n');
  const time = (...flags) => box.json('perf', 'run', 'idle.jsonl', '--against', 'gauntlet', '--runs', '1', ...flags);
  expect(
    await Promise.all([time('--budget', '0.0001'), time('--budget', '10m', '--beside', 'gauntlet:float-drift')]),
  ).toMatchObject([
    { exit: 1, overBudget: 3, beside: null },
    { exit: 0, overBudget: 0, beside: { build: 'gauntlet:float-drift', steps: 4, changePercent: expect.any(Number) } },
  ]);
});

it('does not update a baseline that was replaced while it ran', async ({ box }) => {
  writeBaseline(box, { a: 100 });
  box.write('perf.txt', result('a', 90));
  box.write('bin/rustc', '#!/bin/sh\necho newer > tests/perf/baseline.json\n', 0o755);
  box.env.PATH = `${box.path('bin')}:${box.env.PATH}`;
  expect(await box.json('perf', 'update', 'perf.txt')).toMatchObject({ exit: 2, error: { code: 'file-changed' } });
  expect(box.read('tests/perf/baseline.json')).toBe('newer\n');
});
