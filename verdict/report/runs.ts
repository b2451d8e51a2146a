// What a report says of the runs that did not decide its verdict.
import type { Conclusion } from '../evidence.ts';
import type { Reading } from '../reading.ts';
import { checkStepping } from '../timing/checks.ts';

export function notesOnRuns({ verdict, run }: Conclusion, seen: Reading): string[] {
  const notes: string[] = [];
  if (verdict !== 'stalled' && seen.failures('stalled').length > 0)
    notes.push('One run stalled and the others did not. Either the machine paused, or the server hangs now and then.');
  if (seen.besideOthers?.isOften)
    notes.push(
      'Runs went wrong side by side, and never alone. Two of these servers may share a port, or race when the machine is busy.',
    );
  if (checkStepping(seen).isUnchecked)
    notes.push('Confirmed in stepped runs only. If the game reads a clock, check with --pace realtime.');
  if (verdict !== 'diverged') return notes;
  if (run?.fault?.reason) notes.push(run.fault.reason);
  return [...notes, ...(seen.question.startAdvice ? [seen.question.startAdvice] : [])];
}
