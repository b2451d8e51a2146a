import { join } from 'node:path';
import { encode } from '@msgpack/msgpack';
import { SILENT } from '../../base/reporter.ts';
import { newHeader } from '../../store/header.ts';
import { type ServerOrigin, unknownOrigin } from '../../store/metadata.ts';
import { type Note, noteRecord } from '../../store/note.ts';
import type { TapeRecord } from '../../store/record.ts';
import { Store, type Workspace } from '../../store/store.ts';
import { DEFAULT_LIMITS } from '../../wire/limits.ts';
import { buildProfile } from '../../wire/profile.ts';

export function storeIn(dir: string): Store {
  return new Store(join(dir, 'recordings'), DEFAULT_LIMITS.frameBytesMax);
}

/** For a test that calls the store's commands in its own process. */
export function workspaceIn(dir: string): Workspace {
  return { store: storeIn(dir), profile: buildProfile(), reporter: SILENT };
}

export interface TapePlan {
  name?: string;
  /** Payloads, or values to encode. */
  snapshots: Iterable<unknown> | AsyncIterable<unknown>;
  inputs?: [step: number, payload: Uint8Array][];
  logs?: [step: number, line: string][];
  notes?: [step: number, note: Note][];
  records?: [step: number, kind: TapeRecord['kind'], data: Uint8Array][];
  server?: Partial<ServerOrigin>;
  closedBy?: 'client' | 'server';
}

/** Stores a tape with just these records, and gives its id. */
export async function writeTape(dir: string, plan: TapePlan): Promise<string> {
  const server = { ...unknownOrigin('planned'), ...plan.server };
  const header = newHeader({ name: plan.name ?? null, role: 'recording', timing: 'window', source: null, server });
  const writer = storeIn(dir).create(header);
  let step = 0;
  const add = (kind: TapeRecord['kind'], data: Uint8Array): void =>
    writer.append({ kind, step, timeUs: step * 50_000, data: Buffer.from(data) });
  const addEvents = (): void => {
    for (const [at, payload] of plan.inputs ?? []) if (at === step) add('input', payload);
    for (const [at, line] of plan.logs ?? []) if (at === step) add('log', Buffer.from(`${line}\n`));
    for (const [at, kind, data] of plan.records ?? []) if (at === step) add(kind, data);
    for (const [at, note] of plan.notes ?? []) if (at === step) writer.append(noteRecord(note, step, step * 50_000));
  };
  for await (const snapshot of plan.snapshots) {
    addEvents();
    add('snapshot', snapshot instanceof Uint8Array ? snapshot : encode(snapshot, { useBigInt64: true }));
    step++;
    await writer.caughtUp();
  }
  addEvents();
  writer.append(noteRecord({ type: 'close', by: plan.closedBy ?? 'client' }, step, step * 50_000));
  await writer.close();
  if (writer.failure) throw new Error(writer.failure);
  return header.id;
}

export async function recordsOf(dir: string, reference: string, ...kinds: TapeRecord['kind'][]): Promise<TapeRecord[]> {
  await using tape = await storeIn(dir).open(reference);
  const records: TapeRecord[] = [];
  for await (const record of tape.records())
    if (kinds.length === 0 || kinds.includes(record.kind)) records.push(record);
  return records;
}

export async function payloadsOf(dir: string, reference: string, ...kinds: TapeRecord['kind'][]): Promise<Buffer[]> {
  return (await recordsOf(dir, reference, ...kinds)).map(({ data }) => data);
}
