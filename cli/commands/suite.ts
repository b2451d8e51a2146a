import { type Command, InvalidArgumentError } from 'commander';
import type { Shard } from '../../corpus/suite/corpus.ts';
import { isUndecided, passes } from '../../corpus/suite/entry.ts';
import type { SuiteOptions } from '../../corpus/suite/options.ts';
import { formatReview, formatSuite } from '../../corpus/suite/report.ts';
import { failsBeyondTapes, runSuite } from '../../corpus/suite/suite.ts';
import { writePage, writeSummaryPage } from '../../viewer/files.ts';
import { suitePage } from '../../viewer/suite.ts';
import { actUntilInterrupted, type CommonFlags } from '../action.ts';
import { EXIT, exitIfSaved } from '../exit.ts';
import { keepHeapSmall } from '../memory.ts';
import {
  BUILD_HELP,
  duration,
  INVARIANTS_HELP,
  repeated,
  WORLD_HELP,
  wholeNumber,
  withCommon,
  withNetwork,
  withPace,
  withRules,
} from '../options.ts';

export function define(command: Command): void {
  command
    .argument('<dir|file...>', 'folders to search, or .srtape and .jsonl files')
    .requiredOption('--against <build>', BUILD_HELP)
    .option('--good <build>', "compare with this build's runs, in place of the recordings")
    .option('--jobs <n>', 'how many at a time (default: the number of cores)', wholeNumber(1))
    .option('--runs <n>', 'run each tape n times, each with other entropy', wholeNumber(1))
    .option('--world', WORLD_HELP)
    .option('--no-world', 'with --pull-request: compare snapshots alone')
    .option('--coverage <file>', 'write lcov; with a revision as --good, also name the changes that no tape ran')
    .option('--fail-untested', 'exit with 1 if there are such changes')
    .option(
      '--pull-request [branch]',
      'compare with the merge base, with the world, coverage and a short hunt, and sum it up',
    )
    .option('--hunt <time>', 'with --pull-request: how long to hunt (default: 30s)', duration)
    .option('--no-hunt', 'with --pull-request: do not hunt')
    .option('--out <dir>', "with --pull-request: the folder for the hunt's findings (default: findings)")
    .option('--keep <dir>', 'with --pull-request: write the scripts with which the hunt ran untested lines')
    .option('--invariants', INVARIANTS_HELP)
    .option('--shard <i/n>', 'run the i-th of n parts of about equal length', parseShard)
    .option('--junit <file>', 'write JUnit XML')
    .option('--markdown <file>', 'write a summary for a pull request')
    .option('--html <dir>', 'write a page for the suite, and the offline viewer for each failure')
    .option('--update', "accept a change: replace each divergent tape's snapshots with the build's")
    .option(
      '--accept <path>',
      'with --update: only tapes whose every change is under these paths (repeatable)',
      repeated,
    )
    .option('--accept-dead-inputs', 'with --update: also tapes in which some inputs have lost their effect');
  withCommon(
    withRules(withNetwork(withPace(command))),
    'suite tests/tapes --against current --junit junit.xml',
    'suite tests/tapes --against current --pull-request --markdown summary.md',
  );
  actUntilInterrupted(
    command,
    async ({ project, terminal, show, style }, paths: string[], flags: SuiteOptions & CommonFlags) => {
      keepHeapSmall();
      const result = await runSuite(project, paths, flags, {
        writePage,
        writeSuitePage: (path, suite) =>
          writeSummaryPage(path, { suite: suitePage(suite, flags.against, project.profile) }, project.reporter.warn),
        onReview: (changes) => flags.json || terminal.say(formatReview(changes, flags.accept !== undefined)),
      });
      const { ok, tapes } = result;
      show(result, () => formatSuite(result, style));
      if (ok) return exitIfSaved(result.unsaved);
      const isOpen = tapes.every((tape) => passes(tape) || isUndecided(tape)) && !failsBeyondTapes(result, flags);
      return isOpen ? EXIT.cannotTell : EXIT.differs;
    },
  );
}

function parseShard(text: string): Shard {
  const [index = 0, count = 0] = /^(\d+)\/(\d+)$/.exec(text)?.slice(1).map(Number) ?? [];
  if (index >= 1 && index <= count) return { index, count };
  throw new InvalidArgumentError('It must be like 2/3, counting from 1.');
}
