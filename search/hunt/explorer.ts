// Chooses one player's actions: it walks to the nearest thing that nobody has tried.
import { hashOf, hashOfText, type Random } from '../../base/random.ts';
import { type Action, type ActionSet, WAIT } from './action-set.ts';
import type { Areas } from './areas.ts';
import type { FatalActions } from './fatal-actions.ts';
import type { InteractionsByTile } from './interactions.ts';
import type { LearnedMap } from './learned-map.ts';
import type { Novelty } from './novelty.ts';
import {
  AFTER_INTERACTION,
  type Attempt,
  EACH_ACTION,
  EACH_INTERACTION,
  INTERACTION_AGAIN,
  NOVELTY_RULES,
  type NoveltyRule,
} from './novelty-rules.ts';
import { type Leg, routeFrom } from './route.ts';
import { isSameSpot, type Spot, type Tile } from './spot.ts';
import type { Stages } from './stages/stages.ts';
import type { Topics } from './stages/topics.ts';
import type { State } from './state.ts';

/** What the explorers of one setting share. */
export interface Knowledge {
  map: LearnedMap;
  areas: Areas;
  interactions: InteractionsByTile;
  fatalActions: FatalActions;
  tried: Novelty;
  actionSet: ActionSet;
  stages: Stages;
  topics: Topics;
}

interface Here extends Pick<State, 'places'> {
  spot: Spot;
  holdings: number;
  held: number;
  offered: Action[];
}

const TURN_STEPS = 100;
/** A search that finds nothing covers the whole map, so it is not soon repeated. */
const REST_STEPS = 400;
/** For faults that need an order of actions, or time, which no state shows. */
const RANDOM_PLAY = { weight: 1, actions: 12, repeatsMax: 8, waitSteps: 60 };

const TRIP = { everySteps: 400, stepsMax: 400 };

export class Explorer {
  /** What was sent after the last arrival. */
  last: Attempt | undefined;
  readonly #knowledge: Knowledge;
  readonly #random: Random;
  readonly #episode: number;
  /** It runs every interaction on sight. Some explorers do not, so that the setting is also seen with empty pockets. */
  readonly #interactsOnSight: boolean;
  readonly #playsAtRandom: boolean;
  readonly #restingUntil = new Map<NoveltyRule, number>();
  #steps = 0;
  #turn: { rule: NoveltyRule; until: number } | undefined;
  #route: Leg[] = [];
  #trip: { to: Tile; until: number } | undefined;
  #nextTripAt = TRIP.everySteps;
  #randomActions: Action[] = [];
  /** Interactions that gave an item. They are not tried again until the player loses something. */
  readonly #spent = new Set<number>();
  #lastInteraction: Action | undefined;
  #here: Here | undefined;

  constructor(knowledge: Knowledge, random: Random, episode: number, playsAtRandom: boolean) {
    this.#knowledge = knowledge;
    this.#random = random;
    this.#episode = episode;
    this.#interactsOnSight = episode % 4 !== 3;
    this.#playsAtRandom = playsAtRandom;
  }

  arrive(spot: Spot, { holdings, offers, places }: State): void {
    const { map, interactions, actionSet } = this.#knowledge;
    if (this.last) {
      const { from, action, held } = this.last;
      const isPlain = actionSet.plain.includes(action);
      this.#lastInteraction = isPlain ? undefined : action;
      if (isPlain) map.learn(from, action, spot);
      else map.learnPassage(from, action, spot);
      if (holdings.length < held) this.#spent.clear();
      if (holdings.length > held) {
        const interaction = isPlain ? { ...action, id: hashOf(action.id, spot.tile.id) } : action;
        interactions.put(interaction, from.tile);
        this.#spent.add(interaction.id);
      }
    }
    this.#knowledge.areas.count(spot.tile);
    const offered = actionSet.aimedAt(offers);
    for (const action of offered) interactions.put(action, spot.tile);
    this.#here = { spot, holdings: hashOfText(holdings.join('\n')), held: holdings.length, offered, places };
    this.last = undefined;
    this.#steps++;
  }

  /** Notes that this is sent now, whoever chose it. */
  take(action: Action): void {
    const attempt = this.attempt(this.here.spot, action);
    const isInteraction = !this.#knowledge.actionSet.plain.includes(action);
    for (const { keyOf, ofInteractions = false } of NOVELTY_RULES) {
      const key = ofInteractions === isInteraction ? keyOf(attempt) : undefined;
      if (key !== undefined) this.#knowledge.tried.add(key);
    }
    this.last = attempt;
  }

  /** The last action ended the server. */
  blameLast(): void {
    if (!this.last) return;
    const { map, from, action, to } = this.last;
    this.#knowledge.fatalActions.add(from, action, to, map.movesSomewhere(action));
  }

