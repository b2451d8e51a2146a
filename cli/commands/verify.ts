import type { Command } from 'commander';
import { plural } from '../../base/units.ts';
import { printable } from '../../base/wording.ts';
import { verifyTape } from '../../store/care/mend.ts';
import { act } from '../action.ts';
import { exitIfNot } from '../exit.ts';
import { TAPE_HELP, withCommon } from '../options.ts';

export function define(command: Command): void {
  command.argument('<tape>', TAPE_HELP);
  act(withCommon(command, 'verify bug-12.srtape'), async ({ project, show }, tape: string) => {
    const result = await verifyTape(project, tape);
    const { ok, problems, steps, complete } = result;
    const lines = ok
      ? [`ok: ${result.tape} is sound, with ${plural(steps, 'step')}${complete ? '' : ', but incomplete'}`]
      : [
          `damaged: ${result.tape} has ${plural(problems.length, 'problem')}, and ${plural(steps, 'whole step')}`,
          ...problems.map((problem) => `  ${printable(problem)}`),
          steps > 0
            ? `Next: ${project.command('recover', result.tape)}`
            : 'No snapshot is left to recover. Look for another copy.',
        ];
    show(result, () => `${lines.join('\n')}\n`);
    return exitIfNot(ok);
  });
}
