import { formatDuration } from '../base/units.ts';
import { printable } from '../base/wording.ts';
import { describeExit, type Exit } from '../store/note.ts';
import { isSamePanic, type Panic } from '../store/panics.ts';
import type { Script } from '../store/script.ts';
import type { Tape } from '../store/tape.ts';
import type { Ending } from './driver.ts';

/** How a build failed in a run. */
export interface ServerFailure {
  /** It closed the connection, hung, lived on after a panic, or failed once its client had gone. */
  kind: 'closed' | 'stalled' | 'panicked' | 'at-exit';
  /** The first step whose snapshot never came, or that of the panic. */
  step: number;
  exitCode: number | null;
  signal: string | null;
  /** The end of its stderr. */
  stderr: string[];
  /** The one that it lived on after. */
  panic: Panic | null;
}

interface RunEnd extends Pick<ServerFailure, 'step' | 'stderr'> {
  ending: Ending;
  exit: Exit | undefined;
  /** It ran as far as its reference, whose server then exited with 0. */
  comparesExit: boolean;
  tape: Tape;
  knownPanics(): Promise<Panic[]>;
}

export async function serverFailureOf(end: RunEnd): Promise<ServerFailure | undefined> {
  const { ending, exit, step, stderr, tape } = end;
  const plain = { step, stderr, exitCode: null, signal: null, panic: null };
  const exited = { ...plain, exitCode: exit?.code ?? null, signal: exit?.signal ?? null };
  if (ending.kind === 'stalled') return { ...plain, kind: 'stalled' };
  if (ending.kind === 'closed' && exit?.code !== 0) return { ...exited, kind: 'closed' };
  if (ending.kind !== 'closed' && ending.kind !== 'finished') return undefined;
  // Threads may panic in any order as the server ends, so only the exit code counts from there.
  const panics = (tape.summary.panics ?? []).filter((panic) => panic.step < step);
  const known = panics.length > 0 ? await end.knownPanics() : [];
  const [fresh] = panics.filter((panic) => !known.some((other) => isSamePanic(other, panic)));
  if (fresh) {
    const panic = { place: printable(fresh.place), message: printable(fresh.message) };
    return { ...plain, kind: 'panicked', step: fresh.step, stderr: [], panic };
  }
  if (ending.kind === 'closed') return { ...exited, kind: 'closed' };
  return end.comparesExit && exit && exit.code !== 0 ? { ...exited, kind: 'at-exit' } : undefined;
}

interface FinishedRun {
  ending: Ending;
  failure: ServerFailure | undefined;
  ranUnprompted: boolean;
  endsInMidFrame: boolean;
}

/** How a run broke off. With `exit-unknown`, the server closed where the recorded one did, and gave no exit code. */
export interface RunFailure {
  kind: 'crashed' | 'stalled' | 'unframed' | 'exit-unknown';
  message: string;
}

/** Nothing if the run ended as its script does. */
export async function failureOf(run: FinishedRun, script: Script, recording?: Tape): Promise<RunFailure | undefined> {
  const { ending, failure } = run;
  if (ending.kind === 'unframed')
    return { kind: 'unframed', message: `The server's stream is not framed as expected: ${ending.reason}.` };
  if (!failure) return undefined;
  const exit = { code: failure.exitCode, signal: failure.signal };
  if (failure.panic) {
    const { place, message } = failure.panic;
    const text = `A thread panicked on step ${failure.step}, and the server went on: ${place}: ${message}`;
    return { kind: 'crashed', message: `${text.replace(/[.:\s]+$/, '')}.` };
  }
  if (failure.kind === 'at-exit')
    return {
      kind: 'crashed',
      message: `The server ${describeExit(exit)} once its client had gone, and did not before.`,
    };
  const when = failure.step === 0 ? 'right after the connection opened' : `after step ${failure.step - 1}`;
  const isAtEnd = failure.step >= script.steps;
  const hasTrailingInput = isAtEnd && (await script.lastSends(script.steps, 1))[0]?.step === script.steps;
  if (ending.kind === 'stalled') {
    // A server that waits for input has not stalled if none was sent.
    if (isAtEnd && (run.endsInMidFrame || (!hasTrailingInput && !run.ranUnprompted))) return undefined;
    return { kind: 'stalled', message: `The server sent no snapshot for ${formatDuration(ending.waitedMs)} ${when}.` };
  }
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
