import type { Command } from 'commander';
import type { DiffOptions } from '../../api/diff.ts';
import { act, type CommonFlags, type Context } from '../action.ts';
import { exitCodeOf } from '../exit.ts';
import { TAPE_HELP, withCommon, withRules } from '../options.ts';

export function addDiff(program: Command): void {
  const command = program
    .command('diff')
    .description('compare two tapes, tick by tick')
    .argument('<expected>', `${TAPE_HELP}, or a golden .json file`)
    .argument('<actual>', TAPE_HELP)
    .option('--first', 'stop at the first divergence');
  withCommon(withRules(command), 'diff before after --unordered visible_tiles').action(
    (expected: string, actual: string, flags: DiffOptions & CommonFlags & { all?: boolean }) => {
      const work = async ({ project, terminal, command: suggest }: Context): Promise<number> => {
        const [{ diffTapes }, { formatVerdict }] = await Promise.all([
          import('../../api/diff.ts'),
          import('../../report/verdict.ts'),
        ]);
        const result = await diffTapes(project, expected, actual, flags);
        const step = result.firstDivergence?.step;
        const next = step === undefined ? [] : [suggest('show', result.actual, '--step', String(step))];
        terminal.show(flags.json, result, () => formatVerdict(result, next, terminal.style(flags.all)));
        return exitCodeOf(result.verdict);
      };
      return act(flags, work, { isInterruptible: true });
    },
  );
}
