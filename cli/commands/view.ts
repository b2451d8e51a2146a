import { once } from 'node:events';
import type { Command } from 'commander';
import type { ViewOptions } from '../../viewer/view.ts';
import { act, type CommonFlags, type Context } from '../action.ts';
import { EXIT } from '../exit.ts';
import { TAPE_HELP, withCommon, withComparison } from '../options.ts';

export function addView(program: Command): void {
  const command = program
    .command('view')
    .description('show tapes in the browser, two side by side')
    .argument('[tape]', TAPE_HELP)
    .argument('[other]', 'a tape to compare it with')
    .option('--listen <[host:]port>', 'where to serve the page (default: a free port on loopback)');
  withCommon(withComparison(command), 'view', 'view before after').action(
    (tape: string | undefined, other: string | undefined, flags: ViewOptions & CommonFlags) => {
      const work = async ({ project, terminal }: Context): Promise<number> => {
        const references = [tape, other].filter((reference) => reference !== undefined);
        await using viewer = await (await import('../../viewer/view.ts')).startViewer(project, references, flags);
        const { port, url } = viewer;
        terminal.show(flags.json, { port, url }, () => `LISTENING:${port}\n${url}\n`);
        terminal.warn('Open that in a browser. Ctrl-C stops.');
        if (!terminal.signal.aborted) await once(terminal.signal, 'abort');
        return EXIT.holds;
      };
      return act(flags, work, { isInterruptible: true });
    },
  );
}
