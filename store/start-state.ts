// What went into a run besides its inputs and its clock: its files, its variables, and how it was built.
import { hash } from 'node:crypto';
import { BLOCK_STEPS } from './block-draft.ts';
import { type FileNote, type ListingNote, type Note, noteOf, type StartNote, type VariableNote } from './note.ts';
import type { Tape } from './tape.ts';

export interface TapeFile extends FileNote {
  /** A save's, if the tape has them all. */
  bytes?: Buffer;
}

export type FileTime = Pick<FileNote, 'modifiedUs' | 'extraNs'>;

export interface StartState {
  /** A tape before format 4 has none. */
  start: StartNote | undefined;
  /** With this entropy, folders are listed in the tape's order. */
  entropy: string | undefined;
  /** Each by its name. */
  files: Map<string, TapeFile>;
  listings: Map<string, ListingNote>;
  variables: Map<string, VariableNote>;
  helperEnds: number[];
  /** The numbers of a `Refusal` for each time that the server found its socket full. */
  refusals: number[];
  /** Saves that the session changed or made without reading them, as they were before. Only later play can want them. */
  overwritten: Map<string, TapeFile>;
  /** Somebody is to play on from it, on a tape that must replay without this one. */
  isPlayedOn?: boolean;
  /** Its live play has changed the user's files, and may still do so. */
  originals?: OriginalsFrom;
}

/** The folder in which live play keeps what it changes, and the place in its list at which one server started. */
export interface OriginalsFrom {
  folder: string;
  offset: number;
}

/** Takes a note for a tape, and the bytes that go with it. */
export type StartWriter = (note: Note, bytes?: Buffer) => Promise<void>;

export type Refusal = [frame: number, offset: number, failedWrites: number];

export function refusalsIn({ refusals }: StartState): Refusal[] {
  return Array.from({ length: refusals.length / 3 }, (_, index) => refusals.slice(3 * index, 3 * index + 3) as Refusal);
}

export const sha256OfBytes = (bytes: Buffer): string => hash('sha256', bytes);

const states = new WeakMap<Tape, Promise<StartState>>();

export function startStateOf(tape: Tape): Promise<StartState> {
  const state = states.get(tape) ?? read(tape);
  states.set(tape, state);
  return state;
}

/** A later note on a name takes the place of an earlier one. */
async function read(tape: Tape): Promise<StartState> {
  const state: StartState = {
    start: undefined,
    entropy: tape.header.entropy ?? undefined,
    files: new Map(),
    listings: new Map(),
    variables: new Map(),
    helperEnds: [],
    refusals: [],
    overwritten: new Map(),
  };
  const pieces = new Map<TapeFile, Buffer[]>();
  let attached: Buffer[] = [];
  for (const first of tape.summary.startStateSteps ?? []) {
    for await (const record of tape.events(first)) {
      if (record.kind === 'snapshot' && record.step >= first + BLOCK_STEPS) break;
      if (record.step < first || record.step >= first + BLOCK_STEPS) continue;
      if (record.kind === 'attachment') attached.push(record.data);
      const note = noteOf(record);
      if (note?.type === 'start') state.start = note;
      else if (note?.type === 'listing') state.listings.set(note.name, note);
      else if (note?.type === 'variable') state.variables.set(note.name, note);
      else if (note?.type === 'helpers') state.helperEnds = overlaid(state.helperEnds, note.ends, note.first);
      else if (note?.type === 'full-socket') state.refusals = overlaid(state.refusals, note.refusals, note.first);
      else if (note?.type === 'file') {
        attached = [];
        (note.role === 'overwritten' ? state.overwritten : state.files).set(note.name, note);
        pieces.set(note, attached);
      }
    }
  }
  for (const file of [...state.files.values(), ...state.overwritten.values()]) {
    if (file.role === 'content' || file.sha256 === null || file.withheld !== null) continue;
    const bytes = Buffer.concat(pieces.get(file) ?? []).subarray(0, file.size);
    if (sha256OfBytes(bytes) === file.sha256) file.bytes = bytes;
    else file.withheld = 'the tape ends before all of it';
  }
  return state;
}

function overlaid(known: number[], newer: number[], first = known.length): number[] {
  return known.slice(0, first).concat(newer, known.slice(first + newer.length));
}

/** For other inputs than the tape's, to which its times and its frames mean nothing. */
export const withoutTiming = (start: StartState): StartState => ({ ...start, helperEnds: [], refusals: [] });

/** A save that was absent counts too, since one may be there now. */
export function hasSaves({ files }: StartState): boolean {
  return [...files.values()].some(({ role, kind }) => role === 'save' && kind !== 'folder');
}

/** The names of the saves that a replay starts from. */
export function savesIn({ files }: StartState): string[] {
  return [...files.values()].flatMap(({ name, bytes }) => (bytes ? [plainName(name)] : []));
}

/** As `show` prints it. */
export function describeStartState({ start, files, overwritten, listings, variables }: StartState): object {
  const all = <Item extends object>(items: Map<string, Item>): object[] =>
    [...items.values()].map((item) => ({ ...item, type: undefined, bytes: undefined }));
  return {
    start: start ? { ...start, type: undefined } : null,
    files: [...all(files), ...all(overwritten)],
    listings: all(listings),
    variables: all(variables),
  };
}

export const plainName = (name: string): string => name.replace(/^\.\/(?=.)/, '');
