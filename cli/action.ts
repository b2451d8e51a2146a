import { codeOf, messageOf } from '../base/error.ts';
import { shellWord } from '../base/shell.ts';
import { openProject, type Project, type ProjectOptions } from '../config/project.ts';
import { formatJson } from '../wire/json-write.ts';
import { EXIT } from './exit.ts';
import { Terminal } from './terminal.ts';

export interface CommonFlags extends ProjectOptions {
  json?: boolean;
}

export interface Context {
  project: Project;
  terminal: Terminal;
  /** A command to suggest, which finds the same store and config as this one. */
  command(...words: string[]): string;
}

export interface ActionSettings {
  /** The work watches the reporter's signal. Otherwise Ctrl-C ends the process at once. */
  isInterruptible?: boolean;
  errorCode?: number;
}

/** Runs a command's work and sets the exit code. A failure becomes a plain message, with no stack. */
export async function act(
  flags: CommonFlags,
  work: (context: Context) => Promise<number>,
  settings: ActionSettings = {},
): Promise<void> {
  const terminal = new Terminal();
  const locating = (['store', 'config'] as const).flatMap((name) =>
    flags[name] === undefined ? [] : [`--${name}`, flags[name]],
  );
  const command = (...words: string[]): string => ['sr-tape', ...words, ...locating].map(shellWord).join(' ');
  if (settings.isInterruptible) terminal.handleInterrupts(EXIT.interrupted);
  try {
    process.exitCode = await work({ project: await openProject(flags, terminal), terminal, command });
  } catch (error) {
    const { aborted } = terminal.signal;
    const [code, message] = aborted ? ['interrupted', 'Interrupted.'] : [codeOf(error) ?? 'internal', messageOf(error)];
    terminal.warn(process.env.SR_TAPE_DEBUG && error instanceof Error ? String(error.stack) : message);
    if (flags.json) terminal.print(`${formatJson({ error: { code, message } })}\n`);
    process.exitCode = aborted ? EXIT.interrupted : (settings.errorCode ?? EXIT.cannotTell);
  } finally {
    terminal.clearProgress();
  }
}
