import type { Command } from 'commander';
import type { DiffOptions } from '../../verdict/diff.ts';
import { act, type CommonFlags, type Context } from '../action.ts';
import { exitCodeOf } from '../exit.ts';
import { sameFlags, TAPE_HELP, withCommon, withRules } from '../options.ts';

export function addDiff(program: Command): void {
  const command = program
    .command('diff')
    .description('compare two tapes, tick by tick')
    .argument('<expected>', `${TAPE_HELP}, or a golden .json file`)
    .argument('<actual>', TAPE_HELP)
    .option('--first', 'stop at the first divergence')
    .option('--html <file>', 'also write the viewer, around the divergence, as one offline file');
  withCommon(withRules(command), 'diff before after --unordered visible_tiles').action(
    (expected: string, actual: string, flags: DiffOptions & CommonFlags & { all?: boolean }) => {
      const work = async ({ project, terminal, command: suggest }: Context): Promise<number> => {
        const [{ diffTapesOrGolden }, { formatVerdict }, { writePage }] = await Promise.all([
          import('../../corpus/golden/diff.ts'),
          import('../../verdict/report.ts'),
          import('../../viewer/html.ts'),
        ]);
        const result = await diffTapesOrGolden(project, [expected, actual], flags, writePage);
        const step = result.firstDivergence?.step;
        const next =
          step === undefined
            ? []
            : [
                /\.json$/i.test(result.expected)
                  ? suggest('show', result.actual, '--step', String(step))
                  : suggest('view', result.expected, result.actual, ...sameFlags(flags)),
              ];
        terminal.show(flags.json, result, () =>
          formatVerdict(result, project.profile, next, terminal.style(flags.all)),
        );
        return exitCodeOf(result.verdict);
      };
      return act(flags, work, { isInterruptible: true });
    },
  );
}
