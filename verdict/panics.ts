// The Rust panics that a run has printed.

import type { Run } from '../replayer/run.ts';
import { logOf } from '../store/log.ts';
import { type Panic, panicsIn } from '../store/panics.ts';

/** No panic ends a process with one of these. */
const NOT_BY_PANIC = { signals: ['SIGSEGV', 'SIGBUS', 'SIGKILL', 'SIGFPE'], shellCodes: [135, 136, 137, 139] };

/** The first and the last step on which each place panicked. */
export async function panicSteps({ tape }: Run): Promise<Map<string, { first: number; last: number }>> {
  const steps = new Map<string, { first: number; last: number }>();
  for await (const { step, text } of logOf(tape))
    for (const { place } of panicsIn(text.replace(/:?\s*$/, '')))
      steps.set(place, { first: steps.get(place)?.first ?? step, last: step });
  return steps;
}

/** The panic that failed a run. Where the server died, one that was caught, or ended only a thread on an earlier step, is not it. */
export async function fatalPanicOf(run: Run): Promise<Panic | undefined> {
  if (!run.failure || run.failure.panic) return run.failure?.panic ?? undefined;
  const { stderr, step, signal, exitCode } = run.failure;
  if (NOT_BY_PANIC.signals.includes(signal ?? '') || NOT_BY_PANIC.shellCodes.includes(exitCode ?? 0)) return undefined;
  const steps = await panicSteps(run);
  // What is printed after a snapshot still has that snapshot's step.
  return panicsIn(stderr.join('\n')).find(({ place }) => (steps.get(place)?.last ?? step) >= step - 1);
}
