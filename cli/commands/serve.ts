import { type Command, InvalidArgumentError } from 'commander';
import { act } from '../action.ts';
import { TAPE_HELP, withCommon } from '../options.ts';
import type { ServeFlags } from '../serving.ts';

export function addServe(program: Command): void {
  const command = program
    .command('serve')
    .description("play a tape's snapshots to a real client; Enter steps once, and p with Enter pauses")
    .argument('<tape>', TAPE_HELP)
    .option('--listen <[host:]port>', 'where the client connects', '9876')
    .option('--speed <factor>', 'times the recorded pace, or "max" (default: 1)', parseSpeed)
    .option('--from <step|mark>', 'start at this step, or at the mark with this note')
    .option('--paused', 'wait for Enter before each step')
    .option('--once', "exit after the first client, with 1 if its inputs differ from the tape's");
  withCommon(command, 'serve bug-12 --from "stuck door" --speed 0.5').action((tape: string, flags: ServeFlags) =>
    act(flags, async (context) => (await import('../serving.ts')).serveUntilStopped(context, tape, flags), {
      isInterruptible: true,
    }),
  );
}

function parseSpeed(text: string): number {
  const speed = text === 'max' ? Number.POSITIVE_INFINITY : Number(text.replace(/[x×]$/, ''));
  if (speed > 0) return speed;
  throw new InvalidArgumentError('It must be a number above 0, or "max".');
}
