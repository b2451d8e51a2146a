import { clip } from '../base/wording.ts';
import { logOf, plainLine } from '../store/care/log.ts';
import type { Tape } from '../store/tape.ts';
import type { LogRow } from './model.ts';

const STEPS = { before: 10, after: 2 };
const LINES_MAX = { here: 2000, around: 20 };
const LINE_WIDTH = 2000;

/** The logs on one step, and on those around it that have any lines. */
export async function logsAround(tapes: Tape[], here: number): Promise<LogRow[]> {
  const emptyRow = (step: number): LogRow => ({ step, sides: tapes.map(() => []) });
  const rows = new Map([[here, emptyRow(here)]]);
  for (const [side, tape] of tapes.entries()) {
    const counts = new Map<number, number>();
    for await (const { step, text } of logOf(tape, Math.max(0, here - STEPS.before), here + STEPS.after)) {
      const row = rows.get(step) ?? emptyRow(step);
      const [lines, count] = [row.sides[side] as string[], (counts.get(step) ?? 0) + 1];
      const most = LINES_MAX[step === here ? 'here' : 'around'];
      rows.set(step, row);
      counts.set(step, count);
      lines[Math.min(count - 1, most)] =
        count > most ? `… and ${count - most} more` : clip(plainLine(text), LINE_WIDTH);
    }
  }
  return [...rows.values()].sort((left, right) => left.step - right.step);
}
