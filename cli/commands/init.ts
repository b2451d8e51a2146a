import type { Command } from 'commander';
import { act, type CommonFlags, type Context } from '../action.ts';
import { EXIT, exitCodeOf } from '../exit.ts';
import { withCommon } from '../options.ts';

export function addInit(program: Command): void {
  const command = program
    .command('init')
    .description("set up a game's checkout: a config, make targets and a CI workflow; it overwrites nothing")
    .option('--crate <dir>', "the server's crate, if it cannot be found");
  withCommon(command, 'init').action((flags: CommonFlags & { crate?: string }) => {
    const work = async ({ project, terminal, command: suggest }: Context): Promise<number> => {
      const [{ initialise }, { formatVerdict }] = await Promise.all([
        import('../../workshop/init/init.ts'),
        import('../../verdict/report.ts'),
      ]);
      const result = await initialise(project, flags.crate);
      const { crate, written, kept, notes, selfCheck, record } = result;
      const check =
        selfCheck.verdict === 'error'
          ? `The server could not be run. ${selfCheck.reason}`
          : selfCheck.verdict === 'identical'
            ? `The server agrees with itself over ${selfCheck.runs} idle runs.`
            : `Mend this first, or tapes will not replay:\n${formatVerdict(selfCheck, project.profile, [], terminal.style()).trimEnd()}`;
      const files = [...written.map((path) => `Wrote ${path}`), ...kept.map((path) => `Kept your ${path}`)];
      terminal.show(
        flags.json,
        result,
        () =>
          `${[`The server is in ${crate}.`, ...files, check, ...notes, `Next: ${suggest(...record)}`].join('\n')}\n`,
      );
      return selfCheck.verdict === 'error' ? EXIT.cannotTell : exitCodeOf(selfCheck.verdict);
    };
    return act(flags, work, { isInterruptible: true });
  });
}
