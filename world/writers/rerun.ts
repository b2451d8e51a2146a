import type { Tape } from '../../store/tape.ts';
import type { WorldState } from '../state.ts';
import { TracedLines } from './lines.ts';
import { type Write, WriterTrace } from './trace.ts';

/** Makes a run again, with the same entropy, as far as `lastStep`. */
export type Rerun = (trace: WriterTrace, lastStep: number) => Promise<AsyncDisposable & { tape: Tape }>;

export interface Traced {
  lines: TracedLines;
  /** By `keyOfValue`. */
  writes: Map<string, Write[]>;
}

/** Each is read again at every line. */
export const WATCHED_MAX = 24;

export const keyOfValue = (entity: number | undefined, root: number): string => `${entity} ${root}`;

/** The writes to some values on some steps. */
export async function traceWriters(
  rerun: Rerun,
  { head }: WorldState,
  steps: number[],
  wanted: [entity: number, root: number][],
  signal: AbortSignal | undefined,
): Promise<Traced> {
  const values = new Map(
    wanted.map(([entity, root]) => [keyOfValue(entity, root), { entity, type: head.roots[root]?.name ?? '' }]),
  );
  using trace = new WriterTrace(steps, [...values.values()], signal);
  await using _run = await rerun(trace, steps.at(-1) ?? 0);
  const writes = new Map([...values.keys()].map((key, index) => [key, trace.writes[index] ?? []]));
  return { lines: await TracedLines.of(trace), writes };
}

/** A step's writes, and what the value was before them. Nothing unless they end in `bytes`, as those of the first run did. */
export function writesOn(
  all: Write[] | undefined,
  step: number,
  bytes: string | undefined,
): { before: string | undefined; writes: Write[] } | undefined {
  if (!all || all.findLast((write) => write.step <= step)?.bytes !== bytes) return undefined;
  const own = all.filter((write) => write.step === step);
  // A call that has called back into the game is one write.
  const isPartOfNext = ({ stack }: Write, index: number): boolean => {
    const next = own[index + 1];
    return !!next?.isAfterCall && stack.length > 0 && next.stack.join() === stack.join();
  };
  return {
    before: all.findLast((write) => write.step < step)?.bytes,
    writes: own.filter((write, index) => !isPartOfNext(write, index)),
  };
}
