import type { Closer } from '../wire/profile.ts';
import {
  type Check,
  type Checked,
  isCount,
  isFlag,
  isText,
  isWhole,
  listOf,
  objectOf,
  oneOf,
  orAbsent,
  orNull,
} from './check.ts';
import { parseJson } from './checksum.ts';
import type { ClockStart } from './clock.ts';
import type { Panic } from './panics.ts';
import type { TapeRecord } from './record.ts';

export interface Exit {
  code: number | null;
  signal: string | null;
}

export const isCloser: Check<Closer> = oneOf('client', 'server', 'recorder');
export const isExit: Check<Exit> = objectOf<Exit>({ code: orNull(isWhole), signal: orNull(isText) });

const isTexts = listOf(isText);
const isTextByName: Check<Record<string, string>> = (value): value is Record<string, string> =>
  typeof value === 'object' && value !== null && Object.values(value).every(isText);

/** How many steps have a world, and whether the last one's update looked for input after its snapshot. Its digests are of step 0, and of the rest. */
export const isWorldSummary = objectOf({
  steps: isCount,
  roots: listOf(isCount),
  wantedInput: isFlag,
  startDigest: isText,
  digest: isText,
  unread: isTexts,
});

/** Each type of note, with its keys. docs/tape-format.md says what they mean. */
const BODY_CHECKS = {
  framing: objectOf({ prefix: isText }),
  protocol: objectOf({ version: isWhole }),
  /** An uncertain input. The server may have applied it, counted from 0, as late as `latestStep`. */
  doubt: objectOf({ input: isCount, latestStep: isCount, reason: isText }),
  'server-waits': objectOf({ waits: isFlag }),
  unframed: objectOf({ direction: oneOf('client', 'server'), reason: isText }),
  mark: objectOf({ text: isText }),
  close: objectOf({ by: isCloser }),
  exit: isExit,
  /** The connection went on, but the tape does not. */
  cut: objectOf({ reason: isText }),
  clock: objectOf<ClockStart>({
    wallUs: isCount,
    beforeAcceptUs: isCount,
    afterAcceptUs: isCount,
    monotonicUs: orAbsent(isCount),
  }),
  /** The mean time from one step to the next, on the held clock. */
  period: objectOf({ periodUs: isCount }),
  /** A wait ended while a thread of the server was still busy. If the clock moved for that, the step took so long on it. */
  'outran-thread': objectOf({
    length: orAbsent(objectOf({ wholeNs: isCount, sleptNs: isCount, pollsNs: listOf(isCount) })),
  }),
  /** sr-tape encoded some of the inputs itself, from JSONL or for a migration. */
  'encoded-inputs': objectOf({}),
  start: objectOf({
    binary: orNull(objectOf({ path: isText, sha256: isText, args: orNull(isTexts) })),
    compiler: orNull(isText),
    profile: orNull(isText),
    features: orNull(isTexts),
    cores: isCount,
    roots: isTextByName,
    seesFiles: isFlag,
  }),
  file: objectOf({
    name: isText,
    role: oneOf('save', 'content', 'overwritten'),
    kind: oneOf('file', 'folder', 'link', 'absent'),
    size: isCount,
    modifiedUs: isWhole,
    extraNs: orAbsent(isCount),
    sha256: orNull(isText),
    withheld: orNull(isText),
    target: orAbsent(isText),
    isRewritten: orAbsent(isFlag),
    isBlank: orAbsent(isFlag),
  }),
  listing: objectOf({ name: isText, entries: isTexts, holdsSaves: isFlag }),
  variable: objectOf({ name: isText, value: orNull(isText), digest: orNull(isText) }),
  /** When each process that the server started ended, as the shim writes it. */
  helpers: objectOf({ ends: listOf(isWhole), first: orAbsent(isCount) }),
  /** Where the server found its socket full, as the shim writes it. */
  'full-socket': objectOf({ refusals: listOf(isWhole), first: isCount }),
  /** Inputs that the server has been sent and has not read, in base64, with the position of the first among all. */
  'unread-inputs': objectOf({ first: isCount, payloads: isTexts }),
  /** The server sent this many more before it closed, and a reset of the connection lost them. */
  'lost-snapshots': objectOf({ count: isCount }),
  panic: objectOf<Panic>({ place: isText, message: isText }),
  world: isWorldSummary,
};

type NoteType = keyof typeof BODY_CHECKS;
type NoteBody<Type extends NoteType> = Checked<(typeof BODY_CHECKS)[Type]>;

/** What the recorder learned along the way. As records, these survive a crash like any frame. */
export type Note = { [Type in NoteType]: { type: Type } & NoteBody<Type> }[NoteType];

export type StartNote = NoteBody<'start'>;
export type FileNote = NoteBody<'file'>;
export type ListingNote = NoteBody<'listing'>;
export type VariableNote = NoteBody<'variable'>;

function isNote(value: unknown): value is Note {
  return Object.entries(BODY_CHECKS).some(([type, check]) => check(value) && Reflect.get(value, 'type') === type);
}

export function noteRecord(note: Note, step: number, timeUs: number): TapeRecord {
  return { kind: 'note', step, timeUs, data: Buffer.from(JSON.stringify(note)) };
}

/** Nothing for other records, and for notes of a type that a later release added. */
export function noteOf(record: TapeRecord): Note | undefined {
  if (record.kind !== 'note') return undefined;
  const note = parseJson(record.data.toString());
  return isNote(note) ? note : undefined;
}

export function describeExit({ code, signal }: Exit): string {
  return signal ? `was killed by ${signal}` : `exited with code ${code}`;
}
