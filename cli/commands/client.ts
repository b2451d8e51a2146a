import type { Command } from 'commander';
import type { ClientOptions } from '../../workshop/client/options.ts';
import { runClient } from '../../workshop/client/run.ts';
import { act, type Context } from '../action.ts';
import { exitIfNot } from '../exit.ts';
import { duration, exclusive, wholeNumber, withBugs, withLocating, withStart } from '../options.ts';

/** Also the whole of the program `settled-reach-test-client`. */
export function define(command: Command): void {
  const typedAs = command.parent ? 'sr-tape client' : command.name();
  command
    .option('--connect <host:port>', 'the server', '127.0.0.1:9876')
    .addOption(exclusive('--server <build>', 'start a build, and connect to that', 'connect'))
    .option('--replay <file>', 'send the inputs of a JSONL file, a line after each snapshot')
    .addOption(exclusive('--text', 'print each snapshot as text (the default)', 'json', 'quiet', 'live'))
    .addOption(exclusive('--json', 'print each snapshot as a line of JSON', 'quiet', 'live'))
    .addOption(exclusive('--quiet', 'print no snapshots', 'live'))
    .option('--golden <file>', 'compare the last snapshot with a JSON file')
    .option('--ticks <n>', 'disconnect after n snapshots', wholeNumber(1))
    .addOption(exclusive('--interactive', 'read inputs from stdin: an action, a JSONL line, or "wrong <note>"', 'live'))
    .option('--live', 'play from the keyboard, with a map')
    .option('--log <file>', 'append the text form of each snapshot to a file')
    .option('--checklist <file>', 'tick off a YAML checklist during play')
    .option('--checklist-out <file>', 'write that checklist as Markdown at the end')
    .option(
      '--stats <file>',
      'where --live and --interactive keep the best time for each room',
      'tests/gauntlet-stats.json',
    )
    .option('--stall-timeout <time>', 'how long to wait for a snapshot (default: 5s)', duration)
    .addHelpText('after', `\nExample:\n  ${typedAs} --connect 127.0.0.1:9876 --ticks 5 --golden tick5.json --quiet`);
  withLocating(withBugs(withStart(command)));
  const work = async (context: Context, flags: ClientOptions): Promise<number> =>
    exitIfNot(await runClient(context, flags));
  // Here --json is a stream of snapshots, in which an error has no place.
  act(command, work, { isInterruptible: true, printsJsonErrors: false });
}
