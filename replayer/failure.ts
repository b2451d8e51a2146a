import { formatDuration } from '../base/units.ts';
import { describeExit } from '../store/note.ts';
import type { Script } from '../store/script.ts';
import type { Tape } from '../store/tape.ts';
import type { Run } from './run.ts';

/** How a run broke off. With `exit-unknown`, the server closed where the recorded one did, and gave no exit code. */
export interface RunFailure {
  kind: 'crashed' | 'stalled' | 'unframed' | 'exit-unknown';
  message: string;
}

/** Nothing if the run ended as its script does. */
export async function failureOf(run: Run, script: Script, recording?: Tape): Promise<RunFailure | undefined> {
  const { ending, failure } = run;
  if (ending.kind === 'unframed')
    return { kind: 'unframed', message: `The server's stream is not framed as expected: ${ending.reason}.` };
  if (!failure) return undefined;
  const when = failure.step === 0 ? 'right after the connection opened' : `after step ${failure.step - 1}`;
  const isAtEnd = failure.step === script.steps;
  const hasTrailingInput = isAtEnd && (await script.lastSends(script.steps, 1))[0]?.step === script.steps;
  if (ending.kind === 'stalled') {
    // A server that waits for input has not stalled if none was sent.
    if (isAtEnd && !hasTrailingInput && !run.ranUnprompted) return undefined;
    return { kind: 'stalled', message: `The server sent no snapshot for ${formatDuration(ending.waitedMs)} ${when}.` };
  }
  const exit = { code: failure.exitCode, signal: failure.signal };
  const hasExited = exit.code !== null || exit.signal !== null;
  const crash = `The server ${hasExited ? describeExit(exit) : 'closed the connection'} ${when}`;
  if (!isAtEnd) return { kind: 'crashed', message: `${crash}.` };
  // The recorded server closed here too. Only the exit code shows whether that is a crash.
  if (exit.code === 0) return undefined;
  if (hasExited) return { kind: 'crashed', message: `${crash}, where the recorded one also ended.` };
  if (!hasTrailingInput || recording?.summary.serverExit?.code === 0) return undefined;
  const message = `${crash}, as the recorded one did. Without its exit code, that may or may not be a crash.`;
  return { kind: 'exit-unknown', message };
}
