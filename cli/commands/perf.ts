import type { Command } from 'commander';
import { maskedLine } from '../../base/secrets.ts';
import { plural } from '../../base/units.ts';
import { describeMoment } from '../../base/wording.ts';
import { readBaseline, writeBaseline } from '../../workshop/perf/baseline.ts';
import { comparePerf, formatPerf } from '../../workshop/perf/compare.ts';
import { type PerfRun, type PerfRunOptions, readResults, timeTape } from '../../workshop/perf/perf.ts';
import { formatResult } from '../../workshop/perf/results.ts';
import { act, actUntilInterrupted, type Context } from '../action.ts';
import { exitIfNot } from '../exit.ts';
import { BUILD_HELP, duration, SOURCE_HELP, wholeNumber, withCommon, withStart } from '../options.ts';

/** These differ from every other command's. */
const PERF_EXIT = { PASS: 0, WARN: 1, FAIL: 2 };

export function define(command: Command): void {
  command.addHelpText('after', '\nExample:\n  sr-tape perf run walk.srtape --against release | sr-tape perf compare -');
  const withFiles = (name: string, description: string): Command =>
    command
      .command(name)
      .description(description)
      .argument('<results>', 'output with PERF_RESULT: lines, or - for stdin')
      .argument('[baseline]', 'the baseline', 'tests/perf/baseline.json');
  const comparing = withFiles('compare', 'exit with 0 under 15 % slower, 1 up to 30 %, and 2 above');
  act(withCommon(comparing, 'perf compare perf.txt'), compare);
  act(withCommon(withFiles('update', 'make these results the baseline'), 'perf update perf.txt'), update);
  const run = command
    .command('run')
    .description("time the server's steps on a tape, and print a PERF_RESULT: line")
    .argument('<tape>', SOURCE_HELP)
    .requiredOption('--against <build>', BUILD_HELP)
    .option('--runs <n>', 'how many runs to take the median of', wholeNumber(1), 5)
    .option('--budget <time>', 'exit with 1 if a step takes longer than this, such as 10ms', parseBudget)
    .option('--beside <build>', 'time this build too, turn by turn, and compare the two')
    .option('--name <name>', "the benchmark's name (default: the tape's, as given)");
  actUntilInterrupted(withCommon(withStart(run), 'perf run walk.srtape --against target/release/server'), time);
}

async function compare({ project, show }: Context, resultsPath: string, path: string): Promise<number> {
  const [results, baseline] = [await readResults(resultsPath), await readBaseline(path)];
  const comparison = comparePerf(results, baseline ?? { _meta: { format_version: 1 }, benchmarks: {} });
  const absent = `No baseline at ${path}. To make one: ${project.command('perf', 'update', resultsPath, path)}\n`;
  show(comparison, () => (baseline ? formatPerf(comparison, baseline) : absent));
  return PERF_EXIT[comparison.overall];
}

async function update({ show }: Context, resultsPath: string, path: string): Promise<void> {
  const results = await readResults(resultsPath);
  const dropped = await writeBaseline(path, results);
  const text = `Wrote ${plural(results.size, 'benchmark')} to ${path}${dropped.length > 0 ? `, and dropped ${dropped.join(', ')}` : ''}\n`;
  show({ baseline: path, benchmarks: [...results.keys()], dropped }, () => text);
}

async function time({ project, show }: Context, tape: string, flags: PerfRunOptions): Promise<number> {
  const timing = await timeTape(project, tape, flags);
  const { overBudget, beside } = timing;
  const slowest = timing.slowest.map(({ step, tick, ms }) => `  ${describeMoment(step, tick)}  ${ms.toFixed(3)} ms`);
  const lines = [
    formatResult(timing.name, timing),
    `That is ms a step, over ${plural(timing.steps, 'step')}. The slowest:`,
    ...slowest,
    ...(overBudget === null ? [] : [`${plural(overBudget, 'step')} over the budget of ${flags.budget} ms`]),
    ...(beside ? [describeBeside(beside, timing.median_ms, maskedLine(flags.against))] : []),
  ];
  show(timing, () => `${lines.join('\n')}\n`);
  return exitIfNot(!overBudget);
}

function describeBeside(
  { build, median_ms, min_ms, max_ms, changePercent }: NonNullable<PerfRun['beside']>,
  ms: number,
  against: string,
): string {
  const change = `${Math.abs(changePercent).toFixed(1)} % ${changePercent < 0 ? 'faster' : 'slower'}`;
  return `${build} takes ${median_ms.toFixed(3)} ms a step (${min_ms.toFixed(3)} to ${max_ms.toFixed(3)}). At ${ms.toFixed(3)} ms, ${against} is ${change}.`;
}

/** Elsewhere a bare number is seconds, which nobody means for one step. */
function parseBudget(text: string): number {
  return duration(/\d\s*$/.test(text) ? `${text.trim()}ms` : text);
}
