import type { Command } from 'commander';
import { codeOf, messageOf } from '../base/error.ts';
import type { TextStyle } from '../base/wording.ts';
import { inputsOf, openProject, type Project, type ProjectOptions } from '../config/project.ts';
import { checkOutputs } from '../store/outputs.ts';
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
}

/** It gets the command's arguments and then its flags, and gives the exit code unless that is 0. */
type Work<Args extends unknown[]> = (context: Context, ...args: Args) => Promise<number> | Promise<void>;

/** Makes `work` what a command does. A failure becomes a plain message, with no stack. */
export function act<Args extends unknown[]>(
  definition: Command,
  work: Work<Args>,
  { isInterruptible = false, printsJsonErrors = true, writesTape = false } = {},
): void {
  definition.action(async (...args) => {
    const [flags, terminal] = [definition.opts<CommonFlags>(), new Terminal()];
    const show: Context['show'] = (result, text) =>
      flags.json ? terminal.print(`${formatJson(result)}\n`) : terminal.say(text());
    const cannotTell = flags.gitBisect ? EXIT.gitBisectSkip : EXIT.cannotTell;
    if (isInterruptible) terminal.handleInterrupts();
    try {
      const project = await openProject(flags, terminal);
      await checkOutputs([...args.slice(0, -2), ...inputsOf(project)], flags, writesTape);
      const context = { project, terminal, show, style: terminal.style(flags.all) };
      const exitCode = (await work(context, ...(args as Args))) ?? EXIT.holds;
      const isUndecided = exitCode === EXIT.cannotTell || (exitCode === EXIT.holds && terminal.hasLostOutput);
      process.exitCode = isUndecided ? cannotTell : exitCode;
    } catch (error) {
      const { aborted } = terminal.signal;
      const [code, message] = aborted
        ? ['interrupted', 'Interrupted.']
        : [codeOf(error) ?? 'internal', messageOf(error)];
      terminal.warn(process.env.SR_TAPE_DEBUG && error instanceof Error ? String(error.stack) : message);
      if (printsJsonErrors) show({ error: { code, message } }, () => '');
      process.exitCode = aborted ? EXIT.interrupted : cannotTell;
    } finally {
      terminal.clearProgress();
    }
  });
}

/** For work that watches the reporter's signal. By default, Ctrl-C ends the process at once. */
export function actUntilInterrupted<Args extends unknown[]>(definition: Command, work: Work<Args>): void {
  act(definition, work, { isInterruptible: true });
}
