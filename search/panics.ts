// The Rust panics that a run has printed.
import type { Run } from '../replayer/run.ts';
import { logOf } from '../store/log.ts';

export interface Panic {
  file: string;
  place: string;
  message: string;
}

/** Before Rust 1.73 its message came first, in quotes. */
const PANIC = /panicked at (?:'(.*)', )?(.+?):(\d+)(?::\d+)?(?::\n(.*))?$/gm;
/** No panic ends a process with one of these. */
const NOT_BY_PANIC = { signals: ['SIGSEGV', 'SIGBUS', 'SIGKILL', 'SIGFPE'], shellCodes: [135, 136, 137, 139] };

function panicsIn(text: string): Panic[] {
  return Array.from(text.matchAll(PANIC), ([, quoted = '', file = '', line, message = quoted]) => ({
    file,
    place: `${file}:${line}`,
    message,
  }));
}

/** The first and the last step on which each place panicked. */
export async function panicSteps({ tape }: Run): Promise<Map<string, { first: number; last: number }>> {
  const steps = new Map<string, { first: number; last: number }>();
  for await (const { step, text } of logOf(tape))
    for (const { place } of panicsIn(text.replace(/:?\s*$/, '')))
      steps.set(place, { first: steps.get(place)?.first ?? step, last: step });
  return steps;
}

/** The panic that ended a run. One that was caught, or ended only a thread on an earlier step, is not it. */
export async function fatalPanicOf(run: Run): Promise<Panic | undefined> {
  if (!run.failure) return undefined;
  const { stderr, step, signal, exitCode } = run.failure;
  if (NOT_BY_PANIC.signals.includes(signal ?? '') || NOT_BY_PANIC.shellCodes.includes(exitCode ?? 0)) return undefined;
  const steps = await panicSteps(run);
  // What is printed after a snapshot still has that snapshot's step.
  return panicsIn(stderr.join('\n')).find(({ place }) => (steps.get(place)?.last ?? step) >= step - 1);
}
