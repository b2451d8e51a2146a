import type { Command } from 'commander';
import { diffTapesOrGolden } from '../../corpus/golden/diff.ts';
import type { DiffOptions } from '../../verdict/diff.ts';
import { commandsAfterDiff } from '../../verdict/report/next.ts';
import { formatVerdict } from '../../verdict/report/text.ts';
import { writePage } from '../../viewer/files.ts';
import { actUntilInterrupted } from '../action.ts';
import { exitCodeOf } from '../exit.ts';
import { TAPE_HELP, withCommon, withRules } from '../options.ts';

export function define(command: Command): void {
  command
    .argument('<expected>', `${TAPE_HELP}, or a golden .json file`)
    .argument('<actual>', TAPE_HELP)
    .option('--first', 'stop at the first divergence')
    .option('--html <file>', 'also write the viewer, around the divergence, as one offline file');
  withCommon(withRules(command), 'diff before after --unordered visible_tiles');
  actUntilInterrupted(command, async ({ project, show, style }, first: string, second: string, flags: DiffOptions) => {
    const result = await diffTapesOrGolden(project, [first, second], flags, writePage);
    show(result, () => formatVerdict(result, project.profile, commandsAfterDiff(result, flags, project), style));
    return exitCodeOf(result);
  });
}
