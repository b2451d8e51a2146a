import { SrTapeError } from '../base/error.ts';
import { learnVariables, maskedLine } from '../base/secrets.ts';
import { within } from '../base/wait.ts';
import { describeExit } from '../store/note.ts';
import { withOutput } from './launch.ts';
import { ProcessTree, shellCommand } from './process-tree.ts';

export const BUILD_FAILED = 'build-failed';

export interface ShellSetup {
  cwd: string;
  env: NodeJS.ProcessEnv;
  /** How the message starts if the command fails. */
  failure: string;
  signal?: AbortSignal;
}

/** Runs a user's command line to its end. If it fails, the error has the end of its output. */
export async function runCommandLine(line: string, { cwd, env, failure, signal }: ShellSetup): Promise<void> {
  learnVariables(env);
  const shown = maskedLine(line);
  const tree = new ProcessTree({ ...shellCommand(line, []), cwd, env }, () => undefined);
  const exit = await within(Number.POSITIVE_INFINITY, tree.exited, signal).finally(() => tree.stop(0));
  if (exit && exit.code !== 0) {
    throw new SrTapeError(BUILD_FAILED, withOutput(`${failure}: "${shown}" ${describeExit(exit)}.`, tree.tail()));
  }
}
