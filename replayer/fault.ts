import { formatDuration } from '../base/units.ts';
import { printable } from '../base/wording.ts';
import { describeExit, type Exit } from '../store/note.ts';
import { isSamePanic, type LoggedPanic, type Panic } from '../store/panics.ts';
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
  /** Its socket was closed under it before it exited. */
  isCutOff: boolean;
  tape: Tape;
  knownPanics(): Promise<Panic[]>;
}

/** A thread that unwraps the end of its socket or its channel races with the exit, so that panic shows only now and then. */
const OF_THE_CLOSE = /UnexpectedEof|BrokenPipe|ConnectionReset|NotConnected|RecvError|SendError|Disconnected|Closed/;

export async function serverFailureOf(end: RunEnd): Promise<ServerFailure | undefined> {
  const { ending, exit, step, stderr, tape } = end;
  const plain = { step, stderr, exitCode: null, signal: null, panic: null };
  const exited = { ...plain, exitCode: exit?.code ?? null, signal: exit?.signal ?? null };
  if (ending.kind === 'stalled') return { ...plain, kind: 'stalled' };
  if (ending.kind === 'closed' && exit?.code !== 0) return { ...exited, kind: 'closed' };
  if (ending.kind !== 'closed' && ending.kind !== 'finished') return undefined;
  const isOurDoing =
    end.isCutOff && (exit?.signal === 'SIGPIPE' || exit?.code === 141 || OF_THE_CLOSE.test(stderr.join()));
  if (end.comparesExit && exit && exit.code !== 0 && !isOurDoing) return { ...exited, kind: 'at-exit' };
  const counts = (panic: LoggedPanic): boolean =>
    panic.step < step || (end.comparesExit && !OF_THE_CLOSE.test(panic.message));
  const panics = (tape.summary.panics ?? []).filter(counts);
  const known = panics.length > 0 ? await end.knownPanics() : [];
  const [fresh] = panics.filter((panic) => !known.some((other) => isSamePanic(other, panic)));
  if (fresh) {
    const panic = { place: printable(fresh.place), message: printable(fresh.message) };
    return { ...plain, kind: 'panicked', step: fresh.step, stderr: [], panic };
  }
  if (ending.kind === 'closed') return { ...exited, kind: 'closed' };
  return end.comparesExit && !exit ? { ...plain, kind: 'stalled' } : undefined;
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
  if (failure.kind === 'stalled' && ending.kind === 'finished')
    return { kind: 'stalled', message: 'The server did not exit once its client had gone, and did before.' };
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
