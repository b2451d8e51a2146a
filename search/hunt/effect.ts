import type { TilePosition } from '../../wire/view.ts';
import type { Spot } from './spot.ts';

const VOTES_MAX = 16;
/** A move that works less often than this on open ground is no use for getting anywhere. */
const RELIABLE_SHARE = 0.7;
const STRIDE_MAX = 8;

/** The value that most of the recent votes were for, if one has a majority. */
class Majority<Choice extends number | TilePosition> {
  choice: Choice | undefined;
  lead = 0;

  vote(choice: Choice): void {
    if (this.lead === 0) this.choice = choice;
    this.lead = Math.min(VOTES_MAX, this.lead + (String(choice) === String(this.choice) ? 1 : -1));
  }
}

/** What one action usually does in one posture. */
export class Effect {
  /** It takes the player here from anywhere. */
  destination: TilePosition | undefined;
  /** Or it goes `stride` times this far, when it works at all. */
  direction: TilePosition | undefined;
  stride = 0;
  readonly #shift = new Majority<TilePosition>();
  readonly #arrival = new Majority<TilePosition>();
  readonly #posture = new Majority<number>();
  #moved = 0;
  #heldUp = 0;

  get posture(): number | undefined {
    return this.#posture.choice;
  }

  /** The direction, if the move can be counted on. */
  get unit(): TilePosition | undefined {
    return this.#moved >= RELIABLE_SHARE * (this.#moved + this.#heldUp) ? this.direction : undefined;
  }

  observe(from: Spot, to: Spot, wasOpen: boolean): void {
    this.#posture.vote(to.posture);
    if (to.tile === from.tile) {
      this.#heldUp += Number(wasOpen);
      return;
    }
    this.#moved++;
    this.#arrival.vote(to.tile.position);
    this.#shift.vote(to.tile.position.map((part, axis) => part - (from.tile.position[axis] as number)) as TilePosition);
    const shift = this.#shift.choice as TilePosition;
    const stride = Math.max(...shift.map(Math.abs));
    const isLine = stride <= STRIDE_MAX && shift.every((part) => part % stride === 0);
    this.destination = this.#arrival.lead > this.#shift.lead + 1 ? this.#arrival.choice : undefined;
    this.direction = isLine && !this.destination ? (shift.map((part) => part / stride) as TilePosition) : undefined;
    this.stride = stride;
  }
}
