import type { Command } from 'commander';
import { plural } from '../../base/units.ts';
import { jsonlOf, writeInputs } from '../../corpus/inputs.ts';
import { act, type CommonFlags } from '../action.ts';
import { TAPE_HELP, withCommon } from '../options.ts';

export function define(command: Command): void {
  command.argument('<tape>', TAPE_HELP).option('--out <file>', 'write them to a file');
  withCommon(command, 'inputs latest --out walk.jsonl');
  act(command, async ({ project, terminal, show }, reference: string, flags: CommonFlags & { out?: string }) => {
    if (flags.out !== undefined) {
      const result = await writeInputs(project, reference, flags.out);
      return show(result, () => `Wrote ${plural(result.lines, 'line')} to ${result.out}\n`);
    }
    let count = 0;
    for await (const line of jsonlOf(project, reference)) {
      terminal.print(flags.json ? `${count++ === 0 ? '[' : ','}${line.trimEnd()}` : line);
      await terminal.drained();
    }
    if (flags.json) terminal.print(count === 0 ? '[]\n' : ']\n');
  });
}
