import { field, items, type Maybe, numberOf } from './access.ts';
import { BUILT_IN_VERSION } from './game-types.ts';
import { inNamesOf } from './migrations/snapshots.ts';
import { decodeSnapshot, type Profile } from './profile.ts';
import { type Integer, isInteger, type Value } from './value.ts';

export type TilePosition = [x: number, y: number, z: number];

/** One snapshot, as the game's own rules speak of it. Any part may be absent. */
export class GameView {
  readonly payload: Buffer;
  /** In the built-in profile's names, whatever the migrations have renamed since. Null if it is not MessagePack. */
  readonly known: Value;
  readonly player: Maybe;
  readonly #profile: Profile;
  #sent: Value | undefined;

  constructor(payload: Buffer, profile: Profile) {
    const bytes = inNamesOf(BUILT_IN_VERSION, payload, profile);
    this.payload = payload;
    this.#profile = profile;
    this.known = decodeOrNull(bytes, profile);
    if (bytes === payload) this.#sent = this.known;
    this.player = this.list('entities').find((entity) => field(entity, 'kind') === 'Player');
  }

  /** In the names that the server sent. */
  get sent(): Value {
    this.#sent ??= decodeOrNull(this.payload, this.#profile);
    return this.#sent;
  }

  get tick(): Integer | null {
    return this.#profile.numberNames.tick.map((name) => field(this.known, name)).find(isInteger) ?? null;
  }

  list(name: string): Value[] {
    return items(field(this.known, name));
  }
}

function decodeOrNull(payload: Buffer, profile: Profile): Value {
  try {
    return decodeSnapshot(payload, profile);
  } catch {
    return null;
  }
}

/** The tile that an entity or a tile is on. */
export function tileUnder(thing: Maybe): TilePosition | undefined {
  const [x, y] = [Math.floor(numberOf(field(thing, 'x'))), Math.floor(numberOf(field(thing, 'y')))];
  return Number.isFinite(x + y) ? [x, y, Math.floor(numberOf(field(thing, 'z'))) || 0] : undefined;
}
