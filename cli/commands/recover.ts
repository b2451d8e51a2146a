import type { Command } from 'commander';
import { plural } from '../../base/units.ts';
import { recoverTape } from '../../store/care/mend.ts';
import { pinRun } from '../../store/care/pin.ts';
import { act } from '../action.ts';
import { exitIfNot } from '../exit.ts';
import { TAPE_HELP, withCommon } from '../options.ts';

export function define(command: Command): void {
  command.argument('<tape>', TAPE_HELP).option('--name <name>', 'a name for the new tape');
  withCommon(command, 'recover bug-12.srtape --name mended');
  act(command, async ({ project, show }, tape: string, flags: { name?: string }) => {
    const result = await recoverTape(project, tape, flags.name);
    await pinRun(project.store, result.id);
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
    show(result, () => `${lines.join('\n')}\n`);
    return exitIfNot(lost.length === 0);
  });
}
