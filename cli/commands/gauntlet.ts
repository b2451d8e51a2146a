import type { Command } from 'commander';
import { type GauntletFlags, runGauntlet } from '../../gauntlet/command.ts';
import { act } from '../action.ts';
import { withCommon } from '../options.ts';

export function define(command: Command): void {
  command
    .argument('[address]', 'where to listen (default: SR_ADDR, or 127.0.0.1:9876)')
    .option('--port <port>', 'the port to listen on; 0 takes a free one')
    .option('--test-mode', 'seed 42, and reset plates')
    .option('--seed <n>', 'the seed (default: 42 in test mode, otherwise 0)')
    .option('--fault <name>', 'switch on a planted fault, or several with commas between')
    .option('--generate', 'a cave that is made from the seed, in place of the rooms')
    .option('--blocked-entities', 'add blocked_entities to each snapshot: those that are in range and not in view')
    .option('--list-faults', 'describe the faults')
    .option('--tour <steps>', 'print the inputs of a tour through the ground floor, as JSONL')
    .option('--room <name>', 'with --tour: visit only this room');
  withCommon(command, 'gauntlet --test-mode --port 0', 'gauntlet --tour 600 > tour.jsonl');
  act(command, (_, address: string | undefined, flags: GauntletFlags) => runGauntlet({ ...flags, address }));
}
