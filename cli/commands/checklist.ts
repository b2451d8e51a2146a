import type { Command } from 'commander';
import { Checklist } from '../../corpus/checklist/checklist.ts';
import { writeFileWhole } from '../../store/outputs.ts';
import { act } from '../action.ts';
import { exitIfNot } from '../exit.ts';
import { TAPE_HELP, withCommon } from '../options.ts';

export function define(command: Command): void {
  command
    .argument('<file>', 'the checklist, in YAML')
    .argument('[tape]', TAPE_HELP)
    .option('--out <file>', 'write the Markdown to a file');
  withCommon(command, 'checklist golden/checklist.yaml latest');
  act(
    command,
    async ({ project, terminal, show }, path: string, name: string | undefined, { out }: { out?: string }) => {
      const checklist = await Checklist.read(path, project.profile);
      await using tape = name === undefined ? undefined : await project.store.open(name);
      if (tape) await checklist.check(tape, (step) => terminal.progress(`Checking: step ${step + 1} of ${tape.steps}`));
      if (out !== undefined) await writeFileWhole(out, checklist.toMarkdown());
      const { title, items, notes } = checklist;
      for (const note of notes) terminal.warn(note);
      show({ title, items, notes }, () => (out === undefined ? checklist.toMarkdown() : `Wrote ${out}\n`));
      return exitIfNot(!tape || checklist.open().length === 0);
    },
  );
}
