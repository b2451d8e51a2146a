// Which deeds belong together. A topic is a function or a type of the world, with the few deeds that set off something in it.

import { WAIT } from '../action-set.ts';
import type { Aim } from '../aim.ts';
import type { Deed } from './deeds.ts';
import type { Field, Group } from './stages.ts';

export interface Topic {
  group: Group;
  /** Each as it first had an effect here, so one may be there in several places and postures. */
  deeds: Deed[];
  ids: Set<number>;
  /** Those that it names in the source, or that name it. */
  partners: Topic[];
  /** The partners whose deeds are all its own, and the types that only it names. */
  parts: Topic[];
}

type Counts = Map<number, { first: Deed; count: number }>;

/** A point that is reached, or a field that changes. */
interface Effect {
  group: Group;
  /** It comes by itself, or after all kinds of deed. */
  isCommon: boolean;
  count: number;
  byDeed: Counts;
}

/** What more deeds set off is a queue of inputs or the like, and says nothing of what belongs together. */
const DEEDS_MAX = { counted: 32, ofEffect: 8, ofTopic: 12 };
/** A deed that takes up so much of the play, as walking on plain floor does, is the cause of nothing. */
const ORDINARY_SHARE = 0.1;
const BUSY_SHARE = 0.02;
/** A topic with code that has never run gets so many times the steps. */
const UNRUN_PROMISE = 4;
const FRESH_STEPS = 500;

function countIn(counts: Counts, deed: Deed): void {
  const known = counts.get(deed.id);
  if (known) known.count++;
  else counts.set(deed.id, { first: deed, count: 1 });
}

export class Topics {
  readonly #effects = new Map<Field | number, Effect>();
  readonly #counts: Counts = new Map();
  #steps = 0;
  #known = { atStep: Number.NEGATIVE_INFINITY, topics: new Map<Group, Topic>() };

  count(deed: Deed): void {
    this.#steps++;
    countIn(this.#counts, deed);
  }

  /** With no deed, the player has not yet done anything. */
  noteEffect(deed: Deed | undefined, subject: Field | number, group: Group): void {
    let effect = this.#effects.get(subject);
    if (!effect) {
      effect = { group, isCommon: false, count: 0, byDeed: new Map() };
      this.#effects.set(subject, effect);
    }
    effect.count++;
    effect.isCommon ||= !deed || effect.byDeed.size > DEEDS_MAX.counted;
    if (!deed || effect.isCommon) return;
    countIn(effect.byDeed, deed);
    if (typeof subject === 'object') deed.changed = (deed.changed ?? new Set()).add(group.name);
  }

  /** It changes all the time, whatever the player does. */
  isBusy(field: Field): boolean {
    const effect = this.#effects.get(field);
    return !!effect && effect.isCommon && this.#steps > FRESH_STEPS && effect.count > BUSY_SHARE * this.#steps;
  }

  all(aim: Aim, hasRun: (point: number) => boolean): ReadonlyMap<Group, Topic> {
    // In a large game they take longer to find.
    if (this.#steps - this.#known.atStep >= Math.max(FRESH_STEPS, 2 * this.#known.topics.size))
      this.#known = { atStep: this.#steps, topics: this.#find(aim, hasRun) };
    return this.#known.topics;
  }

  #find(aim: Aim, hasRun: (point: number) => boolean): Map<Group, Topic> {
    const topics = new Map<Group, Topic>();
    for (const effect of this.#effects.values()) {
      const { group } = effect;
      const topic = topics.get(group) ?? { group, deeds: [], ids: new Set(), partners: [], parts: [] };
      topics.set(group, topic);
      for (const deed of this.#causesOf(effect)) {
        topic.ids.add(deed.id);
        if (!topic.deeds.includes(deed)) topic.deeds.push(deed);
      }
    }
    for (const topic of topics.values())
      if (topic.ids.size > DEEDS_MAX.ofTopic) Object.assign(topic, { deeds: [], ids: new Set() });
    for (const topic of topics.values()) if (topic.ids.size > 0) this.#addNamed(topic, aim);
    const played = [...topics.values()].filter(({ ids }) => ids.size > 0);
    for (const topic of topics.values())
      topic.partners = played.filter(
        (other) =>
          other !== topic &&
          (aim.names(topic.group.name, other.group.name) || aim.names(other.group.name, topic.group.name)),
      );
    for (const topic of topics.values()) {
      const isOfOne = typeof topic.group.name === 'string' && topic.partners.length === 1;
      for (const other of topic.partners.filter(({ group }) => typeof group.name === 'object'))
        if (isOfOne || (topic.ids.size > 0 && topic.deeds.every(({ id }) => other.ids.has(id))))
          other.parts.push(topic);
    }
    for (const group of topics.keys()) group.promise = 1;
    for (const topic of played.filter(({ group }) => !aim.pointsOf(group.name).every(hasRun)))
      for (const { group } of [topic, ...topic.parts]) group.promise = UNRUN_PROMISE;
    return topics;
  }

  /** A verb that has an effect only further on shows in the function's text. */
  #addNamed(topic: Topic, aim: Aim): void {
    const named = Array.from(this.#counts.values(), ({ first }) => first).filter(
      ({ id, action: { verb } }) => verb !== undefined && !topic.ids.has(id) && aim.names(topic.group.name, verb),
    );
    const unknown = named.filter(({ action }) => topic.deeds.every((deed) => deed.action.verb !== action.verb));
    if (topic.ids.size + unknown.length > DEEDS_MAX.ofTopic) return;
    topic.deeds.push(...unknown);
    for (const { id } of unknown) topic.ids.add(id);
  }

  #causesOf({ isCommon, byDeed }: Effect): Deed[] {
    if (isCommon) return [];
    const doneOf = (id: number): number => this.#counts.get(id)?.count ?? 0;
    const isOrdinary = (id: number): boolean => id === WAIT.id || doneOf(id) > ORDINARY_SHARE * this.#steps;
    // What also comes with time or place meets some deed by chance, so its causes are those that mostly bring it.
    const comesAnyway = [...byDeed.keys()].some(isOrdinary);
    const causes = [...byDeed].flatMap(([id, { first, count }]) =>
      isOrdinary(id) || (comesAnyway && (count < 3 || 2 * count < doneOf(id))) ? [] : first,
    );
    return causes.length > DEEDS_MAX.ofEffect ? [] : causes;
  }
}
