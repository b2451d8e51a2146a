import { once } from 'node:events';
import type { Command } from 'commander';
import { startViewer, type ViewOptions } from '../../viewer/view.ts';
import { actUntilInterrupted, type Context } from '../action.ts';
import { TAPE_HELP, withCommon, withComparison } from '../options.ts';

export function define(command: Command): void {
  command
    .argument('[tape]', TAPE_HELP)
    .argument('[other]', 'a tape to compare it with')
    .option('--listen <[host:]port>', 'where to serve the page (default: a free port on loopback)');
  actUntilInterrupted(withCommon(withComparison(command), 'view', 'view before after'), view);
}

async function view(
  { project, terminal, show }: Context,
  tape: string | undefined,
  other: string | undefined,
  flags: ViewOptions,
): Promise<void> {
  const references = [tape, other].filter((reference) => reference !== undefined);
  await using viewer = await startViewer(project, references, flags);
  const { port, url } = viewer;
  show({ port, url }, () => `LISTENING:${port}\n${url}\n`);
  terminal.warn('Open that in a browser. Ctrl-C stops.');
  if (!terminal.signal.aborted) await once(terminal.signal, 'abort');
}
