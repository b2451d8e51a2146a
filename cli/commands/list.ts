import type { Command } from 'commander';
import { act, type CommonFlags } from '../action.ts';
import { EXIT } from '../exit.ts';
import { withCommon } from '../options.ts';

export function addList(program: Command): void {
  withCommon(program.command('list').description('list the stored tapes, oldest first'), 'list').action(
    (flags: CommonFlags) =>
      act(flags, async ({ project, terminal }) => {
        const [{ listTapes }, { formatListing }] = await Promise.all([
          import('../../store/care/listing.ts'),
          import('../../store/care/report.ts'),
        ]);
        const tapes = await listTapes(project);
        terminal.show(flags.json, tapes, () => formatListing(tapes, project.store.path));
        return EXIT.holds;
      }),
  );
}
