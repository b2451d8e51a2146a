import { SrTapeError } from '../base/error.ts';
import { type Warn, withoutRepeats } from '../base/reporter.ts';
import { didYouMean } from '../base/suggest.ts';
import { readLines } from '../base/text-file.ts';
import { field, items, soleEntry } from './access.ts';
import { Batches, IDLE } from './batches.ts';
import { inspectFrame, type Observation } from './inspect.ts';
import { JsonError, parseJsonValues } from './json-read.ts';
import { formatJson } from './json-write.ts';
import { otherFormsOf, refuseAmbiguous } from './migrations/inputs.ts';
import { toWireForm, withNames } from './naming.ts';
import { prefixSize } from './prefix.ts';
import type { Profile } from './profile.ts';
import { decode } from './read.ts';
import { itemShape, memberShape, type Shape, withoutOption } from './shape.ts';
import { type Integer, type Value, WireMap } from './value.ts';
import { encode } from './write.ts';

export interface Batch {
  /** With named fields. Empty where the server must reject the frame. */
  inputs: Value[];
  /** The worst thing wrong with the frame. */
  error: Observation | undefined;
}

/** What a client frame asks of the server. */
export function readBatch(payload: Buffer, profile: Profile): Batch {
  const batch = readAsProfile(payload, profile);
  // The profile describes one version, and the frame may be of another.
  const isOfOtherVersion =
    batch.error && otherFormsOf(payload, profile).some((form) => !readAsProfile(form, profile).error);
  if (!isOfOtherVersion) return batch;
  const named = withNames(decode(payload, profile.limits.depthMax), profile.shapes.client);
  return { inputs: items(named), error: undefined };
}

function readAsProfile(payload: Buffer, profile: Profile): Batch {
  const errors: Observation[] = [];
  const span = inspectFrame(payload, 'client', profile, (seen) => {
    if (seen.severity === 'error' && !errors.some((error) => error.rejectsBatch === seen.rejectsBatch))
      errors.push(seen);
  });
  const error = errors.find(({ rejectsBatch }) => rejectsBatch) ?? errors[0];
  const named = span && !error?.rejectsBatch ? withNames(span.value(), profile.shapes.client) : [];
  return { inputs: items(named), error };
}

export function formatLine(inputs: Value[]): string {
  return formatJson(inputs, { widenFloats: true });
}

/** The frame that the test client sends for these inputs. */
export function encodeBatch(inputs: Value[], profile: Profile): Buffer {
  return encode(toWireForm(inputs, profile.shapes.client));
}

/** One batch for each line. A blank line is an idle tick. */
export async function readJsonl(path: string, profile: Profile, warn: Warn): Promise<Batches> {
  const [batches, warnEachOnce] = [new Batches(), withoutRepeats(warn)];
  for await (const lines of readLines(path))
    for (const line of lines) batches.push(parseBatch(line, `${path}:${batches.length + 1}`, profile, warnEachOnce));
  return batches;
}

/** One line as the frame to send. `where` names it in messages. */
export function parseBatch(line: string, where: string, profile: Profile, warn: Warn): Buffer {
  const inputs = parseLine(line, where, profile);
  if (inputs.length === 0) return IDLE;
  const payload = encodeBatch(inputs, profile);
  const limit = Math.min(profile.limits.frameBytesMax, 256 ** prefixSize(profile.prefix ?? 'u32be') - 1);
  if (payload.length > limit) {
    const setting = limit === profile.limits.frameBytesMax ? 'limits.frameBytesMax' : 'profile.prefix';
    throw badLine(where, `this batch takes ${payload.length} bytes, and a frame holds ${limit} (${setting}).`);
  }
  const { error } = readBatch(payload, profile);
  const problem = error && `${error.path.replace(/^\[\]\.?/, '') || 'an input'}: ${error.message}`;
  if (error?.rejectsBatch) throw badLine(where, `${problem}. The server would drop the whole line.`);
  refuseAmbiguous(payload, where, profile);
  const unknownIn = (values: Value[]): string[] =>
    values.flatMap((input) => unknownNames(input, itemShape(profile.shapes.client)));
  const isOfOtherVersion = otherFormsOf(payload, profile).some(
    (form) => unknownIn(readAsProfile(form, profile).inputs).length === 0,
  );
  const unknown = isOfOtherVersion ? [] : unknownIn(inputs);
  for (const message of problem ? [`${problem}.`, ...unknown] : unknown)
    warn(`${where}: ${message} It is sent as written.`, message);
  return payload;
}

function parseLine(line: string, where: string, profile: Profile): Value[] {
  let values: Value[];
  try {
    values = [...parseJsonValues(line, profile.limits.depthMax)];
  } catch (error) {
    if (!(error instanceof JsonError)) throw error;
    const hint = error.column > line.trimEnd().length ? ' A batch must stand on one line.' : '';
    throw badLine(`${where}:${error.column}`, `${error.message}.${hint}`);
  }
  const [value = []] = values;
  if (values.length > 1) throw badLine(where, 'there are several values on this line. Put its inputs in one array.');
  if (value instanceof WireMap) return [value];
  if (Array.isArray(value)) return value;
  throw badLine(where, 'expected an array of inputs, such as [{"tick":3,"action":"MoveNorth"}].');
}

function unknownNames(value: Value, declared: Shape): string[] {
  const shape = withoutOption(declared);
  if (shape.kind !== 'enum' && shape.kind !== 'struct') return [];
  const known = shape.kind === 'enum' ? shape.variants : shape.fields;
  const check = (name: Value): string[] => {
    if (typeof name !== 'string' || known.has(name)) return [];
    const what = shape.kind === 'enum' ? shape.name : `field of ${shape.name}`;
    return [`${formatJson(name)} is not a known ${what}.${didYouMean(name, known.keys())}`];
  };
  if (!(value instanceof WireMap)) return shape.kind === 'enum' ? check(value) : [];
  return value.entries.flatMap(([key, item]) => [...check(key), ...unknownNames(item, memberShape(shape, key))]);
}

function badLine(where: string, message: string): SrTapeError {
  return new SrTapeError('bad-jsonl', `${where}: ${message}`);
}

/** An input's action alone, where it has one: `MoveNorth`, or `Interact {"verb":"Talk"}`. */
export function describeInput(input: Value, { fieldNames }: Profile): string {
  const action = field(input, fieldNames.action) ?? input;
  const bare = (value: Value): string =>
    typeof value === 'string' ? formatJson(value).slice(1, -1) : formatJson(value);
  return (soleEntry(action) ?? [action]).map(bare).join(' ');
}

/** One input with the profile's names for its fields. */
export function inputOf(tick: Integer, action: Value, { fieldNames }: Profile): WireMap {
  return WireMap.of({ [fieldNames.tick]: tick, [fieldNames.action]: action });
}
