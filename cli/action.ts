import type { Command } from 'commander';
import { codeOf, messageOf } from '../base/error.ts';
import { shellWord } from '../base/shell.ts';
import type { TextStyle } from '../base/wording.ts';
import { openProject, type Project, type ProjectOptions } from '../config/project.ts';
import { formatJson } from '../wire/json-write.ts';
import { EXIT } from './exit.ts';
import { Terminal } from './terminal.ts';

export interface CommonFlags extends ProjectOptions {
  json?: boolean;
  all?: boolean;
  gitBisect?: boolean;
}

export interface Context {
  project: Project;
  terminal: Terminal;
  style: TextStyle;
  /** Prints `result` as one line of JSON, or else the text made for people. */
  show(result: unknown, text: () => string): void;
  /** A command to suggest, which finds the same store and config as this one. */
  command(...words: string[]): string;
}

/** It gets the command's arguments and then its flags, and gives the exit code unless that is 0. */
type Work<Args extends unknown[]> = (context: Context, ...args: Args) => Promise<number> | Promise<void>;

/** Makes `work` what a command does. A failure becomes a plain message, with no stack. */
export function act<Args extends unknown[]>(
  definition: Command,
  work: Work<Args>,
  { isInterruptible = false, printsJsonErrors = true } = {},
): void {
  definition.action(async (...args) => {
    const [flags, terminal] = [definition.opts<CommonFlags>(), new Terminal()];
    const locating = (['store', 'config'] as const).flatMap((name) =>
      flags[name] === undefined ? [] : [`--${name}`, flags[name]],
    );
    const command: Context['command'] = (...words) => ['sr-tape', ...words, ...locating].map(shellWord).join(' ');
    const show: Context['show'] = (result, text) => terminal.print(flags.json ? `${formatJson(result)}\n` : text());
    if (isInterruptible) terminal.handleInterrupts(EXIT.interrupted);
    try {
      const project = await openProject(flags, terminal);
      const context = { project, terminal, command, show, style: terminal.style(flags.all) };
      process.exitCode = (await work(context, ...(args as Args))) ?? EXIT.holds;
    } catch (error) {
      const { aborted } = terminal.signal;
      const [code, message] = aborted
        ? ['interrupted', 'Interrupted.']
        : [codeOf(error) ?? 'internal', messageOf(error)];
      terminal.warn(process.env.SR_TAPE_DEBUG && error instanceof Error ? String(error.stack) : message);
      if (printsJsonErrors) show({ error: { code, message } }, () => '');
      process.exitCode = aborted ? EXIT.interrupted : flags.gitBisect ? EXIT.gitBisectSkip : EXIT.cannotTell;
    } finally {
      terminal.clearProgress();
    }
  });
}

/** For work that watches the reporter's signal. Under `act`, Ctrl-C ends the process at once. */
export function actUntilInterrupted<Args extends unknown[]>(definition: Command, work: Work<Args>): void {
  act(definition, work, { isInterruptible: true });
}
