// What a report says of the clock, the threads and the network that its run had.
import { scheduleOf } from '../../builds/entropy.ts';
import type { RunOptions } from '../../replayer/options.ts';
import type { Decision } from '../decide.ts';

/** Under this, two periods differ only by how their samples were rounded. */
const PERIOD_CHANGE_MIN = 0.01;

const UNREPEATABLE = {
  free: 'This run had free threads and the addresses that the system gave it, so --entropy may not repeat it.',
  loose:
    'A thread had to run out of turn, since it spins with no call or blocks in one that sr-tape does not see. So --entropy may not repeat this run.',
};

const NETWORKS = {
  split: 'Each input came in pieces, and was whole only on its own step.',
  full: 'Writes were cut short, where the socket does not block. That can put inputs off, so only the stream was checked.',
};

const inMs = (us: number): string => `${(us / 1000).toFixed(1)} ms`;

export function notesOnRuntime({ verdict, run, rival, reference }: Decision, options: RunOptions): string[] {
  if (!run) return [];
  const notes = options.network ? [NETWORKS[options.network]] : [];
  const { clockSteps = 0, periodUs: before, outranThreadAt = Number.POSITIVE_INFINITY } = reference?.summary ?? {};
  const after = run.tape.summary.periodUs;
  if (before && after && clockSteps === run.tape.steps && Math.abs(after / before - 1) > PERIOD_CHANGE_MIN)
    notes.push(`This build asks for another length of sleep: a step takes ${inMs(after)}, and took ${inMs(before)}.`);
  if (options.entropy !== undefined && run.entropy === undefined)
    notes.push('--entropy had no effect, since the server did not run under the shim.');
  if (verdict === 'identical' || verdict === 'recorded') return notes;
  const [late] = [run, rival].flatMap((one) => scheduleOf(one?.entropy ?? '').late ?? []);
  if (late)
    notes.push(
      `In one run, a thread's work on step ${late.step} took ${inMs(late.lengthUs)} on the clock, and outlasted a wait for it.`,
    );
  if (run.unrepeatable && verdict !== 'diverged') notes.push(UNREPEATABLE[run.unrepeatable]);
  else if (run.entropy !== undefined && run.entropy === rival?.entropy)
    notes.push(
      'Runs with the same entropy disagree, so --entropy does not repeat this one. The process id, rdtsc or another process may be the cause.',
    );
  if (verdict !== 'diverged' && verdict !== 'nondeterministic' && verdict !== 'inconclusive') return notes;
  if (clockSteps > 0 && !run.usedShim && verdict !== 'inconclusive')
    notes.push("The tape's clock was not used, since the server did not run under the shim. That may be the cause.");
  if (!late && outranThreadAt <= (run.divergedAt ?? -1))
    notes.push(
      `From step ${outranThreadAt} on, waits in the reference ended while a thread was busy. How far that had got is not on the tape.`,
    );
  return notes;
}
