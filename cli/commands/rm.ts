import type { Command } from 'commander';
import { SrTapeError } from '../../base/error.ts';
import { act, type CommonFlags } from '../action.ts';
import { EXIT } from '../exit.ts';
import { withCommon } from '../options.ts';

export function addRm(program: Command): void {
  const command = program
    .command('rm')
    .description('remove stored tapes')
    .argument('<tape...>', 'an id, the start of one, a name or "latest"')
    .option('--force', 'remove a tape even while it is being recorded');
  withCommon(command, 'rm k3v9').action((references: string[], flags: CommonFlags & { force?: boolean }) =>
    act(flags, async ({ project: { store }, terminal }) => {
      // All are found first, so that a mistyped one removes nothing, and "latest latest" only one.
      const ids = new Set<string>();
      for (const reference of references) {
        const location = await store.locate(reference);
        if (location.kind === 'file')
          throw new SrTapeError('not-stored', `${reference} is a file, and rm removes only stored tapes.`);
        ids.add(location.id);
      }
      for (const id of ids) await store.remove(id, flags.force);
      terminal.show(flags.json, { removed: [...ids] }, () => `Removed ${[...ids].join(', ')}\n`);
      return EXIT.holds;
    }),
  );
}
