import { once } from 'node:events';
import type { Command } from 'commander';
import { plural } from '../../base/units.ts';
import { act, type CommonFlags } from '../action.ts';
import { EXIT } from '../exit.ts';
import { TAPE_HELP, withCommon } from '../options.ts';

export function addInputs(program: Command): void {
  const command = program
    .command('inputs')
    .description("print a tape's inputs as JSONL: a line for each step but the last")
    .argument('<tape>', TAPE_HELP)
    .option('--out <file>', 'write them to a file');
  withCommon(command, 'inputs latest --out walk.jsonl').action(
    (reference: string, flags: CommonFlags & { out?: string }) =>
      act(flags, async ({ project, terminal }) => {
        const { jsonlOf, writeInputs } = await import('../../replayer/inputs.ts');
        if (flags.out !== undefined) {
          const result = await writeInputs(project, reference, flags.out);
          terminal.show(flags.json, result, () => `Wrote ${plural(result.lines, 'line')} to ${result.out}\n`);
          return EXIT.holds;
        }
        let count = 0;
        for await (const line of jsonlOf(project, reference)) {
          const text = flags.json ? `${count++ === 0 ? '[' : ','}${line.trimEnd()}` : line;
          if (!process.stdout.write(text) && process.stdout.writable)
            await once(process.stdout, 'drain').catch(() => undefined);
        }
        if (flags.json) terminal.print(count === 0 ? '[]\n' : ']\n');
        return EXIT.holds;
      }),
  );
}
