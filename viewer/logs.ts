import { clip } from '../base/wording.ts';
import { logOf, plainLine } from '../store/log.ts';
import type { StoredResult } from '../store/result.ts';
import type { Tape } from '../store/tape.ts';
import type { LogLine, LogRow } from './model.ts';

const STEPS = { before: 10, after: 2 };
const LINES_MAX = { here: 2000, around: 20 };
const LINE_WIDTH = 2000;

/** The logs on one step, and on those around it that have any lines. The hidden divergence is never left out. */
export async function logsAround(
  tapes: Tape[],
  here: number,
  hidden: StoredResult['hiddenDivergence'] | undefined,
): Promise<LogRow[]> {
  const emptyRow = (step: number): LogRow => ({ step, sides: tapes.map(() => []) });
  const rows = new Map([[here, emptyRow(here)]]);
  for (const [side, tape] of tapes.entries()) {
    const named = [hidden?.expected, hidden?.actual][side + 2 - tapes.length];
    let omitted = 0;
    for await (const { step, text } of logOf(tape, Math.max(0, here - STEPS.before), here + STEPS.after)) {
      const row = rows.get(step) ?? emptyRow(step);
      const [lines, line] = [row.sides[side] as LogLine[], clip(plainLine(text), LINE_WIDTH)];
      const most = LINES_MAX[step === here ? 'here' : 'around'];
      // The verdict has the line without its timestamp.
      const isNamed = step === hidden?.step && !!named && line.trim().endsWith(named);
      rows.set(step, row);
      if (lines.length < most || (isNamed && lines.length < 2 * most)) {
        lines.push({ text: line, isNamed });
        omitted = 0;
      } else lines.splice(lines.length - Math.sign(omitted), 1, { text: `… and ${++omitted} more` });
    }
  }
  return [...rows.values()].sort((left, right) => left.step - right.step);
}
