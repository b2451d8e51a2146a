// Chooses one player's actions: it walks to the nearest thing that nobody has tried.
import { hashOf, hashOfText, type Random } from '../../base/random.ts';
import type { Areas } from './areas.ts';
import type { Hazards } from './hazards.ts';
import type { Errands } from './interactions.ts';
import type { Atlas } from './learned-map.ts';
import type { Novelty } from './novelty.ts';
import {
  type Attempt,
  CURIOSITIES,
  type Curiosity,
  EACH_ACTION,
  EACH_ERRAND,
  EACH_SEQUEL,
  ERRAND_AGAIN,
} from './novelty-rules.ts';
import { type Action, type Repertoire, WAIT } from './repertoire.ts';
import { type Leg, routeFrom } from './route.ts';
import { isSameSpot, type Spot, type Tile } from './spot.ts';
import type { State } from './state.ts';

/** What the explorers of one world share. */
export interface Knowledge {
  atlas: Atlas;
  areas: Areas;
  errands: Errands;
  hazards: Hazards;
  tried: Novelty;
  repertoire: Repertoire;
}

const BOUT_STEPS = 100;
/** A search that finds nothing covers the whole map, so it is not soon repeated. */
const REST_STEPS = 400;
/** For faults that need an order of actions, or time, which no state shows. */
const WHIM = { weight: 1, actions: 12, repeatsMax: 8, waitSteps: 60 };

const TRIP = { everySteps: 400, stepsMax: 400 };

export class Explorer {
  readonly #knowledge: Knowledge;
  readonly #random: Random;
  readonly #episode: number;
  /** It runs every errand on sight. Some explorers do not, so that the world is also seen with empty pockets. */
  readonly #isEager: boolean;
  readonly #playsAtRandom: boolean;
  readonly #restingUntil = new Map<Curiosity, number>();
  #steps = 0;
  #bout: { curiosity: Curiosity; until: number } | undefined;
  #route: Leg[] = [];
  #trip: { to: Tile; until: number } | undefined;
  #nextTripAt = TRIP.everySteps;
  #whims: Action[] = [];
  /** Errands that gave an item. Until something is lost there is nothing there to take, so a try would show nothing. */
  readonly #spent = new Set<number>();
  #last: Attempt | undefined;
  #lastErrand: Action | undefined;
  #here: { spot: Spot; holdings: number; held: number; offered: Action[] } | undefined;

  constructor(knowledge: Knowledge, random: Random, episode: number, playsAtRandom: boolean) {
    this.#knowledge = knowledge;
    this.#random = random;
    this.#episode = episode;
    this.#isEager = episode % 4 !== 3;
    this.#playsAtRandom = playsAtRandom;
  }

  arrive(spot: Spot, { holdings, offers }: State): void {
    const { atlas, errands, repertoire } = this.#knowledge;
    if (this.#last) {
      const { from, action, held } = this.#last;
      const isPlain = repertoire.plain.includes(action);
      this.#lastErrand = isPlain ? undefined : action;
      if (isPlain) atlas.learn(from, action, spot);
      if (holdings.length < held) this.#spent.clear();
      if (holdings.length > held) {
        const errand = isPlain ? { ...action, id: hashOf(action.id, spot.tile.id) } : action;
        errands.put(errand, from.tile);
        this.#spent.add(errand.id);
      }
    }
    this.#knowledge.areas.count(spot.tile);
    const offered = repertoire.aimedAt(offers);
    for (const action of offered) errands.put(action, spot.tile);
    this.#here = { spot, holdings: hashOfText(holdings.join('\n')), held: holdings.length, offered };
    this.#last = undefined;
    this.#steps++;
  }

  /** Notes that this is sent now, whoever chose it. */
  take(action: Action): void {
    const attempt = this.#attempt(this.#place.spot, action);
    const isErrand = !this.#knowledge.repertoire.plain.includes(action);
    for (const { keyOf, ofErrands = false } of CURIOSITIES) {
      const key = ofErrands === isErrand ? keyOf(attempt) : undefined;
      if (key !== undefined) this.#knowledge.tried.add(key);
    }
    this.#last = attempt;
  }

