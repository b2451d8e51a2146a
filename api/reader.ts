import { Script } from '../store/script.ts';
import type { Tape } from '../store/tape.ts';
import { readBatch } from '../wire/jsonl.ts';
import { decodeSnapshot, type Profile, snapshotNumber } from '../wire/profile.ts';
import { toPlain } from './plain.ts';

/** One step of a tape. */
export interface Step {
  /** Counted from 0. */
  step: number;
  tick: number | bigint | null;
  /** The snapshot's original bytes, without the length prefix. */
  bytes: Buffer;
  /** The snapshot as plain values with named fields. It is decoded each time that it is read. */
  readonly snapshot: unknown;
  /** The inputs whose effect this snapshot is the first to show. */
  inputs: unknown[];
}

/** An open tape. Iterating over it gives each step, in memory that does not grow with its length. */
export interface TapeReader extends AsyncIterable<Step>, AsyncDisposable {
  id: string;
  name: string | null;
  steps: number;
  /** False if its recorder was killed, or is still running. */
  complete: boolean;
  marks(): Promise<{ step: number; text: string }[]>;
  /** One step's snapshot, as plain values. */
  snapshot(step: number): Promise<unknown>;
  close(): Promise<void>;
}

export function readerOf(tape: Tape, profile: Profile): TapeReader {
  const plain = (bytes: Buffer): unknown => toPlain(decodeSnapshot(bytes, profile));
  async function* steps(): AsyncGenerator<Step> {
    for await (const { step, inputs } of (await Script.ofTape(tape)).plans()) {
      if (step >= tape.steps) return;
      const bytes = await tape.snapshot(step);
      yield {
        step,
        bytes,
        tick: snapshotNumber(bytes, 'tick', profile),
        inputs: inputs.flatMap(({ payload }) => readBatch(payload, profile).inputs.map(toPlain)),
        get snapshot() {
          return plain(bytes);
        },
      };
    }
  }
  return {
    id: tape.header.id,
    name: tape.header.name,
    steps: tape.steps,
    complete: tape.summary.complete,
    marks: () => tape.marks(),
    snapshot: async (step) => plain(await tape.snapshot(step)),
    close: () => tape.close(),
    [Symbol.asyncIterator]: steps,
    [Symbol.asyncDispose]: () => tape.close(),
  };
}
