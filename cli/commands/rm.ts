import type { Command } from 'commander';
import { SrTapeError } from '../../base/error.ts';
import { act } from '../action.ts';
import { withCommon } from '../options.ts';

export function define(command: Command): void {
  command
    .argument('<tape...>', 'an id, the start of one, a name or "latest"')
    .option('--force', 'remove a tape even while it is being recorded');
  withCommon(command, 'rm k3v9');
  act(command, async ({ project: { store }, show }, references: string[], flags: { force?: boolean }) => {
    // All are found first, so that a mistyped one removes nothing, and "latest latest" only one.
    const ids = new Set<string>();
    const entries = await store.entries();
    for (const reference of references) {
      const location = await store.locate(reference, entries);
      if (location.kind === 'file')
        throw new SrTapeError('not-stored', `${reference} is a file, and rm removes only stored tapes.`);
      ids.add(location.id);
    }
    await store.remove([...ids], flags.force);
    show({ removed: [...ids] }, () => `Removed ${[...ids].join(', ')}\n`);
  });
}
