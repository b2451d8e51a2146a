// A tape as text that a line diff can compare. It holds nothing that varies between two runs that agree.
import { printable } from '../base/wording.ts';
import type { Difference } from '../differ/change.ts';
import { formatPath } from '../differ/path.ts';
import { Rules } from '../differ/rules.ts';
import { diffSnapshots } from '../differ/snapshot.ts';
import { Script } from '../store/script.ts';
import type { Tape } from '../store/tape.ts';
import { formatJson } from '../wire/json-write.ts';
import { describeInput, readBatch } from '../wire/jsonl.ts';
import { decodeSnapshot, type Profile } from '../wire/profile.ts';
import { type Value, WireMap } from '../wire/value.ts';
import { worldLinesOf } from '../world/dump.ts';

/** The lines of one step at a time: its inputs, its marks, and what changed since the step before. */
export async function* dumpOf(tape: Tape, profile: Profile): AsyncGenerator<string[]> {
  const criteria = { profile, rules: new Rules({}) };
  const [marks, world] = [await tape.marks(), worldLinesOf(tape, profile)];
  yield [`name ${formatJson(tape.header.name)}`, `steps ${tape.steps}`];
  let before: Buffer | undefined;
  for await (const { step, inputs } of (await Script.ofTape(tape)).plans()) {
    const snapshot = step < tape.steps ? await tape.snapshot(step) : undefined;
    const changes =
      snapshot &&
      (before
        ? diffSnapshots(before, snapshot, criteria).differences.map(describeChange)
        : firstLines(snapshot, profile));
    const lines = [
      ...inputs.flatMap(({ payload }) => inputLines(payload, profile)),
      ...marks.filter((mark) => mark.step === step).map(({ text }) => `mark ${formatJson(text)}`),
      ...(changes ?? []),
      ...((await world.next()).value ?? []),
    ];
    before = snapshot;
    yield lines.map((line) => `step ${step}: ${printable(line)}`);
  }
}

function inputLines(payload: Buffer, profile: Profile): string[] {
  const { inputs, error } = readBatch(payload, profile);
  if (error?.rejectsBatch) return [`input bytes ${payload.toString('hex')}`];
  return inputs.map((input) => `input ${describeInput(input, profile)}`);
}

/** Only the new value, so that a line differs between two tapes only if that does. */
function describeChange({ path, kind, values }: Difference): string {
  const { actual } = values();
  const what = actual === undefined ? 'is gone' : `${kind === 'reordered' ? 'in order' : '='} ${formatJson(actual)}`;
  return `${formatPath(path) || '(snapshot)'} ${what}`;
}

/** A line for each field at the top, and for each item of a list there. */
function firstLines(snapshot: Buffer, profile: Profile): string[] {
  let value: Value;
  try {
    value = decodeSnapshot(snapshot, profile);
  } catch {
    return [`(snapshot) bytes ${snapshot.toString('hex')}`];
  }
  if (!(value instanceof WireMap)) return [`(snapshot) = ${formatJson(value)}`];
  return value.entries.flatMap(([key, member]) => {
    const name = formatPath([{ field: typeof key === 'string' ? key : formatJson(key) }]);
    const isList = Array.isArray(member) && member.length > 0;
    return isList ? member.map((item) => `${name}[] = ${formatJson(item)}`) : [`${name} = ${formatJson(member)}`];
  });
}
