import type { Command } from 'commander';
import { writeFileWhole } from '../../base/output.ts';
import { act, type CommonFlags } from '../action.ts';
import { EXIT } from '../exit.ts';
import { TAPE_HELP, withCommon } from '../options.ts';

export function addChecklist(program: Command): void {
  const command = program
    .command('checklist')
    .description(
      'print a checklist as Markdown, ticked off against a tape; exits with 1 if the tape leaves a condition unmet',
    )
    .argument('<file>', 'the checklist, in YAML')
    .argument('[tape]', TAPE_HELP)
    .option('--out <file>', 'write the Markdown to a file');
  withCommon(command, 'checklist golden/checklist.yaml latest').action(
    (path: string, reference: string | undefined, flags: CommonFlags & { out?: string }) =>
      act(flags, async ({ project: { store, profile }, terminal }) => {
        const checklist = await (await import('../../workshop/checklist/checklist.ts')).Checklist.read(
          path,
          profile,
          terminal.warn,
        );
        await using tape = reference === undefined ? undefined : await store.open(reference);
        for (let step = 0; tape && step < tape.steps && checklist.open().length > 0; step++) {
          terminal.progress(`Checking: step ${step + 1} of ${tape.steps}`);
          checklist.observe(step, await tape.snapshot(step));
        }
        if (flags.out !== undefined) await writeFileWhole(flags.out, checklist.toMarkdown());
        const { title, items } = checklist;
        terminal.show(flags.json, { title, items }, () =>
          flags.out === undefined ? checklist.toMarkdown() : `Wrote ${flags.out}\n`,
        );
        return tape && checklist.open().length > 0 ? EXIT.differs : EXIT.holds;
      }),
  );
}
