// What a hunt has reached, and the few scripts that reach the most of it.

import { hashOf, hashOfText } from '../../base/random.ts';
import { field, word } from '../../wire/access.ts';
import { isInside, type RoomBounds } from '../../wire/game-types.ts';
import type { Value } from '../../wire/value.ts';
import { Novelty } from './novelty.ts';
import type { Spot } from './spot.ts';
import type { State } from './state.ts';

const KINDS = ['rooms', 'actions', 'verbs', 'postures', 'holdings'] as const;

export type Reached = Record<(typeof KINDS)[number], string[]> & { tiles: number };

/** The step on which one run first reached each thing, by its hash. */
export type FirstSteps = Map<number, number>;

export interface ReachedAt {
  firstSteps: FirstSteps;
  step: number;
  /** A given tape's own inputs led here. */
  isOfTape: boolean;
}

const NAMES_MAX = 200;
const AREA_SIDE = 4;

export class Reach {
  states = 0;
  hasSeenPlayer = false;
  readonly #rooms: RoomBounds[];
  readonly #seen = new Novelty();
  readonly #tiles = { all: 0, ofTapes: 0 };
  /** For each name, whether a given tape reached it. */
  readonly #names = new Map(KINDS.map((kind) => [kind, new Map<string, boolean>()]));

  constructor(rooms: RoomBounds[]) {
    this.#rooms = rooms;
  }

  get all(): Reached {
    return this.#listed(() => true, this.#tiles.all);
  }

  get beyondTapes(): Reached {
    return this.#listed((isOfTape) => !isOfTape, this.#tiles.all - this.#tiles.ofTapes);
  }

  addState({ position, posture, holdings }: State, { tile, posture: postureId }: Spot, reachedAt: ReachedAt): void {
    const [x, y, z] = tile.position;
    this.hasSeenPlayer ||= position !== undefined;
    this.states += Number(this.#seen.add(hashOf(0, tile.id, postureId, hashOfText(holdings.join('\n')))));
    this.#tiles.all += Number(this.#seen.add(hashOf(1, tile.id)));
    this.#tiles.ofTapes += Number(reachedAt.isOfTape && this.#seen.add(hashOf(2, tile.id)));
    note(hashOf(Math.floor(x / AREA_SIDE), Math.floor(y / AREA_SIDE), z), reachedAt);
    const room = position && this.#rooms.find((bounds) => isInside(bounds, x, y));
    if (room) this.#add('rooms', room.name, reachedAt);
    for (const name of posture) this.#add('postures', name, reachedAt);
    for (const name of holdings) this.#add('holdings', name, reachedAt);
  }

  addAction(action: Value, reachedAt: ReachedAt): void {
    const verb = field(field(action, word(action)), 'verb');
    this.#add('actions', word(action), reachedAt);
    if (typeof verb === 'string') this.#add('verbs', verb, reachedAt);
  }

  #add(kind: (typeof KINDS)[number], name: string, reachedAt: ReachedAt): void {
    const names = this.#names.get(kind) as Map<string, boolean>;
    if (names.has(name) || names.size < NAMES_MAX) names.set(name, reachedAt.isOfTape || !!names.get(name));
    note(hashOfText(`${kind} ${name}`), reachedAt);
  }

  #listed(isWanted: (isOfTape: boolean) => boolean, tiles: number): Reached {
    const of = (kind: (typeof KINDS)[number]): string[] =>
      [...(this.#names.get(kind) ?? [])].flatMap(([name, isOfTape]) => (isWanted(isOfTape) ? [name] : [])).sort();
    return {
      tiles,
      rooms: of('rooms'),
      actions: of('actions'),
      verbs: of('verbs'),
      postures: of('postures'),
      holdings: of('holdings'),
    };
  }
}

function note(thing: number, { firstSteps, step }: ReachedAt): void {
  if (!firstSteps.has(thing)) firstSteps.set(thing, step);
}

export interface KeptScript {
  lines: Value[][];
  firstSteps: FirstSteps;
}

const SCRIPTS_KEPT = 5;

/** Each is the one that adds the most to those before it, cut off after the last thing that it adds. */
export function widestOf(candidates: KeptScript[]): KeptScript[] {
  const [covered, chosen]: [Set<number>, KeptScript[]] = [new Set(), []];
  while (chosen.length < SCRIPTS_KEPT) {
    const gains = candidates.map((one) => ({
      one,
      gain: [...one.firstSteps].filter(([thing]) => !covered.has(thing)),
    }));
    const [best] = gains.sort((left, right) => right.gain.length - left.gain.length);
    if (!best?.gain.length) break;
    const end = best.gain.reduce((last, [, step]) => Math.max(last, step), 0);
    for (const [thing] of best.gain) covered.add(thing);
    chosen.push({
      lines: best.one.lines.slice(0, end),
      firstSteps: new Map([...best.one.firstSteps].filter(([, step]) => step <= end)),
    });
  }
  return chosen;
}
