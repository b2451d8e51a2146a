import { type Command, InvalidArgumentError, Option } from 'commander';
import { messageOf } from '../base/error.ts';
import { parseDuration } from '../base/units.ts';
import { NETWORKS } from '../replayer/network.ts';
import { PACES } from '../replayer/options.ts';
import { type Integer, narrowInteger } from '../wire/value.ts';

export const TAPE_HELP = 'an id, the start of one, a name, "latest" or a .srtape file';
export const SOURCE_HELP = `${TAPE_HELP}, or a .jsonl file of inputs`;
export const BUILD_HELP = 'a name under builds:, gauntlet[:fault], host:port, a file, a command line or a git revision';

export const INVARIANTS_HELP = 'also check every snapshot against the invariants, and exit with 1 if one is broken';

export const WORLD_HELP = 'also compare every component and resource of the Bevy world, in a traced build';

export function wholeNumber(least: number): (text: string) => number {
  return (text) => {
    const number = /^\s*\d+(\.0+)?\s*$/.test(text) ? Number(text) : Number.NaN;
    if (Number.isSafeInteger(number) && number >= least) return number;
    throw new InvalidArgumentError(`It must be a whole number, ${least} or more.`);
  };
}

function parseTick(text: string): Integer {
  const digits = /^\s*(\d+)(\.0+)?\s*$/.exec(text)?.[1];
  if (digits === undefined) throw new InvalidArgumentError('It must be a whole number.');
  return narrowInteger(BigInt(digits));
}

export function duration(text: string): number {
  try {
    return parseDuration(text);
  } catch (error) {
    throw new InvalidArgumentError(messageOf(error));
  }
}

export function repeated(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

/** A flag that cannot be given with the `others`. */
export function exclusive(flag: string, description: string, ...others: string[]): Option {
  return new Option(flag, description).conflicts(others);
}

/** One moment of a tape, by its step or by its tick. */
export function withMoment(command: Command, help: { step: string; tick: string }): Command {
  return command
    .addOption(exclusive('--step <n>', help.step, 'tick').argParser(wholeNumber(0)))
    .option('--tick <t>', help.tick, parseTick);
}

export function withLocating(command: Command): Command {
  return command
    .option('--store <dir>', 'the folder of tapes (default: SR_TAPE_STORE, the config\'s, or "recordings")')
    .option('--config <file>', 'the config (default: the nearest sr-tape.yaml, if any)');
}

/** Ends a command's definition with the options that all have, and its examples. */
export function withCommon(command: Command, ...examples: string[]): Command {
  const lines = examples.map((example) => `  sr-tape ${example}`);
  return withLocating(command.option('--json', 'print the result as JSON')).addHelpText(
    'after',
    `\nExample:\n${lines.join('\n')}`,
  );
}

export function withBugs(command: Command): Command {
  return command
    .option('--bugs <dir>', 'where a mark writes its bug folder (default: "bugs" in the store)')
    .option('--history-buffer <n>', 'how many snapshots a bug folder keeps (default: 60)', wholeNumber(1))
    .option('--mark-port <port>', 'a fixed port for POST /mark (default: a free one)', wholeNumber(0));
}

export function withComparison(command: Command): Command {
  return command
    .option('--ignore <path>', 'hide changes under a path, such as entities[*].x (repeatable)', repeated)
    .option('--ignore-added', 'hide fields that only the second run has')
    .option('--unordered <path>', 'let the items at a path come in any order (repeatable)', repeated)
    .option('--tolerance <[path=]n>', 'let floats, or all numbers under a path, differ by n (repeatable)', repeated)
    .option('--bytes', 'count equal values in different encodings as a difference');
}

export function withRules(command: Command): Command {
  return withComparison(command)
    .option('--until <step|mark>', 'stop after this step, or at the mark with this note')
    .option('--all', 'show the whole report, and not only one screen');
}

export function withStart(command: Command): Command {
  return command
    .option(
      '--server-args <args>',
      "the server's arguments (default: the config's, the tape's, or \"--test-mode --port 0\")",
    )
    .option(
      '--start-timeout <time>',
      'how long a server may take to print LISTENING: (default: 15s, cargo run 10m)',
      duration,
    );
}

export function withSaves(command: Command): Command {
  return command.option('--saves <tape>', "start from this tape's saves, as for JSONL that was made from it");
}

export function withStepping(command: Command): Command {
  return command
    .addOption(new Option('--pace <pace>', 'step the server, or run in real time').choices(PACES).default('auto'))
    .option('--stall-timeout <time>', 'how long a snapshot may be overdue (default: 5s)', duration);
}

export function withNetwork(
  command: Command,
  help = 'deliver each input in pieces, or have the server find its socket full',
): Command {
  return command.addOption(new Option('--network <kind>', help).choices(NETWORKS));
}

export function withPace(command: Command): Command {
  return withStepping(withStart(command)).option(
    '--entropy <text>',
    'repeat a run: its randomness, addresses and order of threads (default: a new one each)',
  );
}
