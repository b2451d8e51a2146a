import type { Command } from 'commander';
import { formatBytes, plural } from '../../base/units.ts';
import { act, type CommonFlags } from '../action.ts';
import { EXIT } from '../exit.ts';
import { TAPE_HELP, withCommon } from '../options.ts';

export function addExport(program: Command): void {
  const command = program
    .command('export')
    .description('write a tape as one file, to share or to commit')
    .argument('<tape>', TAPE_HELP)
    .requiredOption('--out <file>', 'the .srtape file to write');
  withCommon(command, 'export latest --out bug-12.srtape').action(
    (tape: string, flags: CommonFlags & { out: string }) =>
      act(flags, async ({ project, terminal }) => {
        const result = await (await import('../../store/care/share.ts')).exportTape(project, tape, flags.out);
        terminal.show(
          flags.json,
          result,
          () => `Wrote ${result.out}: ${plural(result.steps, 'step')} in ${formatBytes(result.bytes)}\n`,
        );
        return EXIT.holds;
      }),
  );
}
