import type { Command } from 'commander';
import { dumpOf } from '../../corpus/dump.ts';
import { formatJson } from '../../wire/json-write.ts';
import { act, type CommonFlags } from '../action.ts';
import { TAPE_HELP, withCommon } from '../options.ts';

export function define(command: Command): void {
  withCommon(command.argument('<tape>', TAPE_HELP), 'dump tests/tapes/walk.srtape');
  act(command, async ({ project, terminal }, reference: string, { json }: CommonFlags) => {
    await using tape = await project.store.open(reference);
    let count = 0;
    for await (const lines of dumpOf(tape, project.profile)) {
      terminal.print(
        lines.map((line) => (json ? `${count++ === 0 ? '[' : ','}${formatJson(line)}` : `${line}\n`)).join(''),
      );
      await terminal.drained();
    }
    if (json) terminal.print(']\n');
  });
}
