import type { Command } from 'commander';
import { formatBytes, plural } from '../../base/units.ts';
import { exportTape } from '../../store/care/share.ts';
import { act } from '../action.ts';
import { TAPE_HELP, withCommon } from '../options.ts';

export function define(command: Command): void {
  command.argument('<tape>', TAPE_HELP).requiredOption('--out <file>', 'the .srtape file to write');
  withCommon(command, 'export latest --out bug-12.srtape');
  act(
    command,
    async ({ project, show }, tape: string, { out }: { out: string }) => {
      const result = await exportTape(project, tape, out);
      show(result, () => `Wrote ${out}: ${plural(result.steps, 'step')} in ${formatBytes(result.bytes)}\n`);
    },
    { writesTape: true },
  );
}
