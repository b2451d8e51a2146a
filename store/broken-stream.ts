// Where a server's stream stopped being one snapshot after another.
import { HIGHEST_LIMITS } from '../wire/limits.ts';
import { Span } from '../wire/read.ts';
import { refusalsIn, startStateOf } from './start-state.ts';
import type { Tape } from './tape.ts';

export function isWholeValue(payload: Buffer): boolean {
  return Span.of(payload, HIGHEST_LIMITS.depthMax)?.end === payload.length;
}

/** The first step that cannot be trusted. A write that was given up in mid-frame has the next frame's bytes for its rest. */
export async function breakOf(tape: Tape): Promise<{ step: number; whenFull: boolean } | undefined> {
  const refusals = refusalsIn(await startStateOf(tape));
  const cutSteps = new Set(refusals.flatMap(([frame, offset]) => (frame > 0 && offset > 0 ? [frame] : [])));
  const isMangled = async (step: number): Promise<boolean> =>
    step > 0 && step < tape.steps && !isWholeValue(await tape.snapshot(step)) && isWholeValue(await tape.snapshot(0));
  for (const step of cutSteps) if (await isMangled(step)) return { step, whenFull: true };
  if (!tape.summary.unframed?.startsWith('the server') || tape.steps === 0) return undefined;
  const last = tape.steps - 1;
  const step = cutSteps.has(last) || (await isMangled(last)) ? last : tape.steps;
  return { step, whenFull: cutSteps.has(step) };
}
