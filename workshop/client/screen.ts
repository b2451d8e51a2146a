import { formatDuration } from '../../base/units.ts';
import { clip, printable } from '../../base/wording.ts';
import type { Checklist } from '../../corpus/checklist/checklist.ts';
import type { Profile } from '../../wire/profile.ts';
import { snapshotLines } from '../../wire/snapshot-text.ts';
import type { Value } from '../../wire/value.ts';
import { drawMap, MAP_LEGEND } from './map.ts';
import type { RoomTimer } from './room-timer.ts';

export interface ScreenState {
  snapshot: Value;
  profile: Profile;
  timer: RoomTimer;
  checklist: Checklist | undefined;
  /** The last line: a notice, or the note being typed. */
  status: string;
}

const KEYS_HELP = 'arrows/wasd/yubn move  e use  +/- stance  p pause  h hub  ! WRONG  q quit';
const MAP_RADIUS = 8;
const FIXED_LINES = 5;

/** The live view, as exactly `rows` lines of at most `columns` characters. */
export function drawScreen(
  { snapshot, profile, timer, checklist, status }: ScreenState,
  columns: number,
  rows: number,
): string[] {
  const { heading, clock, details } = snapshotLines(snapshot, profile);
  const height = Math.max(3, rows - FIXED_LINES);
  const map = drawMap(snapshot, MAP_RADIUS, Math.min(MAP_RADIUS, (height - 1) >> 1));
  const room = timer.current;
  const best = room?.bestMs === undefined ? '' : `, best ${formatDuration(room.bestMs)}`;
  const here = checklist?.items.filter((item) => item.room === null || item.room === room?.room) ?? [];
  const checks = here.map(({ check, ticked }) => `[${ticked ? 'x' : ' '}] ${printable(check)}`);
  const done = checklist ? [`Checklist: ${checklist.progress}`] : [];
  // A crowd's list is long, and must not push the rest off the screen.
  const isEntity = (line: string): boolean => /^Entities|rel:/.test(line);
  const side = [...done, ...checks, ...details.filter((line) => !isEntity(line)), ...details.filter(isEntity)];
  const body = Array.from(
    { length: height },
    (_, row) => `${(map[row] ?? '').padEnd(4 * MAP_RADIUS + 1)} | ${side[row]?.replace(/(?<=\S) +/g, ' ') ?? ''}`,
  );
  const place = room ? `${room.room} ${formatDuration(room.stayMs)}${best}` : '(unknown room)';
  return [
    heading.replace(/^=== | ===$/g, ''),
    `${clock} | ${place}`,
    ...body,
    MAP_LEGEND,
    KEYS_HELP,
    printable(status),
  ].map((line) => clip(line, columns - 1));
}
