import type { Command } from 'commander';
import { plural } from '../../base/units.ts';
import { printable } from '../../base/wording.ts';
import { pinRun } from '../../store/care/pin.ts';
import { importTape } from '../../store/care/share.ts';
import { actUntilInterrupted } from '../action.ts';
import { withCommon } from '../options.ts';

export function define(command: Command): void {
  command
    .argument('<file|url>', 'a path, or an http or https URL; SR_TAPE_TOKEN is sent to its host as a bearer token')
    .option('--name <name>', 'a name in place of its own');
  withCommon(command, 'import bug-12.srtape');
  actUntilInterrupted(command, async ({ project, show }, from: string, flags: { name?: string }) => {
    const result = await importTape(project, from, flags.name);
    await pinRun(project.store, result.id);
    const tape = `${result.id}${result.name === null ? '' : ` (${printable(result.name)})`}`;
    show(result, () => `${result.added ? 'Imported' : 'Already stored:'} ${tape}, ${plural(result.steps, 'step')}\n`);
  });
}
