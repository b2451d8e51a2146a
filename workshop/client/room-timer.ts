import { existsSync } from 'node:fs';
import * as z from 'zod';
import { SrTapeError } from '../../base/error.ts';
import { readTextFile } from '../../base/text-file.ts';
import { writeFileWhole } from '../../store/outputs.ts';

const STATS = z.looseObject({ rooms: z.record(z.string(), z.looseObject({ bestMs: z.number() })) });

export interface RoomTime {
  room: string;
  /** In all of this session. */
  totalMs: number;
  bestMs: number | undefined;
  isNewBest: boolean;
}

/** Times each stay in a room, from door to door, and keeps the shortest in a file. */
export class RoomTimer {
  readonly #path: string;
  readonly #stats: z.output<typeof STATS>;
  readonly #times = new Map<string, RoomTime>();
  #stay: { room: string | undefined; since: number; cameIn: boolean } | undefined;
  #now = 0;

  private constructor(path: string, stats: z.output<typeof STATS>) {
    this.#path = path;
    this.#stats = stats;
  }

  static async load(path: string): Promise<RoomTimer> {
    const text = existsSync(path) ? await readTextFile(path) : '{"rooms":{}}';
    try {
      return new RoomTimer(path, STATS.parse(JSON.parse(text)));
    } catch {
      throw new SrTapeError(
        'bad-stats',
        `${path} does not hold room times. Remove it, or name another file with --stats.`,
      );
    }
  }

  get current(): (RoomTime & { stayMs: number }) | undefined {
    const { room, since = 0 } = this.#stay ?? {};
    return room === undefined ? undefined : { ...this.#timeOf(room), stayMs: this.#now - since };
  }

  get times(): RoomTime[] {
    return [...this.#times.values()];
  }

  /** `counts` says whether a stay that ends now may set a best. */
  observe(room: string | undefined, now: number, counts: (room: string) => boolean): void {
    const stay = this.#stay;
    const time = stay?.room === undefined ? undefined : this.#timeOf(stay.room);
    if (time) time.totalMs += now - this.#now;
    this.#now = now;
    if (stay && stay.room === room) return;
    this.#stay = { room, since: now, cameIn: stay !== undefined };
    if (!time || !stay?.cameIn || !counts(time.room)) return;
    const stayMs = Math.round(now - stay.since);
    if (stayMs < (time.bestMs ?? Number.POSITIVE_INFINITY)) [time.bestMs, time.isNewBest] = [stayMs, true];
  }

  /** The player is put somewhere else, and so has neither left this room nor entered the next by a door. */
  breakOff(): void {
    this.#stay = undefined;
  }

  async save(): Promise<void> {
    if (!this.times.some(({ isNewBest }) => isNewBest)) return;
    // Another session may have saved its times since this one began.
    const saved = (await RoomTimer.load(this.#path)).#stats;
    const bests = this.times.flatMap(({ room, bestMs = 0, isNewBest }) =>
      isNewBest && bestMs < (saved.rooms[room]?.bestMs ?? Number.POSITIVE_INFINITY) ? [[room, { bestMs }]] : [],
    );
    const stats = { ...saved, rooms: { ...saved.rooms, ...Object.fromEntries(bests) } };
    if (bests.length > 0) await writeFileWhole(this.#path, `${JSON.stringify(stats, null, 2)}\n`);
  }

  #timeOf(room: string): RoomTime {
    const time = this.#times.get(room) ?? {
      room,
      totalMs: 0,
      bestMs: this.#stats.rooms[room]?.bestMs,
      isNewBest: false,
    };
    this.#times.set(room, time);
    return time;
  }
}
