import { describeMoment, printable } from '../../base/wording.ts';
import { formatChanges } from '../../differ/report.ts';
import type { Recording } from '../../recorder/recording.ts';
import type { Resumption } from './reach.ts';
import type { Rewind } from './rewind.ts';

export function formatDifference({ source, firstDivergence, notes }: Resumption): string[] {
  const where = firstDivergence && describeMoment(firstDivergence.step, firstDivergence.tick);
  return [
    ...(firstDivergence
      ? [
          `On the way, this run left ${printable(source)} at ${where}:`,
          ...formatChanges(firstDivergence, { flagForAll: 'replay --all' }),
        ]
      : []),
    ...notes.map((note) => `Note: ${note}`),
  ];
}

export function describePlace({ source, step, tick }: Resumption): string {
  return `${describeMoment(step, tick)} of ${printable(source)}`;
}

export const IN_REAL_TIME =
  'A server in real time cannot wait, so it starts when the client connects. The client watches it get there, and its keys count from then on.';
export const WAITS_AT_MARK = 'A second server waits at the mark.';

/** A script that starts the binary has a hash of its own. */
export function isOnNewBinary(old: Recording, recording: Recording): boolean {
  return (
    old.server?.binary?.sha256 !== recording.server?.binary?.sha256 ||
    old.header.server.binaryHash !== recording.header.server.binaryHash
  );
}

export function describeRewind({ to }: Rewind, resumption: Resumption, old: Recording, recording: Recording): string {
  const isUnchanged = to === 'rebuilt' && recording.server?.binary !== undefined;
  const build = isOnNewBinary(old, recording) ? ' on a new binary' : isUnchanged ? ' on the same binary' : '';
  const writes = !old.past
    ? " Until the client leaves, the server's writes are private, so your saves stay as they are."
    : '';
  return `Back at ${describePlace(resumption)}${build}. Recording ${recording.header.id}.${writes}`;
}
