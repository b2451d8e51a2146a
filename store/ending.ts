// How the server of a tape ended it.
import { panicsOf } from './log.ts';
import { describeExit, type Exit } from './note.ts';
import type { Tape } from './tape.ts';

export interface TapeEnding {
  /** The server closed the connection, and then exited with an error or with 0. */
  kind: 'crash' | 'quit';
  /** To follow "the server". */
  description: string;
  /** The tape was updated by a build that went on, and keeps the crash only as a test. */
  isOfOlderBuild: boolean;
}

/** Another program ended it, directly or under a shell. */
const FROM_OUTSIDE = { signals: ['SIGHUP', 'SIGINT', 'SIGKILL', 'SIGTERM'], codes: [129, 130, 137, 143] };

function isFromOutside({ code, signal }: Exit): boolean {
  return FROM_OUTSIDE.signals.includes(signal ?? '') || FROM_OUTSIDE.codes.includes(code ?? 0);
}

/** Nothing unless the server ended the connection by itself, with a known exit code. */
export async function endingOf(tape: Tape): Promise<TapeEnding | undefined> {
  const { closedBy, serverExit, cutShort, steps } = tape.summary;
  if (closedBy !== 'server' || !serverExit || cutShort !== null || isFromOutside(serverExit)) return undefined;
  let isOfOlderBuild = false;
  for await (const { kind } of tape.events(steps)) isOfOlderBuild ||= kind === 'uncounted-snapshot';
  isOfOlderBuild &&= tape.header.role === 'recording';
  const description = `${describeExit(serverExit)} after step ${steps - 1}`;
  if (serverExit.code === 0) return isOfOlderBuild ? undefined : { kind: 'quit', description, isOfOlderBuild };
  const panic = (await panicsOf(tape)).find(({ step }) => step >= steps - 1);
  const cause = panic ? `, with a panic at ${panic.place}` : '';
  return { kind: 'crash', description: description + cause, isOfOlderBuild };
}
