import type { Command } from 'commander';
import type { BisectOptions } from '../../search/bisect/bisect.ts';
import { act, type CommonFlags, type Context } from '../action.ts';
import { EXIT } from '../exit.ts';
import { TAPE_HELP, wholeNumber, withCommon, withPace, withRules } from '../options.ts';

export function addBisect(program: Command): void {
  const command = program
    .command('bisect')
    .description('find the first commit on which a tape stops replaying')
    .argument('<tape>', TAPE_HELP)
    .requiredOption('--good <rev>', 'a revision on which it replays')
    .requiredOption('--bad <rev>', 'a revision on which it does not')
    .option('--build <command>', 'builds a checkout (default: the config\'s "build:", or cargo build)')
    .option('--against <path>', 'the server in a built checkout (default: the config\'s "server:", or cargo\'s)')
    .option('--runs <n>', 'how many runs a commit must pass (default: 1, or 12 for a flaky break)', wholeNumber(1));
  withCommon(withRules(withPace(command)), 'bisect latest --good v0.7 --bad HEAD').action(
    (tape: string, flags: BisectOptions & CommonFlags & { all?: boolean }) => {
      const work = async ({ project, terminal }: Context): Promise<number> => {
        const [{ bisectTape }, { formatBisect }] = await Promise.all([
          import('../../search/bisect/bisect.ts'),
          import('../../search/bisect/report.ts'),
        ]);
        const result = await bisectTape(project, tape, flags);
        const next = result.commit ? [`git show ${result.commit.slice(0, 10)}`] : [];
        terminal.show(flags.json, result, () => formatBisect(result, next, terminal.style(flags.all)));
        return result.commit ? EXIT.holds : EXIT.cannotTell;
      };
      return act(flags, work, { isInterruptible: true });
    },
  );
}
