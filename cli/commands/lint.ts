import type { Command } from 'commander';
import { act, type CommonFlags } from '../action.ts';
import { EXIT } from '../exit.ts';
import { TAPE_HELP, withCommon } from '../options.ts';

export function addLint(program: Command): void {
  const command = program
    .command('lint')
    .description('list what is wrong or notable in the bytes of a tape')
    .argument('<tape>', TAPE_HELP);
  withCommon(command, 'lint latest').action((tape: string, flags: CommonFlags) =>
    act(flags, async ({ project, terminal }) => {
      const [{ lintTape }, { formatFindings }] = await Promise.all([
        import('../../store/care/lint.ts'),
        import('../../wire/findings-text.ts'),
      ]);
      const result = await lintTape(project, tape);
      terminal.show(flags.json, result, () => formatFindings(result.findings, result.steps));
      return result.findings.some(({ severity }) => severity === 'error') ? EXIT.differs : EXIT.holds;
    }),
  );
}
