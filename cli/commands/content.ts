import type { Command } from 'commander';
import { plural } from '../../base/units.ts';
import { printable } from '../../base/wording.ts';
import { act, type CommonFlags } from '../action.ts';
import { EXIT } from '../exit.ts';
import { withCommon } from '../options.ts';

export function addContent(program: Command): void {
  const command = program
    .command('content')
    .description("check the game's YAML against its schemas, and every reference in it")
    .argument('<dir>', 'the content folder')
    .option('--fact-ids-only', 'check only that each fact_id is in a catalog');
  withCommon(command, 'content content').action((root: string, flags: CommonFlags & { factIdsOnly?: boolean }) =>
    act(flags, async ({ project, terminal }) => {
      const result = await (await import('../../workshop/content/content.ts')).checkContent(
        project,
        root,
        flags.factIdsOnly ?? false,
      );
      const { files, errors, warnings, problems, referencesChecked } = result;
      const lines = [
        ...problems.map(({ message }) => printable(message)),
        ...(referencesChecked
          ? []
          : [`Schema validation failed (${plural(errors, 'error')}) -- skipping cross-references`]),
        `Validated ${files} files: ${errors} errors, ${warnings} warnings`,
      ];
      terminal.show(flags.json, result, () => `${lines.join('\n')}\n`);
      return errors > 0 ? EXIT.differs : EXIT.holds;
    }),
  );
}
