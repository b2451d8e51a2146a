import type { Closer, Direction } from '../wire/profile.ts';
import { type Check, isCount, isFlag, isText, isWhole, listOf, objectOf, oneOf, orAbsent, orNull } from './check.ts';
import { parseJson } from './checksum.ts';
import type { ClockStart } from './clock.ts';
import type { Panic } from './panics.ts';
import type { TapeRecord } from './record.ts';

export interface Exit {
  code: number | null;
  signal: string | null;
}

/** docs/tape-format.md says what the keys of these four mean. */
export interface StartNote {
  binary: { path: string; sha256: string; args: string[] | null } | null;
  compiler: string | null;
  profile: string | null;
  features: string[] | null;
  cores: number;
  roots: Record<string, string>;
  seesFiles: boolean;
}

export interface FileNote {
  name: string;
  role: 'save' | 'content';
  kind: 'file' | 'folder' | 'link' | 'absent';
  size: number;
  modifiedUs: number;
  sha256: string | null;
  withheld: string | null;
  target?: string;
  isRewritten?: boolean;
}

export interface ListingNote {
  name: string;
  entries: string[];
  holdsSaves: boolean;
}

export interface VariableNote {
  name: string;
  value: string | null;
  digest: string | null;
}

interface NoteBodies {
  framing: { prefix: string };
  protocol: { version: number };
  /** An uncertain input. The server may have applied it, counted from 0, as late as `latestStep`. */
  doubt: { input: number; latestStep: number; reason: string };
  'server-waits': { waits: boolean };
  unframed: { direction: Direction; reason: string };
  mark: { text: string };
  close: { by: Closer };
  exit: Exit;
  /** The connection went on, but the tape does not. */
  cut: { reason: string };
  clock: ClockStart;
  /** The mean time from one step to the next, on the held clock. */
  period: { periodUs: number };
  /** From this step on, the clock moved while a thread of the server was still busy. */
  'outran-thread': object;
  /** sr-tape encoded some of the inputs itself, from JSONL or for a migration. */
  'encoded-inputs': object;
  start: StartNote;
  file: FileNote;
  listing: ListingNote;
  variable: VariableNote;
  /** When each process that the server started ended, as the shim writes it. */
  helpers: { ends: number[] };
  panic: Panic;
  /** The server sent this many more before it closed, and a reset of the connection lost them. */
  'lost-snapshots': { count: number };
}

/** What the recorder learned along the way. As records, these survive a crash like any frame. */
export type Note = { [Type in keyof NoteBodies]: { type: Type } & NoteBodies[Type] }[keyof NoteBodies];

export const isCloser: Check<Closer> = oneOf('client', 'server', 'recorder');
export const isExit: Check<Exit> = objectOf<Exit>({ code: orNull(isWhole), signal: orNull(isText) });

const isTexts = listOf(isText);
const isTextByName: Check<Record<string, string>> = (value): value is Record<string, string> =>
  typeof value === 'object' && value !== null && Object.values(value).every(isText);

const BODY_CHECKS: { [Type in keyof NoteBodies]: Check<NoteBodies[Type]> } = {
  framing: objectOf({ prefix: isText }),
  protocol: objectOf({ version: isWhole }),
  doubt: objectOf({ input: isCount, latestStep: isCount, reason: isText }),
  'server-waits': objectOf({ waits: isFlag }),
  unframed: objectOf({ direction: oneOf('client', 'server'), reason: isText }),
  mark: objectOf({ text: isText }),
  close: objectOf({ by: isCloser }),
  exit: isExit,
  cut: objectOf({ reason: isText }),
  clock: objectOf({ wallUs: isCount, beforeAcceptUs: isCount, afterAcceptUs: isCount, monotonicUs: orAbsent(isCount) }),
  period: objectOf({ periodUs: isCount }),
  'outran-thread': objectOf({}),
  'encoded-inputs': objectOf({}),
  start: objectOf<StartNote>({
    binary: orNull(objectOf({ path: isText, sha256: isText, args: orNull(isTexts) })),
    compiler: orNull(isText),
    profile: orNull(isText),
    features: orNull(isTexts),
    cores: isCount,
    roots: isTextByName,
    seesFiles: isFlag,
  }),
  file: objectOf<FileNote>({
    name: isText,
    role: oneOf('save', 'content'),
    kind: oneOf('file', 'folder', 'link', 'absent'),
    size: isCount,
    modifiedUs: isWhole,
    sha256: orNull(isText),
    withheld: orNull(isText),
    target: orAbsent(isText),
    isRewritten: orAbsent(isFlag),
  }),
  listing: objectOf({ name: isText, entries: isTexts, holdsSaves: isFlag }),
  variable: objectOf<VariableNote>({ name: isText, value: orNull(isText), digest: orNull(isText) }),
  helpers: objectOf({ ends: listOf(isWhole) }),
  'lost-snapshots': objectOf({ count: isCount }),
  panic: objectOf({ place: isText, message: isText }),
};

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
