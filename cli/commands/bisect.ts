import type { Command } from 'commander';
import { type BisectOptions, bisectTape } from '../../search/bisect/bisect.ts';
import { formatBisect } from '../../search/bisect/report.ts';
import { actUntilInterrupted } from '../action.ts';
import { EXIT } from '../exit.ts';
import { TAPE_HELP, WORLD_HELP, wholeNumber, withCommon, withPace, withRules } from '../options.ts';

export function define(command: Command): void {
  command
    .argument('<tape>', TAPE_HELP)
    .requiredOption('--good <rev>', 'a revision on which it replays')
    .requiredOption('--bad <rev>', 'a revision on which it does not')
    .option('--build <command>', 'builds a checkout (default: the config\'s "build:", or cargo build)')
    .option('--world', WORLD_HELP)
    .option('--against <path>', 'the server in a built checkout (default: the config\'s "server:", or cargo\'s)')
    .option(
      '--runs <n>',
      'the fewest runs that a commit must pass (default: as the rate of the fault needs)',
      wholeNumber(1),
    );
  withCommon(withRules(withPace(command)), 'bisect latest --good v0.7 --bad HEAD');
  actUntilInterrupted(command, async ({ project, show, style }, tape: string, flags: BisectOptions) => {
    const result = await bisectTape(project, tape, flags);
    show(result, () => formatBisect(result, result.commit ? [`git show ${result.commit.slice(0, 10)}`] : [], style));
    return result.commit ? EXIT.holds : EXIT.cannotTell;
  });
}
