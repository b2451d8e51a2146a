import { SrTapeError } from '../base/error.ts';
import { masked, maskedLine, maskedWords } from '../base/secrets.ts';
import { BLOCK_STEPS } from './block-draft.ts';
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
import { isCloser, isExit, isWorldSummary, noteOf } from './note.ts';
import type { LoggedPanic } from './panics.ts';
import type { TapeRecord } from './record.ts';

export const FORMAT_VERSION = 4;

/** A copy of a tape keeps its format, and so its bytes. */
export function formatOf(header: TapeHeader): number {
  return header.format ?? (header.entropy === undefined ? 1 : 2);
}

export function newerFormat(label: string, version: number): SrTapeError {
  const message = `${label} is in tape format ${version}, and this sr-tape reads up to ${FORMAT_VERSION}.`;
  return new SrTapeError('newer-format', `${message} Upgrade sr-tape to open it.`);
}

/** For a version that was read from damaged bytes. */
export function upgradeHint(version: number): string {
  return version > FORMAT_VERSION ? ` (if it really is format ${version}, upgrade sr-tape)` : '';
}

/** An id becomes a folder's name, so an imported one is checked. */
export const isTapeId: Check<string> = (value): value is string => isText(value) && /^[0-9a-z]{10}$/.test(value);

/** What a tape was recorded against. It is shown and compared, and never run. */
export type ServerOrigin = Checked<typeof isOrigin>;

const isOrigin = objectOf({
  /** The build as the user named it. */
  build: isText,
  /** These are null for a server that was already running. */
  command: orNull(isText),
  args: orNull(listOf(isText)),
  cwd: orNull(isText),
  binaryHash: orNull(isText),
  gitCommit: orNull(isText),
});

/** For a server of which only the name is known. */
export function unknownOrigin(build: string): ServerOrigin {
  return { build, command: null, args: null, cwd: null, binaryHash: null, gitCommit: null };
}

/** It also makes their secrets known, so that the server's log is masked by them. */
export function maskedOrigin(origin: ServerOrigin): ServerOrigin {
  const args = origin.args && maskedWords(origin.args);
  const command = origin.command && maskedLine(origin.command);
  return { ...origin, args, command, build: maskedLine(origin.build) };
}

export function maskedHeader(header: TapeHeader): TapeHeader {
  return { ...header, server: maskedOrigin(header.server), source: header.source && masked(header.source) };
}

/** The flags in a command line that change what a server simulates. */
export function startFlagsIn(command: string): string[] {
  return command.match(/(?<=\s)(--test-mode|--seed[\s=]+\S+)(?=\s|$)/g) ?? [];
}

/** What is known when a tape begins. */
export type TapeHeader = Checked<typeof isHeader>;

export const isHeader = objectOf({
  /** Formats 1 and 2 lack it. */
  format: orAbsent(oneOf<number>(3, FORMAT_VERSION)),
  id: isTapeId,
  name: orNull(isText),
  role: oneOf('recording', 'run'),
  createdAt: isText,
  toolVersion: isText,
  os: isText,
  /** The gate of a recording, or `shim` if it needed none; or the pace of a run, or of the run that updated it. */
  timing: isText,
  /** The tape or file that a run replayed, or that a resumed or recovered tape came from. */
  source: orNull(isText),
  /** The last step that a resumed tape took from there. */
  resumedAfter: orAbsent(isCount),
  server: isOrigin,
  /** What the server's randomness was served from, or null. Format 1 lacks it. */
  entropy: orAbsent(orNull(isText)),
  /** The other stored run of the same report. */
  comparedWith: orAbsent(isText),
  /** What `export --without` took out. */
  leftOut: orAbsent(listOf(isText)),
});

/** What the records add up to. */
export type TapeSummary = Checked<typeof isSummary>;

