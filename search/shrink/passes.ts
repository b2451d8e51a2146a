// The ways to make a script of inputs in time shorter.
import { hash } from 'node:crypto';
import type { Pass, Reduction } from '../minimize.ts';

/** A script as JSONL has it. Each input has a number of its own, and the line on which it stands. */
export interface Lines {
  inputs: { id: number; line: number }[];
  count: number;
}

/** A shorter try idles for this long at its end, since the fault may wait for a timer. */
export const WAIT_LINES = 100;
/** A fault that needs a timer's phase survives a cut of whole periods, and those are mostly round. */
export const ROUND_PERIODS = [300, 100, 60, 10];
/** Where a fault needs this many parts of a script, or their time, finer cuts are mostly wasted. */
const NEEDED_PARTS = 4;

export const keyOfLines = ({ count, inputs }: Lines): string =>
  hash('sha1', `${count} ${inputs.map(({ id, line }) => `${id}@${line}`)}`);

export const firstLines = ({ inputs }: Lines, count: number): Lines => ({
  count,
  inputs: inputs.filter(({ line }) => line < count),
});

/** They leave a script of which no one input can go, with its line or without, and no one idle line. The result is the same for any `jobs`. */
export function passesFor(jobs: number): Pass<Lines>[] {
  /** Tries `without(0)`, `without(1)` and so on until there is none. After a success the same index names the next part. */
  const sweep = async (reduction: Reduction<Lines>, without: (best: Lines, index: number) => Lines | undefined) => {
    for (let index = 0; ; ) {
      const candidates = Array.from(
        { length: jobs },
        (_, ahead) => without(reduction.best, index + ahead) ?? [],
      ).flat();
      if (candidates.length === 0) return;
      index += (await reduction.adoptFirst(candidates)) ?? candidates.length;
    }
  };
  /** Each cut makes every later try shorter, so all of these together cost a few whole runs. */
  const cutStretches: Pass<Lines> = async (reduction) => {
    for (
      let size = Math.ceil(reduction.best.count / 2);
      reduction.round === 0 && size > 1;
      size = Math.ceil(size / 2)
    ) {
      const before = reduction.best;
      await sweep(reduction, (best, index) =>
        index * size <= (best.inputs.at(-1)?.line ?? -1) ? withoutLines(best, index * size, size) : undefined,
      );
      if (reduction.best === before && before.count > (NEEDED_PARTS - 1) * size) return;
    }
  };
  /** A removed input leaves its line idle, so the others keep their steps. */
  const idleInputs: Pass<Lines> = async (reduction) => {
    const halved = (size: number): number =>
      size === 1 ? 0 : Math.ceil(Math.min(size, reduction.best.inputs.length) / 2);
    for (let size = reduction.round === 0 ? reduction.best.inputs.length : 1; size > 0; size = halved(size))
      await sweep(reduction, ({ inputs, count }, index) =>
        index * size < inputs.length ? { inputs: inputs.toSpliced(index * size, size), count } : undefined,
      );
  };
  const cutLinesOfInputs: Pass<Lines> = (reduction) =>
    sweep(reduction, (best, index) => best.inputs[index] && withoutLines(best, best.inputs[index].line, 1));
  return [keepLastInputs, cutStretches, idleInputs, closeUpIdleLines, cutLinesOfInputs];
}

/** A fault often needs only what came just before it, and such short tries cost little. */
async function keepLastInputs({ best, round, adopt }: Reduction<Lines>): Promise<void> {
  const tail = best.count - (best.inputs.at(-1)?.line ?? 0);
  for (let size = 1; round === 0 && size < 2 * best.inputs.length; size *= 2) {
    const kept = best.inputs.slice(-size);
    const closedUp = new Map([...new Set(kept.map(({ line }) => line))].map((line, index) => [line, index]));
    const inputs = kept.map(({ line, id }) => ({ line: closedUp.get(line) ?? 0, id }));
    const count = closedUp.size - 1 + tail;
    if (2 * count > best.count || (await adopt({ inputs, count }))) return;
  }
}

async function closeUpIdleLines(reduction: Reduction<Lines>): Promise<void> {
  // Lines after the last input are cut by the test itself.
  for (let position = 0; position < reduction.best.inputs.length; position++) {
    const from = (reduction.best.inputs[position - 1]?.line ?? -1) + 1;
    const gap = (): number => (reduction.best.inputs[position]?.line ?? from) - from;
    const closes = (size: number): Promise<boolean> => reduction.adopt(withoutLines(reduction.best, from, size));
    if (gap() <= 0 || (await closes(gap()))) continue;
    for (const period of ROUND_PERIODS) if (gap() > period) await closes(gap() - (gap() % period));
    if (gap() <= 0 || !(await closes(1))) continue;
    for (let size = gap(); size > 0; ) size = Math.min((await closes(size)) ? size : size >> 1, gap());
  }
}

function withoutLines({ inputs, count }: Lines, from: number, size: number): Lines {
  const kept = inputs.filter(({ line }) => line < from || line >= from + size);
  return {
    inputs: kept.map(({ line, id }) => ({ line: line < from ? line : line - size, id })),
    count: Math.min(count, Math.max(from, count - size) + WAIT_LINES),
  };
}
