// Each change of one value, with the line that made it.

import { SrTapeError } from '../base/error.ts';
import { formatPath, type Path, type PathPattern } from '../differ/path.ts';
import { tickAt } from '../store/steps.ts';
import { formatJson } from '../wire/json-write.ts';
import type { Profile } from '../wire/profile.ts';
import type { Integer, Value } from '../wire/value.ts';
import { selectIn } from './select.ts';
import type { WorldState } from './state.ts';
import { keyOfValue, type Rerun, traceWriters, WATCHED_MAX, writesOn } from './writers/rerun.ts';
import { type Writer, writerOf } from './writers/writer.ts';

/** With no `before` the value came, and with no `value` it went. */
export interface HistoryEntry {
  step: number;
  tick: Integer | null;
  path: string;
  before?: Value;
  value?: Value;
  writtenAt: Writer | null;
}

/** A component or a resource that changed on a step, where the pattern leads. */
interface Changed {
  step: number;
  entity: number;
  root: number;
  path: Path;
  bytes: [before: string | undefined, after: string | undefined];
  /** What each entity that it may name was called on that step. */
  nameOf(entity: number): string;
}

type Edit = Pick<HistoryEntry, 'path' | 'before' | 'value'>;

/** `state` has not been advanced. Without `rerun`, no line is named. */
export async function historyOf(
  state: WorldState,
  pattern: PathPattern,
  steps: number,
  { rerun, profile, signal }: { rerun: Rerun | undefined; profile: Profile; signal: AbortSignal | undefined },
): Promise<HistoryEntry[]> {
  const editsOf = ({ root, path, nameOf }: Changed, bytes: Changed['bytes']): Edit[] => {
    const [before, after] = bytes.map((own) => {
      const selected = own === undefined ? [] : selectIn(state.valueOf(root, own, { nameOf }), path, pattern);
      return new Map(selected.map(([at, value]) => [formatPath(at), value]));
    }) as [Map<string, Value>, Map<string, Value>];
    const edits = [...new Set([...before.keys(), ...after.keys()])].map((at) => ({
      path: at,
      before: before.get(at),
      value: after.get(at),
    }));
    return edits.filter((edit) => formatJson({ same: edit.before }) !== formatJson({ same: edit.value }));
  };
  const changes = await changesUnder(state, pattern, steps, (changed) => editsOf(changed, changed.bytes).length > 0);
  const wanted = changes.map(({ entity, root }): [number, number] => [entity, root]);
  const trace =
    rerun &&
    changes.length > 0 &&
    (await traceWriters(rerun, state, [...new Set(changes.map(({ step }) => step))], wanted, signal));
  const entries: HistoryEntry[] = [];
  for (const changed of changes) {
    const { step, entity, root, bytes } = changed;
    const found = trace ? writesOn(trace.writes.get(keyOfValue(entity, root)), step, bytes[1]) : undefined;
    const [tick, writes] = [
      await tickAt(state.tape, step, profile),
      found && found.before === bytes[0] ? found.writes : [undefined],
    ];
    for (const [index, write] of writes.entries()) {
      const edits = editsOf(changed, write ? [index === 0 ? bytes[0] : writes[index - 1]?.bytes, write.bytes] : bytes);
      const writtenAt = trace && write && edits.length > 0 ? await writerOf(trace.lines.chainsOf(write)) : null;
      entries.push(...edits.map((edit) => ({ step, tick, ...edit, writtenAt })));
    }
  }
  return entries;
}

async function changesUnder(
  state: WorldState,
  pattern: PathPattern,
  steps: number,
  matters: (changed: Changed) => boolean,
): Promise<Changed[]> {
  const [changes, known] = [[] as Changed[], new Map<string, { path: Path; bytes: string | undefined }>()];
  // An entity keeps the last name that it had, so that what was said of it on earlier steps stays true.
  const names = new Map<number, string>();
  const nameOf = (entity: number): string => {
    if (state.entities.has(entity) || !names.has(entity)) names.set(entity, state.nameOf(entity));
    return names.get(entity) as string;
  };
  const matched = new Set<string>();
  while (state.step + 1 < Math.min(steps, state.steps)) {
    await state.advance();
    for (const [entity, roots] of state.changed) {
      for (const root of roots) {
        const [key, bytes] = [keyOfValue(entity, root), state.entities.get(entity)?.get(root)];
        const before = known.get(key);
        const path = (bytes === undefined && before?.path) || [
          ...state.pathOf(entity),
          { field: state.names[root] as string },
        ];
        if (!pattern.covers(path) && !pattern.leadsThrough(path)) continue;
        const changed: Changed = { step: state.step, entity, root, path, bytes: [before?.bytes, bytes], nameOf };
        if (bytes === undefined) known.delete(key);
        else known.set(key, { path, bytes });
        if (!matters(changed)) continue;
        changes.push(changed);
        if (matched.add(key).size > WATCHED_MAX)
          throw new SrTapeError(
            'bad-path',
            `${pattern.text} names more than ${WATCHED_MAX} values. Name one, such as ${formatPath(path)}.`,
          );
      }
    }
  }
  return changes;
}
