// What changes in the snapshots on an input's own step, and never by itself. That spares most inputs an experiment.

import { formatPath, generalPath } from '../../../differ/path.ts';
import { type Criteria, diffSnapshots } from '../../../differ/snapshot.ts';
import type { Tape } from '../../../store/tape.ts';
import { bridge } from '../../../wire/migrations/snapshots.ts';
import { byAction, type Send } from './sends.ts';

export interface Traces {
  /** Kinds of change, before and now. */
  before: string[];
  now: string[];
}

/** `idle` is a run with no inputs. `criteria` must bridge the two versions. */
export async function tracesOf(
  sends: Send[],
  tapes: Record<keyof Traces | 'idle', Tape>,
  criteria: Criteria,
): Promise<Map<Send, Traces>> {
  // Some builds apply an input on the step after the one that reads it.
  const near = new Set(sends.flatMap(({ step }) => [step, step + 1]));
  const [byItself, found] = [
    new Set<string>(),
    { before: new Map<number, Map<string, string>>(), now: new Map<number, Map<string, string>>() },
  ];
  const steps = Math.min(tapes.before.steps, tapes.now.steps);
  let last: Record<keyof typeof tapes, Buffer> | undefined;
  for (let step = 0; step < steps; step++) {
    const [old, own] = [await tapes.before.snapshot(step), await tapes.now.snapshot(step)];
    const { expected: before, actual: now } = bridge(old, own, criteria.profile);
    const idle =
      step < tapes.idle.steps
        ? bridge(old, await tapes.idle.snapshot(step), criteria.profile).actual
        : (last?.idle ?? now);
    const next = { before, now, idle };
    for (const side of last ? (['before', 'now', 'idle'] as const) : []) {
      const changes = changesBetween(last?.[side] as Buffer, next[side], criteria);
      if (side !== 'idle' && near.has(step)) found[side].set(step, changes);
      else for (const change of changes.keys()) byItself.add(change);
    }
    last = next;
  }
  const [before, now] = [found.before, found.now].map((side) => {
    const kindsAt = (step: number): string[] => [
      ...new Set([...(side.get(step) ?? [])].flatMap(([change, kind]) => (byItself.has(change) ? [] : kind))),
    ];
    const countAt = (lag: number): number => sends.filter(({ step }) => kindsAt(step + lag).length > 0).length;
    const lag = Number(countAt(1) > countAt(0));
    return sends.map(({ step }) => kindsAt(step + lag));
  });
  return new Map(sends.map((send, index) => [send, { before: before?.[index] ?? [], now: now?.[index] ?? [] }]));
}

/** Each change, with its kind. A text that comes is another change than one that goes. */
function changesBetween(earlier: Buffer, later: Buffer, criteria: Criteria): Map<string, string> {
  return new Map(
    diffSnapshots(earlier, later, criteria).differences.map(({ path, kind, values }) => {
      const how = kind === 'changed' && values().actual === null ? 'removed' : kind;
      return [`${formatPath(path)} ${how}`, `${generalPath(path)} ${how}`];
    }),
  );
}

/** Those that leave no trace now, or not the one that their action mostly left. */
export function suspectsAmong(traces: Map<Send, Traces>): Send[] {
  const usual = new Map(
    Array.from(byAction([...traces.keys()]), ([action, sends]) => {
      const left = sends.map((send) => traces.get(send)?.before ?? []).filter((kinds) => kinds.length > 0);
      const isUsual = (kind: string): boolean => 2 * left.filter((kinds) => kinds.includes(kind)).length > left.length;
      return [action, [...new Set(left.flat())].filter(isUsual)];
    }),
  );
  return [...traces].flatMap(([send, { before, now }]) =>
    now.length === 0 || usual.get(send.action)?.some((kind) => before.includes(kind) && !now.includes(kind))
      ? send
      : [],
  );
}