  /** The last action ended the server. */
  blameLast(): void {
    if (!this.#last) return;
    const { atlas, from, action, to } = this.#last;
    this.#knowledge.hazards.add(from, action, to, atlas.movesSomewhere(action));
  }

  choose(): Action {
    const { spot, offered } = this.#place;
    const { plain } = this.#knowledge.repertoire;
    const atHand = this.#playsAtRandom
      ? undefined
      : (this.#untried(EACH_ACTION, spot, plain) ??
        this.#untried(EACH_SEQUEL, spot, plain) ??
        this.#untried(ERRAND_AGAIN, spot, this.#isEager ? offered : []));
    if (atHand) return atHand;
    if (this.#route[0] && !isSameSpot(this.#route[0].from, spot)) this.#route = [];
    while (this.#route.length + this.#whims.length === 0) this.#plan();
    const action = this.#whims.shift() ?? (this.#route.shift() as Leg).action;
    return this.#knowledge.hazards.allows(spot, action, this.#attempt(spot, action).to) ? action : WAIT;
  }

  get #place(): { spot: Spot; holdings: number; held: number; offered: Action[] } {
    if (!this.#here) throw new Error('An explorer acts only after it has arrived.');
    return this.#here;
  }

  #plan(): void {
    const { atlas, errands, hazards, repertoire } = this.#knowledge;
    this.#route = this.#wayOnTrip() ?? [];
    if (this.#route.length > 0) return;
    if (!this.#bout || this.#steps >= this.#bout.until) this.#bout = this.#drawBout();
    if (!this.#bout) {
      this.#whims = this.#drawWhims();
      return;
    }
    const { curiosity } = this.#bout;
    // Of two ways that are as short, none is always first.
    const turn = this.#random.below(repertoire.plain.length);
    const actions = [...repertoire.plain.slice(turn), ...repertoire.plain.slice(0, turn)];
    const goalAt = (spot: Spot): Action[] | undefined => {
      const action = this.#untried(curiosity, spot, curiosity.ofErrands ? errands.at(spot.tile) : actions);
      return action && [action];
    };
    const mayTake = hazards.allows.bind(hazards);
    this.#route = routeFrom(this.#place.spot, { atlas, actions, goalAt, mayTake }) ?? [];
    if (this.#route.length === 0) {
      this.#restingUntil.set(curiosity, this.#steps + REST_STEPS);
      this.#bout = undefined;
    }
  }

  /** Nothing unless it is time to go to a little played area, or it is on its way to one. */
  #wayOnTrip(): Leg[] | undefined {
    const { atlas, areas, hazards, repertoire } = this.#knowledge;
    if (!this.#trip && this.#steps >= this.#nextTripAt && !this.#playsAtRandom) {
      const to = areas.chooseTrip();
      this.#trip = to && { to, until: this.#steps + TRIP.stepsMax };
    }
    if (!this.#trip) return undefined;
    const { to, until } = this.#trip;
    const search = { atlas, actions: repertoire.plain, mayTake: hazards.allows.bind(hazards) };
    const way = routeFrom(this.#place.spot, { ...search, goalAt: ({ tile }) => (tile === to ? [] : undefined) });
    if (way?.length && this.#steps < until) return way;
    [this.#trip, this.#nextTripAt] = [undefined, this.#steps + TRIP.everySteps];
    return undefined;
  }

  /** Nothing for a bout of whims. */
  #drawBout(): { curiosity: Curiosity; until: number } | undefined {
    const isAwake = (curiosity: Curiosity): boolean =>
      (this.#restingUntil.get(curiosity) ?? 0) <= this.#steps && (this.#isEager || curiosity !== EACH_ERRAND);
    const awake = this.#playsAtRandom ? [] : CURIOSITIES.filter(isAwake);
    let lot = this.#random.below(awake.reduce((sum, { weight }) => sum + weight, WHIM.weight));
    for (const curiosity of awake) {
      lot -= curiosity.weight;
      if (lot < 0) return { curiosity, until: this.#steps + BOUT_STEPS };
    }
    return undefined;
  }

  #drawWhims(): Action[] {
    const [{ repertoire, atlas }, { offered }] = [this.#knowledge, this.#place];
    const choices = [...repertoire.plain.filter((action) => !atlas.teleports(action)), ...offered];
    return Array.from({ length: this.#playsAtRandom ? 1 : WHIM.actions }, () => {
      const action = choices[this.#random.below(choices.length)] as Action;
      const length = 1 + this.#random.below(action === WAIT && !this.#playsAtRandom ? WHIM.waitSteps : WHIM.repeatsMax);
      return Array.from({ length }, () => action);
    }).flat();
  }

  #untried({ keyOf, triesTeleports }: Curiosity, spot: Spot, actions: Action[]): Action | undefined {
    const { atlas, tried, hazards } = this.#knowledge;
    return actions.find((action) => {
      if ((!triesTeleports && atlas.teleports(action)) || this.#spent.has(action.id)) return false;
      const attempt = this.#attempt(spot, action);
      const key = keyOf(attempt);
      return key !== undefined && !tried.has(key) && hazards.allows(spot, action, attempt.to);
    });
  }

  #attempt(from: Spot, action: Action): Attempt {
    const [{ atlas }, { holdings, held }] = [this.#knowledge, this.#place];
    const to = atlas.predict(from, action);
    return {
      atlas,
      from,
      action,
      to,
      holdings,
      held,
      episode: this.#episode,
      step: this.#steps,
      lastErrand: this.#lastErrand,
    };
  }
}
