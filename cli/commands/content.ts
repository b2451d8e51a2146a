import type { Command } from 'commander';
import { checkContent, formatContent } from '../../workshop/content/content.ts';
import { act } from '../action.ts';
import { exitIfNot } from '../exit.ts';
import { withCommon } from '../options.ts';

export function define(command: Command): void {
  command
    .argument('<dir>', 'the content folder')
    .option('--fact-ids-only', 'check only that each fact_id is in a catalog');
  withCommon(command, 'content content');
  act(command, async ({ project, show }, root: string, flags: { factIdsOnly?: boolean }) => {
    const result = await checkContent(project, root, flags.factIdsOnly ?? false);
    show(result, () => formatContent(result));
    return exitIfNot(result.errors === 0);
  });
}
