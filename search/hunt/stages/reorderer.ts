// Does the deeds of one topic in new orders: those that led to its rarest stage, and then others. It needs no sign that
// a deed has got anywhere, so it also gets past what is kept out of sight, and what a wrong deed quietly undoes.

import type { Random } from '../../../base/random.ts';
import { WAIT } from '../action-set.ts';
import type { Aim } from '../aim.ts';
import type { Explorer, Knowledge } from '../explorer.ts';
import { type Errand, Order } from './order.ts';
import type { Progress } from './progress.ts';
import { FEW_STAGES, FEW_VALUES, leastOf, type Stage } from './stages.ts';
import type { Topic } from './topics.ts';
import { type Play, Walker } from './walker.ts';

/** How many deeds an order has that leads to no stage, and how many follow a stage that is not seen to hold. */
const DEEDS_MAX = { shuffled: 6, following: 3 };
/** In steps: what each topic starts with. */
const START_COST = 200;

/** The lowest is next. Each stage gets to be followed by each of the deeds, and the rarest far more often. */
function commonnessOf({ reorders, followers, visits, field, group, signs }: Stage, deeds: number): number {
  const doubt =
    Math.max(1, group.rivals / FEW_STAGES) ** 2 *
    Math.max(1, (field?.signs.size ?? 0) / FEW_VALUES) ** 3 *
    (signs.length > 1 ? 4 : 1) *
    (field?.isRestless ? 16 : 1);
  return (1 + followers / deeds) * Math.max(visits, reorders) * doubt;
}

function costOf(topic: Topic): number {
  const { group, partners, ids } = topic;
  const isPart = partners.some(
    (other) => other.parts.includes(topic) && (other.ids.size > ids.size || typeof group.name === 'string'),
  );
  return ((START_COST + group.reordered) * 4 ** group.endings * (isPart ? 8 : 1)) / group.promise;
}

export class Reorderer {
  readonly #explorer: Explorer;
  readonly #progress: Progress;
  readonly #knowledge: Knowledge;
  readonly #aim: Aim;
  readonly #random: Random;
  readonly #walker: Walker;
  #last: Topic | undefined;
  /** The order has changed the posture itself, which is then what it tries. */
  #hasTurned = false;

  constructor(explorer: Explorer, progress: Progress, knowledge: Knowledge, aim: Aim, random: Random) {
    [this.#explorer, this.#progress, this.#knowledge] = [explorer, progress, knowledge];
    [this.#aim, this.#random, this.#walker] = [aim, random, new Walker(explorer, knowledge)];
  }

  /** Plays one order, if there is a topic. */
  *takeTurn(): Play {
    const progress = this.#progress;
    const open = [...progress.topics.values()].filter(({ ids, partners }) => ids.size > Number(partners.length === 0));
    // What an order has begun may take effect later, so the next is of another topic.
    const others = open.filter(({ group }) => group !== this.#last?.group);
    const topic = leastOf(others.length > 0 ? others : open, (one) => costOf(one) / this.#aim.weightOf(one.group.name));
    if (!topic) return;
    const stages = [topic, ...topic.parts].flatMap(({ group }) => [...group.stages]);
    const order = new Order(topic, this.#knowledge.map, this.#aim, this.#random);
    [this.#last, this.#hasTurned, progress.intended, progress.orderStart] = [
      topic,
      false,
      new Set(stages),
      progress.past.length,
    ];
    const rarest = leastOf(stages, (stage) => commonnessOf(stage, order.ids.length));
    const isNew = !!rarest && rarest.reorders < order.ids.length && !order.partner;
    if (rarest && !this.#random.oneIn(isNew ? 8 : 3)) yield* this.#goOnFrom(rarest, order);
    else
      for (const id of this.#random.shuffled(order.ids).slice(0, DEEDS_MAX.shuffled))
        yield* this.#do(order.errandOf(id));
    [progress.intended, progress.orderStart] = [new Set(), undefined];
  }

  *#goOnFrom(stage: Stage, order: Order): Play {
    const [progress, { ids }] = [this.#progress, order];
    const start = progress.step;
    stage.reorders++;
    for (const errand of order.leadingTo(stage, progress.past)) yield* this.#do(errand);
    const isThere = stage.field ? progress.isAt(stage) : (progress.enteredAt.get(stage) ?? -1) > start;
    // One that comes with time may be yet to come.
    if (!isThere && !this.#random.oneIn(3)) return;
    const first = (isThere ? stage.followers++ : this.#random.below(ids.length)) % ids.length;
    const rest = this.#random.shuffled(ids.toSpliced(first, 1));
    let blind = 1 + this.#random.below(DEEDS_MAX.following);
    for (const id of [ids[first] as number, ...rest]) {
      const { newsAt } = progress;
      yield* this.#do(order.errandOf(id, stage.followers <= ids.length || undefined));
      if (progress.newsAt === newsAt && !(stage.field && progress.isAt(stage)) && --blind === 0) return;
    }
  }

  /** It ends once the deed's effect is known. */
  *#do({ deed: { from, action, isMove }, posture: wanted, pause }: Errand): Play {
    const [walker, { map }, { spot }, progress] = [this.#walker, this.#knowledge, this.#explorer.here, this.#progress];
    const [start, turns, needsTime] = [
      progress.step,
      map.changesPosture(action),
      isMove || action.target !== undefined,
    ];
    const own = needsTime && map.gaitOf(spot.posture) === 0 ? from.posture : spot.posture;
    const posture = turns || this.#hasTurned ? own : (wanted ?? own);
    this.#hasTurned = turns || (this.#hasTurned && !needsTime);
    if (yield* isMove ? walker.goTo({ ...from, posture }) : walker.approach(action)) {
      yield* walker.takeUp(posture);
      if (yield* walker.approach(action)) yield action;
    }
    for (let left = pause; left >= 0; left--) yield WAIT;
    (this.#last as Topic).group.reordered += progress.step - start;
  }
}
