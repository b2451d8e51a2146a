import { type Command, CommanderError } from 'commander';
import { codeOf, messageOf } from '../base/error.ts';
import { EXIT } from './exit.ts';

/** Runs a program that has `exitOverride` set. Wrong usage and our own faults exit with 2, since 1 means a difference. */
export async function runProgram(program: Command, args: string[]): Promise<void> {
  const cannotRun = args.includes('--git-bisect') ? EXIT.gitBisectSkip : EXIT.cannotTell;
  process.on('uncaughtException', (error) => {
    // Help that is piped into `head`.
    if (codeOf(error) === 'EPIPE' && args.includes('--help')) process.exit(EXIT.holds);
    process.stderr.write(`${process.env.SR_TAPE_DEBUG ? error.stack : `sr-tape failed: ${messageOf(error)}`}\n`);
    process.exit(cannotRun);
  });
  try {
    await program.parseAsync(args, { from: 'user' });
  } catch (error) {
    if (!(error instanceof CommanderError)) throw error;
    process.exitCode = error.exitCode === 0 ? EXIT.holds : cannotRun;
  }
}

/** Gives a command its flags and its work, from the file of its name. */
export async function defineCommand(command: Command): Promise<void> {
  const { define }: { define(command: Command): void } = await import(`./commands/${command.name()}.ts`);
  define(command);
}
