import type { Command } from 'commander';
import { plural } from '../../base/units.ts';
import { printable } from '../../base/wording.ts';
import { act, type CommonFlags, type Context } from '../action.ts';
import { EXIT } from '../exit.ts';
import { withCommon } from '../options.ts';

export function addImport(program: Command): void {
  const command = program
    .command('import')
    .description('check a .srtape and copy it into the store')
    .argument('<file|url>', 'a path, or an http or https URL; SR_TAPE_TOKEN is sent to its host as a bearer token')
    .option('--name <name>', 'a name in place of its own');
  withCommon(command, 'import bug-12.srtape').action((from: string, flags: CommonFlags & { name?: string }) => {
    const work = async ({ project, terminal }: Context): Promise<number> => {
      const result = await (await import('../../store/care/share.ts')).importTape(project, from, flags.name);
      const tape = `${result.id}${result.name === null ? '' : ` (${printable(result.name)})`}`;
      terminal.show(
        flags.json,
        result,
        () => `${result.added ? 'Imported' : 'Already stored:'} ${tape}, ${plural(result.steps, 'step')}\n`,
      );
      return EXIT.holds;
    };
    return act(flags, work, { isInterruptible: true });
  });
}
