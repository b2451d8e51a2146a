// What a hunt has learned of one setting: its tiles, and what each action does.

import { hashOf, hashOfText } from '../../base/random.ts';
import type { TilePosition } from '../../wire/view.ts';
import type { Action } from './action-set.ts';
import { Effect } from './effect.ts';
import { isSameSpot, type Spot, type Tile } from './spot.ts';

/** A kind of tile is taken to be solid once this many of them have been bumped, and none entered. */
const SOLID_AFTER = 8;
const HELD_UP_STEPS = 16;
/** On a map without end, all tiles are forgotten at this count. */
const TILES_MAX = 100_000;
const POSTURES_MAX = 64;
const SIDE = 2 ** 21;

const SIDES: TilePosition[] = [
  [1, 0, 0],
  [-1, 0, 0],
  [0, 1, 0],
  [0, -1, 0],
];

export type Effects = Map<number, Map<Action, Effect>>;

const isJump = (from: Spot, to: Spot): boolean =>
  to.tile.position.some((part, axis) => Math.abs(part - (from.tile.position[axis] as number)) > (axis === 2 ? 0 : 1));

export class LearnedMap {
  readonly id: number;
  /** Steps learned from so far. */
  clock = 0;
  visitedCount = 0;
  /** Each that the player has had, with the values that it consists of. */
  readonly postures: Map<number, string[]> = new Map();
  readonly #tiles = new Map<number, Tile>();
  /** By posture. They hold on any map, so the settings of a hunt share them. */
  readonly #effects: Effects;
  readonly #teleports = new Set<Action>();
  readonly #bumpsByKind = new Map<string | undefined, number>();
  readonly #enteredKinds = new Set<string | undefined>();

  constructor(id: number, effects: Effects) {
    this.id = id;
    this.#effects = effects;
  }

  tileAt(x: number, y: number, z: number): Tile {
    const key = (z * SIDE + x) * SIDE + y;
    let tile = this.#tiles.get(key);
    if (tile) return tile;
    tile = {
      position: [x, y, z],
      id: hashOf(this.id, x, y, z),
      kind: undefined,
      isVisited: false,
      steps: 0,
      isBumped: false,
    };
    this.#tiles.set(key, tile);
    return tile;
  }

  /** Those that were seen or played, and are not yet forgotten. */
  get known(): Tile[] {
    return [...this.#tiles.values()].filter(
      ({ kind, isVisited, isBumped }) => kind !== undefined || isVisited || isBumped,
    );
  }

