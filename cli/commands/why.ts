import type { Command } from 'commander';
import { commandsAfterWhy, formatWhy } from '../../search/why/report.ts';
import type { WhyOptions } from '../../search/why/result.ts';
import { whyTape } from '../../search/why/why.ts';
import { writePage } from '../../viewer/files.ts';
import { actUntilInterrupted } from '../action.ts';
import { EXIT, exitIfSaved } from '../exit.ts';
import {
  BUILD_HELP,
  SOURCE_HELP,
  wholeNumber,
  withCommon,
  withNetwork,
  withPace,
  withRules,
  withSaves,
} from '../options.ts';

export function define(command: Command): void {
  command
    .argument('<tape>', SOURCE_HELP)
    .requiredOption('--against <build>', BUILD_HELP)
    .option('--good <build>', 'a sound build; a git revision also gives the commit and its hunks')
    .option('--runs <n>', 'vary each condition at least n times, for a rare fault', wholeNumber(1))
    .option('--jobs <n>', 'how many runs may go side by side (default: 2 to 4)', wholeNumber(1))
    .option('--world', 'exit with 2 if the world cannot be read (default: it is read where it can be)')
    .option('--no-world', 'look at snapshots alone')
    .option('--html <file>', 'also write the cause and its run as one offline page')
    .option('--out <file>', 'for a crash: write the fewest inputs to this .jsonl file');
  withCommon(withRules(withSaves(withNetwork(withPace(command)))), 'why latest --against target/debug/server');
  actUntilInterrupted(command, async ({ project, show, style }, tape: string, flags: WhyOptions) => {
    const result = await whyTape(project, tape, flags, writePage);
    show(result, () => formatWhy(result, project.profile, commandsAfterWhy(result, tape, flags, project), style));
    if (result.isInterrupted) return EXIT.interrupted;
    if (result.cause === 'none') return exitIfSaved(result.unsaved);
    return result.cause === 'unknown' ? EXIT.cannotTell : EXIT.differs;
  });
}
