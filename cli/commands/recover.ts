import type { Command } from 'commander';
import { plural } from '../../base/units.ts';
import { act, type CommonFlags } from '../action.ts';
import { EXIT } from '../exit.ts';
import { TAPE_HELP, withCommon } from '../options.ts';

export function addRecover(program: Command): void {
  const command = program
    .command('recover')
    .description('write what is whole in a damaged tape to a new one; exits with 1 if anything is lost')
    .argument('<tape>', TAPE_HELP)
    .option('--name <name>', 'a name for the new tape');
  withCommon(command, 'recover bug-12.srtape --name mended').action(
    (tape: string, flags: CommonFlags & { name?: string }) =>
      act(flags, async ({ project, terminal }) => {
        const result = await (await import('../../store/care/mend.ts')).recoverTape(project, tape, flags.name);
        const { id, steps, strandedSteps, lost } = result;
        const lines = [
          `Recovered ${plural(steps, 'step')} as ${id}`,
          ...(lost.length === 0 ? ['Nothing was lost.'] : lost.map((what) => `Lost: ${what}`)),
          ...(strandedSteps > 0
            ? [
                `Kept for "show --step", but not replayable without the inputs before them: ${plural(strandedSteps, 'later step')}`,
              ]
            : []),
        ];
        terminal.show(flags.json, result, () => `${lines.join('\n')}\n`);
        return lost.length === 0 ? EXIT.holds : EXIT.differs;
      }),
  );
}