  spotOf(position: TilePosition, postureNames: string[]): Spot {
    if (this.#tiles.size > TILES_MAX) this.#tiles.clear();
    const posture = hashOfText(postureNames.join('\n'));
    if (this.postures.size < POSTURES_MAX) this.postures.set(posture, postureNames);
    return { tile: this.tileAt(...position), posture };
  }

  effectOf(posture: number, action: Action): Effect | undefined {
    return this.#effects.get(posture)?.get(action);
  }

  movesSomewhere(action: Action): boolean {
    for (const effects of this.#effects.values()) if (effects.get(action)?.unit) return true;
    return false;
  }

  changesPosture(action: Action): boolean {
    return [...this.#effects].some(([posture, effects]) => (effects.get(action)?.posture ?? posture) !== posture);
  }

  teleports(action: Action): boolean {
    return this.#teleports.has(action);
  }

  /** How many tiles a move covers in a posture; 0 where none works. */
  gaitOf(posture: number): number {
    let gait = 0;
    for (const effect of this.#effects.get(posture)?.values() ?? [])
      if (effect.unit) gait = Math.max(gait, effect.stride);
    return gait;
  }

  seeTile(position: TilePosition, kind: string): void {
    const tile = this.tileAt(...position);
    // A door that has opened.
    if (tile.kind !== kind && tile.kind !== undefined) [tile.isBumped, tile.id] = [false, hashOf(tile.id)];
    tile.kind = kind;
  }

  enter(tile: Tile): void {
    this.visitedCount += Number(!tile.isVisited);
    tile.isVisited = true;
    tile.steps++;
    this.#enteredKinds.add(tile.kind);
  }

  isSolid({ kind }: Tile): boolean {
    return kind !== undefined && !this.#enteredKinds.has(kind) && (this.#bumpsByKind.get(kind) ?? 0) >= SOLID_AFTER;
  }

  /** A way may lead through it. */
  isWalkable({ isVisited, isBumped, kind }: Tile): boolean {
    return isVisited || (!isBumped && kind !== undefined && this.#enteredKinds.has(kind));
  }

  isDeadEnd(tile: Tile): boolean {
    let ways = 0;
    for (const side of SIDES) {
      const next = this.#beside(tile, side);
      if (!next.isBumped || next.isVisited) ways += Number(!this.isSolid(next));
      if (ways > 1) return false;
    }
    return true;
  }

  /** The next tile in the direction in which an action usually moves. */
  facedBy({ tile, posture }: Spot, action: Action): Tile | undefined {
    const unit = this.effectOf(posture, action)?.unit;
    return unit && this.#beside(tile, unit);
  }

  /** With `forgives`, it does not count on being held up where it was before. */
  predict(from: Spot, action: Action, forgives = false): Spot {
    const surprise = from.tile.surprises?.get(hashOf(from.posture, action.id));
    const holds = surprise && (forgives ? surprise.until === Number.POSITIVE_INFINITY : surprise.until > this.clock);
    return holds ? surprise.to : this.#usual(from, action);
  }

  learn(from: Spot, action: Action, to: Spot): void {
    this.clock++;
    const effect = this.effectOf(from.posture, action) ?? new Effect();
    this.#effects.set(from.posture, (this.#effects.get(from.posture) ?? new Map()).set(action, effect));
    const faced = this.facedBy(from, action);
    const isStraight = effect.unit?.filter(Boolean).length === 1;
    if (to.tile === from.tile && faced && isStraight && !faced.isVisited && !faced.isBumped) {
      faced.isBumped = true;
      this.#bumpsByKind.set(faced.kind, (this.#bumpsByKind.get(faced.kind) ?? 0) + 1);
    }
    const aimedAt = effect.direction && this.#beside(from.tile, effect.direction);
    // Stairs lead to another floor only from where they are.
    if (to.tile.position[2] === from.tile.position[2]) effect.observe(from, to, aimedAt?.isVisited ?? false);
    if (effect.destination) this.#teleports.add(action);
    else if (effect.unit && to.tile !== from.tile) this.#teleports.delete(action);
    this.#noteSurprise(from, action, to);
  }

  learnPassage(from: Spot, action: Action, to: Spot): void {
    if (!isJump(from, to)) return;
    from.tile.passages = [...(from.tile.passages ?? []).filter(({ id }) => id !== action.id), action];
    this.#noteSurprise(from, action, to);
  }

  #noteSurprise(from: Spot, action: Action, to: Spot): void {
    const [usual, key] = [this.#usual(from, action), hashOf(from.posture, action.id)];
    if (isSameSpot(usual, to)) return void from.tile.surprises?.delete(key);
    from.tile.surprises ??= new Map();
    const times = (from.tile.surprises.get(key)?.times ?? 0) + 1;
    const until = isJump(from, to)
      ? Number.POSITIVE_INFINITY
      : this.clock + HELD_UP_STEPS * 4 ** Math.min(times - 1, 4);
    from.tile.surprises.set(key, { to, times, until });
  }

  #usual(from: Spot, action: Action): Spot {
    const effect = this.effectOf(from.posture, action);
    if (!effect) return from;
    const { unit, destination, posture = from.posture } = effect;
    let tile = destination ? this.tileAt(...destination) : from.tile;
    for (let stride = 0; unit && stride < effect.stride; stride++) {
      const next = this.#beside(tile, unit);
      if (!next.isVisited && (next.isBumped || this.isSolid(next))) break;
      tile = next;
    }
    return { tile, posture };
  }

  #beside({ position: [x, y, z] }: Tile, [dx, dy, dz]: TilePosition): Tile {
    return this.tileAt(x + dx, y + dy, z + dz);
  }
}
