import type { Command } from 'commander';
import type { StartOptions } from '../../builds/resolver.ts';
import { checkContent, formatContent } from '../../workshop/content/content.ts';
import { act } from '../action.ts';
import { exitIfNot } from '../exit.ts';
import { withCommon, withStart } from '../options.ts';

export function define(command: Command): void {
  command
    .argument('<dir>', 'the content folder')
    .option('--fact-ids-only', 'check only that each fact_id is in a catalog')
    .option('--boot <build>', 'then start this build, which loads the content, and see ten ticks');
  withCommon(withStart(command), 'content content', 'content content --boot current');
  act(
    command,
    async ({ project, show }, root: string, flags: StartOptions & { factIdsOnly?: boolean; boot?: string }) => {
      const result = await checkContent(project, root, flags.factIdsOnly ?? false);
      const boots = flags.boot !== undefined && result.errors === 0;
      const boot = boots
        ? await (await import('../../workshop/content/boot.ts')).bootBuild(project, flags.boot as string, flags)
        : null;
      const outcome =
        boot &&
        (boot.problem ? `${boot.build} does not boot. ${boot.problem}\n` : `${boot.build} boots, and runs ten ticks\n`);
      show({ ...result, boot }, () => formatContent(result) + (outcome ?? ''));
      return exitIfNot(result.errors === 0 && !boot?.problem);
    },
  );
}
