import type { Command } from 'commander';
import { describeMark } from '../../recorder/marks/button.ts';
import { sendMark } from '../../recorder/marks/send.ts';
import { act } from '../action.ts';
import { withCommon } from '../options.ts';

export function define(command: Command): void {
  command.argument('[note...]', 'what is wrong');
  withCommon(command, 'mark "the guard walked through the door"');
  act(command, async ({ project, show }, words: string[]) => {
    const marks = await sendMark(project, words.join(' '));
    show({ marks }, () => marks.map((mark) => `${describeMark(mark)}\n`).join(''));
  });
}
