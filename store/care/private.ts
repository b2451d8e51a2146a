// What a tape says about the machine that made it, and how to leave that out.

import { homedir } from 'node:os';
import { basename, isAbsolute } from 'node:path';
import { logBytesMasker } from '../../base/secrets.ts';
import { logOf } from '../log.ts';
import { startFlagsIn, type TapeHeader } from '../metadata.ts';
import { type Note, noteOf, noteRecord } from '../note.ts';
import type { TapeRecord } from '../record.ts';
import type { Tape } from '../tape.ts';

export const PRIVATE_PARTS = ['paths', 'args', 'log', 'saves', 'world'] as const;

export type PrivatePart = (typeof PRIVATE_PARTS)[number];

const LEFT_OUT = '(left out)';

/** A command line has both paths and arguments, so it goes with either. */
export function headerWithout(parts: string[], whole: TapeHeader): TapeHeader {
  const header = parts.length === 0 ? whole : { ...whole, leftOut: [...new Set([...(whole.leftOut ?? []), ...parts])] };
  const [paths, args] = [parts.includes('paths'), parts.includes('args')];
  if (!paths && !args) return header;
  const { server, source } = header;
  const startFlags = args ? [] : startFlagsIn(server.command ?? '');
  return {
    ...header,
    source: paths && source ? source.replace(/^.*[/\\]/s, '') : source,
    server: {
      ...server,
      build: /^[\w.:-]+$/.test(server.build) ? server.build : LEFT_OUT,
      command: server.command && [LEFT_OUT, ...startFlags].join(' '),
      args: args ? null : server.args,
      cwd: paths ? null : server.cwd,
    },
  };
}

const WITHHELD = 'it was left out of this copy';

function noteWithout(parts: string[], note: Note): Note | undefined {
  const [paths, args, log, saves] = PRIVATE_PARTS.map((part) => parts.includes(part));
  if (note.type === 'panic' && log)
    return { ...note, place: paths ? note.place.replace(/^\/.*\/(?=src\/)/, '/') : note.place, message: '' };
  if (note.type === 'world' && parts.includes('world')) return undefined;
  if (note.type === 'variable' && args) return undefined;
  if ((note.type === 'file' || note.type === 'listing') && paths && isAbsolute(note.name)) return undefined;
  if (note.type === 'file' && note.role === 'overwritten' && saves) return undefined;
  if (note.type === 'file' && note.role === 'save' && note.sha256 !== null && saves)
    return { ...note, withheld: WITHHELD };
  if (note.type !== 'start' || !(paths || args)) return note;
  const { binary, roots } = note;
  const hasPath = binary?.args?.some((arg) => /[/\\]/.test(arg));
  const shown = binary && {
    ...binary,
    path: paths ? basename(binary.path) : binary.path,
    args: args || (paths && hasPath) ? null : binary.args,
  };
  return { ...note, binary: shown, roots: paths ? {} : roots };
}

/** Gives each record of a tape, in order, as a copy without those parts is to have it. Its secrets are masked. */
export function recordsWithout(parts: string[]): (record: TapeRecord) => TapeRecord | undefined {
  const maskedBytes = logBytesMasker();
  let keepsAttachments = true;
  return (record) => {
    const { kind, step, timeUs, data } = record;
    if (kind === 'attachment') return keepsAttachments ? record : undefined;
    if (kind === 'world' || kind === 'world-head') return parts.includes('world') ? undefined : record;
    if (kind === 'log') {
      if (parts.includes('log')) return undefined;
      const safe = maskedBytes(data);
      return safe === data ? record : { ...record, data: safe };
    }
    const note = noteOf(record);
    const kept = note && noteWithout(parts, note);
    if (note?.type === 'file') keepsAttachments = kept === note;
    return kept === note ? record : kept && noteRecord(kept, step, timeUs);
  };
}

/** Of the parts that stay, those that seem to have a path. In the log, that is this user's home folder or the server's. */
export async function partsWithPaths(parts: PrivatePart[], tape: Tape): Promise<PrivatePart[]> {
  const { cwd, args } = tape.header.server;
  const folders = [homedir(), cwd ?? ''].filter(({ length }) => length > 1);
  const hasPath = (text: string): boolean => folders.some((folder) => text.includes(folder));
  const found: PrivatePart[] = !parts.includes('args') && args?.some((arg) => /[/\\]/.test(arg)) ? ['args'] : [];
  for await (const { text } of parts.includes('log') ? [] : logOf(tape)) if (hasPath(text)) return [...found, 'log'];
  return found;
}
