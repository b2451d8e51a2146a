import type { Command } from 'commander';
import { plural } from '../../base/units.ts';
import { printable } from '../../base/wording.ts';
import { act, type CommonFlags } from '../action.ts';
import { EXIT } from '../exit.ts';
import { TAPE_HELP, withCommon } from '../options.ts';

export function addVerify(program: Command): void {
  const command = program
    .command('verify')
    .description('read all of a tape, and list any damage')
    .argument('<tape>', TAPE_HELP);
  withCommon(command, 'verify bug-12.srtape').action((tape: string, flags: CommonFlags) =>
    act(flags, async ({ project, terminal, command: suggest }) => {
      const result = await (await import('../../store/care/mend.ts')).verifyTape(project, tape);
      const { ok, problems, steps, complete } = result;
      const lines = ok
        ? [`ok: ${result.tape} is sound, with ${plural(steps, 'step')}${complete ? '' : ', but incomplete'}`]
        : [
            `damaged: ${result.tape} has ${plural(problems.length, 'problem')}, and ${plural(steps, 'whole step')}`,
            ...problems.map((problem) => `  ${printable(problem)}`),
            steps > 0
              ? `Next: ${suggest('recover', result.tape)}`
              : 'No snapshot is left to recover. Look for another copy.',
          ];
      terminal.show(flags.json, result, () => `${lines.join('\n')}\n`);
      return ok ? EXIT.holds : EXIT.differs;
    }),
  );
}
