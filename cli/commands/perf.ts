import type { Command } from 'commander';
import { plural } from '../../base/units.ts';
import { describeMoment } from '../../base/wording.ts';
import type { PerfRunOptions } from '../../workshop/perf/perf.ts';
import { act, type CommonFlags, type Context } from '../action.ts';
import { EXIT } from '../exit.ts';
import { BUILD_HELP, TAPE_HELP, wholeNumber, withCommon, withStart } from '../options.ts';

/** These differ from every other command's. */
const PERF_EXIT = { PASS: 0, WARN: 1, FAIL: 2 };

export function addPerf(program: Command): void {
  const perf = program
    .command('perf')
    .description('time a tape, and compare benchmarks with a baseline')
    .addHelpText('after', '\nExample:\n  sr-tape perf run walk.srtape --against release | sr-tape perf compare -');
  const withFiles = (name: string, description: string): Command =>
    perf
      .command(name)
      .description(description)
      .argument('<results>', 'output with PERF_RESULT: lines, or - for stdin')
      .argument('[baseline]', 'the baseline', 'tests/perf/baseline.json');
  withCommon(
    withFiles('compare', 'exit with 0 under 15 % slower, 1 up to 30 %, and 2 above'),
    'perf compare perf.txt',
  ).action((results: string, baseline: string, flags: CommonFlags) =>
    act(flags, (context) => compare(context, results, baseline, flags)),
  );
  withCommon(withFiles('update', 'make these results the baseline'), 'perf update perf.txt').action(
    (results: string, baseline: string, flags: CommonFlags) =>
      act(flags, (context) => update(context, results, baseline, flags)),
  );
  const run = perf
    .command('run')
    .description("time the server's steps on a tape, and print a PERF_RESULT: line")
    .argument('<tape>', `${TAPE_HELP}, or a .jsonl file of inputs`)
    .requiredOption('--against <build>', BUILD_HELP)
    .option('--runs <n>', 'how many runs to take the median of', wholeNumber(1), 5)
    .option('--name <name>', "the benchmark's name (default: the tape's, as given)");
  withCommon(withStart(run), 'perf run walk.srtape --against target/release/server').action(
    (tape: string, flags: PerfRunOptions & CommonFlags) =>
      act(flags, (context) => time(context, tape, flags), { isInterruptible: true }),
  );
}

async function compare(
  { project, terminal, command }: Context,
  resultsPath: string,
  path: string,
  flags: CommonFlags,
): Promise<number> {
  const { comparePerf, formatPerf, readBaseline, readResults } = await import('../../workshop/perf/perf.ts');
  const [results, baseline] = [await readResults(project, resultsPath), await readBaseline(path, terminal.warn)];
  const comparison = comparePerf(results, baseline ?? { _meta: { format_version: 1 }, benchmarks: {} });
  const absent = `No baseline at ${path}. To make one: ${command('perf', 'update', resultsPath, path)}\n`;
  terminal.show(flags.json, comparison, () => (baseline ? formatPerf(comparison, baseline) : absent));
  return PERF_EXIT[comparison.overall];
}

async function update(
  { project, terminal }: Context,
  resultsPath: string,
  path: string,
  flags: CommonFlags,
): Promise<number> {
  const { readBaseline, readResults, writeBaseline } = await import('../../workshop/perf/perf.ts');
  const results = await readResults(project, resultsPath);
  const dropped = await writeBaseline(path, results, await readBaseline(path, terminal.warn));
  const text = `Wrote ${plural(results.size, 'benchmark')} to ${path}${dropped.length > 0 ? `, and dropped ${dropped.join(', ')}` : ''}\n`;
  terminal.show(flags.json, { baseline: path, benchmarks: [...results.keys()], dropped }, () => text);
  return EXIT.holds;
}

async function time(
  { project, terminal }: Context,
  tape: string,
  flags: PerfRunOptions & CommonFlags,
): Promise<number> {
  const { formatResult, timeTape } = await import('../../workshop/perf/perf.ts');
  const timing = await timeTape(project, tape, flags);
  const slowest = timing.slowest.map(({ step, tick, ms }) => `  ${describeMoment(step, tick)}  ${ms.toFixed(3)} ms`);
  const lines = [
    formatResult(timing.name, timing),
    `That is ms a step, over ${plural(timing.steps, 'step')}. The slowest:`,
    ...slowest,
  ];
  terminal.show(flags.json, timing, () => `${lines.join('\n')}\n`);
  return EXIT.holds;
}
