import type { Command } from 'commander';
import { act, type CommonFlags } from '../action.ts';
import { EXIT } from '../exit.ts';
import { withCommon } from '../options.ts';

export function addMark(program: Command): void {
  const command = program
    .command('mark')
    .description('mark the current step of a running recording, and write a bug folder for it')
    .argument('[note...]', 'what is wrong');
  withCommon(command, 'mark "the guard walked through the door"').action((words: string[], flags: CommonFlags) =>
    act(flags, async ({ project, terminal }) => {
      const [{ sendMark }, { describeMark }] = await Promise.all([
        import('../../recorder/marks/send.ts'),
        import('../../recorder/marks/button.ts'),
      ]);
      const marks = await sendMark(project, words.join(' '));
      terminal.show(flags.json, { marks }, () => marks.map((mark) => `${describeMark(mark)}\n`).join(''));
      return EXIT.holds;
    }),
  );
}
