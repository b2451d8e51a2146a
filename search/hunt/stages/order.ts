// One try at a topic: the deeds that led to one of its stages, and others to follow them.

import type { Random } from '../../../base/random.ts';
import type { Aim } from '../aim.ts';
import type { LearnedMap } from '../learned-map.ts';
import { type Deed, lastOf, type Past } from './deeds.ts';
import type { Stage } from './stages.ts';
import type { Topic } from './topics.ts';

export interface Errand {
  deed: Deed;
  /** Nothing where any will do. */
  posture: number | undefined;
  /** The steps to wait after it. */
  pause: number;
}

/** How many deeds are done again: of a long past, and of one that is done whole. */
const AGAIN = { least: 3, most: 6, whole: 10 };
const PAUSES = [24, 64, 200];
/** One order in so many, or one deed. */
const ONE_IN = { withPartner: 4, withPostures: 3, withoutOne: 3, withOneMore: 6, withPause: 24 };

export class Order {
  /** The deeds that it draws on. */
  readonly ids: number[];
  /** It mixes in those of a topic that this one only reads. */
  readonly partner: Topic | undefined;
  readonly #topic: Topic;
  readonly #random: Random;
  readonly #deeds: Deed[];
  /** Those that the topic's function names, or else all. None if this order goes on in whichever the player has. */
  readonly #postures: number[];

  constructor(topic: Topic, map: LearnedMap, aim: Aim, random: Random) {
    [this.#topic, this.#random] = [topic, random];
    const foreign = topic.partners.filter((other) => !topic.parts.includes(other));
    this.partner = topic.ids.size < 2 || random.oneIn(ONE_IN.withPartner) ? random.pick(foreign) : undefined;
    this.#deeds = [...topic.deeds, ...(this.partner?.deeds ?? [])];
    this.ids = [...new Set(this.#deeds.map(({ id }) => id))];
    const moving = [...map.postures].filter(([posture]) => map.gaitOf(posture) > 0);
    const named = moving.filter(([, names]) => names.some((name) => aim.names(topic.group.name, name)));
    const postures = named.length > 0 ? named : random.oneIn(ONE_IN.withPostures) ? moving : [];
    this.#postures = postures.map(([posture]) => posture);
  }

  /** With `isUsual`, in a posture in which it has had an effect. */
  errandOf(id: number, isUsual = this.#random.oneIn(2)): Errand {
    const random = this.#random;
    const deed = random.pick(this.#deeds.filter((one) => one.id === id)) as Deed;
    return {
      deed,
      posture: isUsual && this.#postures.length > 0 ? deed.from.posture : random.pick(this.#postures),
      pause: random.oneIn(ONE_IN.withPause) ? (random.pick(PAUSES) as number) : 0,
    };
  }

  /** What once led to a stage, perhaps with one deed fewer or more. `present` is what this run has done. */
  leadingTo({ pasts }: Stage, present: Past): Errand[] {
    const [random, past] = [this.#random, this.#random.pick(pasts) as Past];
    const deeds = this.#deedsOf(past, present);
    const errands = deeds.map(
      (deed): Errand => ({ deed, posture: this.#postures.length > 0 ? deed.from.posture : undefined, pause: 0 }),
    );
    const last = errands.at(-1);
    if (last && random.oneIn(2)) last.pause = Math.min(Math.max(...PAUSES), past.step - last.deed.step);
    if (errands.length > AGAIN.least && random.oneIn(ONE_IN.withoutOne))
      errands.splice(random.below(errands.length - 1), 1);
    if (last && random.oneIn(ONE_IN.withOneMore))
      errands.splice(random.below(errands.length), 0, this.errandOf(random.pick(this.ids) as number));
    return errands;
  }

  #deedsOf(past: Past, present: Past): Deed[] {
    const [random, topics] = [this.#random, [this.#topic, ...this.#topic.parts, this.partner]];
    const isOwn = ({ id }: Deed): boolean => this.ids.includes(id);
    // A deed that changed nothing in sight may have been needless.
    const [last, kept] = [lastOf(past, isOwn, 1).at(-1), this.ids.filter(() => random.oneIn(2))];
    const matters = (deed: Deed): boolean =>
      isOwn(deed) &&
      (deed === last || kept.includes(deed.id) || topics.some((one) => one && deed.changed?.has(one.group.name)));
    // Some things can be done only once, so a topic that this run has not touched gets all that it had then.
    const whole = lastOf(present, isOwn, 1).length === 0 ? lastOf(past, matters, AGAIN.whole + 1) : [];
    if (whole.length > 0 && whole.length <= AGAIN.whole) return whole;
    const ordered = past.orderStart === undefined ? [] : lastOf(past, isOwn, AGAIN.whole, past.orderStart);
    if (ordered.length > 1 && !random.oneIn(3)) return ordered;
    return lastOf(past, matters, AGAIN.least + random.below(AGAIN.most - AGAIN.least + 1));
  }
}
