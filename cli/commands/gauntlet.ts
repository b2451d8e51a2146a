import type { Command } from 'commander';
import type { GauntletFlags } from '../../gauntlet/command.ts';
import { act, type CommonFlags } from '../action.ts';
import { withCommon } from '../options.ts';

export function addGauntlet(program: Command): void {
  const command = program
    .command('gauntlet')
    .description("run the bundled test world, which speaks the game's protocol, for one client")
    .argument('[address]', 'where to listen (default: SR_ADDR, or 127.0.0.1:9876)')
    .option('--port <port>', 'the port to listen on; 0 takes a free one')
    .option('--test-mode', 'seed 42, and reset plates')
    .option('--seed <n>', 'the seed (default: 42 in test mode, otherwise 0)')
    .option('--fault <name>', 'switch on a planted fault')
    .option('--list-faults', 'describe the faults')
    .option('--tour <steps>', 'print the inputs of a tour through every room, as JSONL')
    .option('--room <name>', 'with --tour: visit only this room');
  withCommon(command, 'gauntlet --test-mode --port 0', 'gauntlet --tour 600 > tour.jsonl').action(
    (address: string | undefined, flags: GauntletFlags & CommonFlags) =>
      act(flags, async () => (await import('../../gauntlet/command.ts')).runGauntlet({ ...flags, address })),
  );
}
