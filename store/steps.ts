import { SrTapeError } from '../base/error.ts';
import { formatJson } from '../wire/json-write.ts';
import { type Profile, snapshotNumber } from '../wire/profile.ts';
import type { Integer } from '../wire/value.ts';
import type { BlockEntry } from './contents.ts';
import type { Tape } from './tape.ts';

/** The first step with that tick. Ticks can stand still or go back, so every step is looked at in turn. */
export async function stepOfTick(tape: Tape, tick: Integer, profile: Profile): Promise<number> {
  let last: Integer | null = null;
  for (const block of tape.blocks) {
    using snapshots = await tape.borrowSnapshots(block);
    for (const [offset, payload] of snapshots.entries()) {
      last = snapshotNumber(payload, 'tick', profile);
      if (last === tick) return block.firstStep + offset;
    }
  }
  const known = last === null ? 'Its snapshots have no tick, so use a step.' : `Its last tick is ${last}.`;
  throw new SrTapeError('no-such-tick', `${tape.label} has no snapshot with tick ${tick}. ${known}`);
}

/** A step's snapshot, also where it does not count: after the client's close, or after a gap in a recovered tape. */
export async function snapshotAt(tape: Tape, step: number): Promise<Buffer> {
  if (step >= tape.steps) {
    for await (const record of tape.events(tape.steps)) {
      if (record.kind === 'uncounted-snapshot' && record.step === step) return record.data;
    }
  }
  return tape.snapshot(step);
}

/** How many steps `--until` asks for: up to and with a step, or a mark found by its note. */
export async function stepsUntil(
  until: string | number | undefined,
  tape: Tape | undefined,
  flag = '--until',
): Promise<number> {
  if (until === undefined) return Number.POSITIVE_INFINITY;
  if (/^\d+$/.test(String(until))) return Number(until) + 1;
  const marks = (await tape?.marks()) ?? [];
  const text = String(until);
  const mark =
    marks.find((known) => known.text === text) ??
    (text === 'mark' ? marks[0] : marks.find((known) => known.text.toLowerCase().includes(text.toLowerCase())));
  if (mark) return mark.step + 1;
  const known =
    marks.length === 0 ? 'there are no marks' : `the marks are ${formatJson(marks.map((known) => known.text))}`;
  throw new SrTapeError('no-such-mark', `${flag} takes a step or a mark's note, not "${text}": ${known}.`);
}

export async function tickAt(tape: Tape, step: number, profile: Profile): Promise<Integer | null> {
  return snapshotNumber(await tape.snapshot(step), 'tick', profile);
}

/** For steps that are mostly in order. Each block is freed as it is left, since the garbage collector would let dozens pile up. */
export class SnapshotReader {
  readonly #tape: Tape;
  #open: { block: BlockEntry; snapshots: Buffer[] & Disposable } | undefined;

  constructor(tape: Tape) {
    this.#tape = tape;
  }

  /** The result lasts until the next call. */
  async at(step: number): Promise<Buffer> {
    const block = this.#tape.blockAt(step);
    if (this.#open?.block !== block) {
      this.close();
      this.#open = { block, snapshots: await this.#tape.borrowSnapshots(block) };
    }
    return this.#open.snapshots[step - block.firstStep] as Buffer;
  }

  close(): void {
    this.#open?.snapshots[Symbol.dispose]();
    this.#open = undefined;
  }
}