export const isSummary = objectOf({
  records: isCount,
  steps: isCount,
  inputs: isCount,
  uncertainInputs: isCount,
  marks: isCount,
  /** Of the records' data, before compression. */
  bytes: isCount,
  durationMs: isCount,
  /** True when the tape holds the connection to its end. */
  complete: isFlag,
  prefix: orNull(isText),
  protocolVersion: orNull(isWhole),
  closedBy: orNull(isCloser),
  serverExit: orNull(isExit),
  serverWaits: isFlag,
  unframed: orNull(isText),
  cutShort: orNull(isText),
  /** How many steps, from 0, have their clock on the tape. Format 1 lacks this and the rest. */
  clockSteps: orAbsent(isCount),
  /** The mean time from one of those steps to the next, on that clock. */
  periodUs: orAbsent(isCount),
  /** The first step on which a wait ended while a thread was busy. */
  outranThreadAt: orAbsent(isCount),
  /** Some inputs are not a real client's bytes. */
  encodedInputs: orAbsent(isFlag),
  /** Of each stretch of 256 steps that has records of the start state, the first step. Formats 1 to 3 lack the rest. */
  startStateSteps: orAbsent(listOf(isCount)),
  panics: orAbsent(listOf(objectOf<LoggedPanic>({ place: isText, message: isText, step: isCount }))),
  lostSnapshots: orAbsent(isCount),
  /** How long after the last snapshot the server's exit was seen. */
  exitMs: orAbsent(isCount),
  world: orAbsent(isWorldSummary),
});

export function emptySummary(): TapeSummary {
  return {
    records: 0,
    steps: 0,
    inputs: 0,
    uncertainInputs: 0,
    marks: 0,
    bytes: 0,
    durationMs: 0,
    complete: false,
    prefix: null,
    protocolVersion: null,
    closedBy: null,
    serverExit: null,
    serverWaits: false,
    unframed: null,
    cutShort: null,
  };
}

const START_STATE_NOTES = ['start', 'file', 'listing', 'variable', 'helpers', 'full-socket'];

export function tally(summary: TapeSummary, record: TapeRecord): void {
  summary.records++;
  summary.bytes += record.data.length;
  if (record.kind === 'input') summary.inputs++;
  const isNextClock =
    record.kind === 'clock' && record.step === summary.steps && record.step === (summary.clockSteps ?? 0);
  if (isNextClock) summary.clockSteps = record.step + 1;
  if (record.kind === 'snapshot') {
    summary.steps++;
    summary.durationMs = Math.max(0, Math.round(record.timeUs / 1000));
  }
  const note = noteOf(record);
  if (note?.type === 'exit') summary.exitMs = Math.max(0, Math.round(record.timeUs / 1000) - summary.durationMs);
  if (record.kind === 'attachment' || START_STATE_NOTES.includes(note?.type ?? ''))
    summary.startStateSteps = [...new Set(summary.startStateSteps).add(record.step - (record.step % BLOCK_STEPS))];
  else if (note?.type === 'panic')
    summary.panics = [...(summary.panics ?? []), { place: note.place, message: note.message, step: record.step }];
  else if (note?.type === 'doubt') summary.uncertainInputs++;
  else if (note?.type === 'mark') summary.marks++;
  else if (note?.type === 'framing') summary.prefix = note.prefix;
  else if (note?.type === 'protocol') summary.protocolVersion ??= note.version;
  else if (note?.type === 'close') summary.closedBy ??= note.by;
  else if (note?.type === 'exit') summary.serverExit = { code: note.code, signal: note.signal };
  else if (note?.type === 'server-waits') summary.serverWaits = note.waits;
  else if (note?.type === 'unframed') summary.unframed ??= `the ${note.direction}'s stream: ${note.reason}`;
  else if (note?.type === 'period') summary.periodUs = note.periodUs;
  else if (note?.type === 'outran-thread') summary.outranThreadAt ??= record.step;
  else if (note?.type === 'encoded-inputs') summary.encodedInputs = true;
  else if (note?.type === 'lost-snapshots') summary.lostSnapshots = note.count;
  else if (note?.type === 'world') summary.world = note;
  else if (note?.type === 'cut') summary.cutShort ??= note.reason;
}

/** An uncertain input, counted from 0, and the step on which it turned out to belong. */
export interface Move {
  input: number;
  step: number;
}

/** What replays have established. The records themselves never change. */
export interface Annotations {
  moves: Move[];
  /** With `moves` applied, this many steps replayed exactly, so inputs in them are certain. */
  settledSteps: number;
  /** For a run: what was concluded about it. `resultIn` reads it. */
  result?: unknown;
}

export const NO_ANNOTATIONS: Annotations = { moves: [], settledSteps: 0 };

export const isAnnotations: Check<Annotations> = objectOf<Omit<Annotations, 'result'>>({
  moves: listOf(objectOf<Move>({ input: isCount, step: isCount })),
  settledSteps: isCount,
});
