import { type Command, InvalidArgumentError } from 'commander';
import type { Shard } from '../../corpus/suite/corpus.ts';
import { formatSuite, isUndecided, passes } from '../../corpus/suite/report.ts';
import { runSuite, type SuiteOptions } from '../../corpus/suite/suite.ts';
import { writePage } from '../../viewer/html.ts';
import { actUntilInterrupted } from '../action.ts';
import { EXIT, exitIfNot } from '../exit.ts';
import { BUILD_HELP, wholeNumber, withCommon, withPace, withRules } from '../options.ts';

export function define(command: Command): void {
  command
    .argument('<dir|file...>', 'folders to search, or .srtape files')
    .requiredOption('--against <build>', BUILD_HELP)
    .option('--jobs <n>', 'how many at a time (default: the number of cores)', wholeNumber(1))
    .option('--runs <n>', 'run each tape n times', wholeNumber(1))
    .option('--shard <i/n>', 'run the i-th of n parts of about equal length', parseShard)
    .option('--junit <file>', 'write JUnit XML')
    .option('--markdown <file>', 'write a summary for a pull request')
    .option('--html <dir>', 'write the offline viewer for each failure')
    .option('--update', "accept a change: replace each divergent tape's snapshots with the build's");
  withCommon(withRules(withPace(command)), 'suite tests/tapes --against current --junit junit.xml');
  actUntilInterrupted(command, async ({ project, show, style }, paths: string[], flags: SuiteOptions) => {
    const tapes = await runSuite(project, paths, flags, writePage);
    const ok = tapes.every(passes);
    show({ ok, tapes }, () => formatSuite(tapes, style));
    return !ok && tapes.every((tape) => passes(tape) || isUndecided(tape)) ? EXIT.cannotTell : exitIfNot(ok);
  });
}

function parseShard(text: string): Shard {
  const [index = 0, count = 0] = /^(\d+)\/(\d+)$/.exec(text)?.slice(1).map(Number) ?? [];
  if (index >= 1 && index <= count) return { index, count };
  throw new InvalidArgumentError('It must be like 2/3, counting from 1.');
}
