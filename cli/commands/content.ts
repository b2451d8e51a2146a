import type { Command } from 'commander';
import type { StartOptions } from '../../builds/resolver.ts';
import { checkContent, formatContent } from '../../workshop/content/content.ts';
import { act } from '../action.ts';
import { exitIfNot } from '../exit.ts';
import { withCommon, withStart } from '../options.ts';

type Flags = StartOptions & { factIdsOnly?: boolean; boot?: string };

export function define(command: Command): void {
  command
    .argument('<dir>', 'the content folder')
    .option('--fact-ids-only', 'check only that each fact_id is in a catalog')
    .option('--boot <build>', 'then start this build, which loads the content, and see ten ticks');
  withCommon(withStart(command), 'content content', 'content content --boot current');
  act(command, async ({ project, show }, root: string, flags: Flags) => {
    const result = await checkContent(project, root, flags.factIdsOnly ?? false);
    if (flags.boot === undefined || result.errors > 0) {
      show({ ...result, boot: null }, () => formatContent(result));
      return exitIfNot(result.errors === 0);
    }
    const { bootBuild } = await import('../../workshop/content/boot.ts');
    const boot = await bootBuild(project, flags.boot, flags);
    const outcome = boot.problem ? `does not boot. ${boot.problem}` : 'boots, and runs ten ticks';
    show({ ...result, boot }, () => `${formatContent(result)}${boot.build} ${outcome}\n`);
    return exitIfNot(!boot.problem);
  });
}