  choose(): Action {
    const { spot, offered } = this.here;
    const { plain } = this.#knowledge.actionSet;
    const atHand = this.#playsAtRandom
      ? undefined
      : (this.#untried(EACH_ACTION, spot, plain) ??
        this.#untried(AFTER_INTERACTION, spot, plain) ??
        this.#untried(INTERACTION_AGAIN, spot, this.#interactsOnSight ? offered : []));
    if (atHand) return atHand;
    if (this.#route[0] && !isSameSpot(this.#route[0].from, spot)) this.#route = [];
    while (this.#route.length + this.#randomActions.length === 0) this.#plan();
    const action = this.#randomActions.shift() ?? (this.#route.shift() as Leg).action;
    return this.#knowledge.fatalActions.allows(spot, action, this.attempt(spot, action).to) ? action : WAIT;
  }

  get here(): Here {
    if (!this.#here) throw new Error('An explorer acts only after it has arrived.');
    return this.#here;
  }

  #plan(): void {
    const { map, interactions, fatalActions, actionSet } = this.#knowledge;
    this.#route = this.#wayOnTrip() ?? [];
    if (this.#route.length > 0) return;
    if (!this.#turn || this.#steps >= this.#turn.until) this.#turn = this.#drawTurn();
    if (!this.#turn) {
      this.#randomActions = this.#drawRandomActions();
      return;
    }
    const { rule } = this.#turn;
    // Of two ways that are as short, none is always first.
    const turn = this.#random.below(actionSet.plain.length);
    const actions = [...actionSet.plain.slice(turn), ...actionSet.plain.slice(0, turn)];
    const goalAt = (spot: Spot): Action[] | undefined => {
      const action = this.#untried(rule, spot, rule.ofInteractions ? interactions.at(spot.tile) : actions);
      return action && [action];
    };
    const mayTake = fatalActions.allows.bind(fatalActions);
    this.#route = routeFrom(this.here.spot, { map, actions, goalAt, mayTake }) ?? [];
    if (this.#route.length === 0) {
      this.#restingUntil.set(rule, this.#steps + REST_STEPS);
      this.#turn = undefined;
    }
  }

  /** Nothing unless it is time to go to a little played area, or it is on its way to one. */
  #wayOnTrip(): Leg[] | undefined {
    const { map, areas, fatalActions, actionSet } = this.#knowledge;
    if (!this.#trip && this.#steps >= this.#nextTripAt && !this.#playsAtRandom) {
      const to = areas.chooseTrip();
      this.#trip = to && { to, until: this.#steps + TRIP.stepsMax };
    }
    if (!this.#trip) return undefined;
    const { to, until } = this.#trip;
    const search = { map, actions: actionSet.plain, mayTake: fatalActions.allows.bind(fatalActions) };
    const way = routeFrom(this.here.spot, { ...search, goalAt: ({ tile }) => (tile === to ? [] : undefined) });
    if (way?.length && this.#steps < until) return way;
    [this.#trip, this.#nextTripAt] = [undefined, this.#steps + TRIP.everySteps];
    return undefined;
  }

  /** Undefined for a turn of random play. */
  #drawTurn(): { rule: NoveltyRule; until: number } | undefined {
    const isAwake = (rule: NoveltyRule): boolean =>
      (this.#restingUntil.get(rule) ?? 0) <= this.#steps && (this.#interactsOnSight || rule !== EACH_INTERACTION);
    const awake = this.#playsAtRandom ? [] : NOVELTY_RULES.filter(isAwake);
    let lot = this.#random.below(awake.reduce((sum, { weight }) => sum + weight, RANDOM_PLAY.weight));
    for (const rule of awake) {
      lot -= rule.weight;
      if (lot < 0) return { rule, until: this.#steps + TURN_STEPS };
    }
    return undefined;
  }

  #drawRandomActions(): Action[] {
    const [{ actionSet, map }, { offered }] = [this.#knowledge, this.here];
    const choices = [...actionSet.plain.filter((action) => !map.teleports(action)), ...offered];
    return Array.from({ length: this.#playsAtRandom ? 1 : RANDOM_PLAY.actions }, () => {
      const action = this.#random.pick(choices) as Action;
      const length =
        1 +
        this.#random.below(action === WAIT && !this.#playsAtRandom ? RANDOM_PLAY.waitSteps : RANDOM_PLAY.repeatsMax);
      return Array.from({ length }, () => action);
    }).flat();
  }

  #untried({ keyOf, triesTeleports }: NoveltyRule, spot: Spot, actions: Action[]): Action | undefined {
    const { map, tried, fatalActions } = this.#knowledge;
    return actions.find((action) => {
      if ((!triesTeleports && map.teleports(action)) || this.#spent.has(action.id)) return false;
      const attempt = this.attempt(spot, action);
      const key = keyOf(attempt);
      return key !== undefined && !tried.has(key) && fatalActions.allows(spot, action, attempt.to);
    });
  }

  attempt(from: Spot, action: Action): Attempt {
    const [{ map, interactions }, { holdings, held, offered }] = [this.#knowledge, this.here];
    const to = map.predict(from, action);
    return {
      map,
      interactions,
      from,
      action,
      to,
      isOffered: action.target === undefined || offered.some(({ id }) => id === action.id),
      holdings,
      held,
      episode: this.#episode,
      step: this.#steps,
      lastInteraction: this.#lastInteraction,
    };
  }
}
