// The stages that one run is at, and the new ones that it finds. A step's world is whole only once the next has begun,
// so all of this is one step behind the snapshots.

import { hashOf } from '../../../base/random.ts';
import type { Aim } from '../aim.ts';
import { type Deed, isNotable, lastOf, type Past } from './deeds.ts';
import type { FieldChange, StepSigns } from './signs.ts';
import {
  depthOf,
  FEW_STAGES,
  type Field,
  type Group,
  isDull,
  isOutOfReach,
  LEGS_MAX,
  type NewStage,
  type Stage,
  type Stages,
} from './stages.ts';
import type { Topic, Topics } from './topics.ts';

const NEEDS_MAX = 6;
const PASTS_MAX = 4;
const TOPIC_DEEDS_MAX = 15;
const BESIDE_MAX = 4;
/** A type with more values at a time is not searched for pairs. */
const PAIRED_SIGNS_MAX = 256;

/** One that play seldom comes to, and of which there are few alike, is the likeliest to matter. */
const commonnessOf = ({ entries, group }: Stage): number => (1 + entries) * group.stages.size;
const rarestFirst = (stages: Stage[]): Stage[] =>
  stages.toReversed().sort((left, right) => commonnessOf(left) - commonnessOf(right));

export class Progress {
  /** The last step that is known, and the last that brought something new. */
  step = -1;
  newsAt = 0;
  /** The stages of the fields' present values. */
  readonly held: Set<Stage> = new Set();
  /** The step on which this run last came to each. */
  readonly enteredAt: Map<Stage, number> = new Map();
  /** Those that the player is working towards, which it does not come to by chance. */
  intended: Set<Stage> = new Set();
  orderStart: number | undefined;
  readonly #stages: Stages;
  readonly #topics: Topics;
  readonly #aim: Aim;
  /** How many entities have each sign, and the signs that each type has. */
  readonly #counts = new Map<number, number>();
  readonly #signsOf = new Map<Group, Set<number>>();
  readonly #legs: Deed[] = [];
  readonly #deeds: Deed[] = [];
  /** Held stages that have not yet lasted. */
  readonly #fresh = new Set<Stage>();
  /** What this step has touched. */
  #touched: Group[] = [];
  #efforts = new Map<Group, Stage['effort']>();
  #hasActed = false;
  #blamed: Topic | undefined;

  constructor({ stages, topics }: { stages: Stages; topics: Topics }, aim: Aim) {
    [this.#stages, this.#topics, this.#aim] = [stages, topics, aim];
  }

  isAt(stage: Stage): boolean {
    return stage.field ? stage.signs.every((sign) => this.#counts.has(sign)) : this.enteredAt.get(stage) === this.step;
  }

  get topics(): ReadonlyMap<Group, Topic> {
    return this.#topics.all(this.#aim, (point) => this.#stages.byPoint.has(point));
  }

  /** The deeds of some groups, and of their partners. */
  deedsNear(groups: Group[]): Set<number> {
    const topics = groups.flatMap((group) => this.topics.get(group) ?? []);
    const partners = topics.flatMap((topic) =>
      topic.partners.filter((other) => other.deeds.some(({ id }) => topic.ids.has(id))),
    );
    return new Set([...topics, ...partners].flatMap(({ ids }) => [...ids]));
  }

  /** `leg` is what the player did just before this step. */
  advance({ points, changes }: StepSigns, leg: Deed | undefined): void {
    const stages = this.#stages;
    this.step++;
    if (leg && this.#legs.push(leg) > LEGS_MAX) this.#legs.shift();
    this.#hasActed ||= leg?.action.value !== undefined;
    const groups = [...changes.map(({ type }) => type), ...points.map((point) => this.#aim.functionOf(point))];
    [this.#touched, this.#efforts] = [Array.from(new Set(groups), (name) => stages.groupOf(name)), new Map()];
    if (leg) this.#topics.count(leg);
    if (leg && isNotable(leg, this.#legs.at(-2))) this.#deeds.push(leg);
    for (const point of points) this.#noteEffect(point, stages.groupOf(this.#aim.functionOf(point)));
    for (const change of changes) this.#count(change);
    const entered = changes.flatMap((change) => this.#enter(change));
    const all = new Set([...entered, ...this.#reach(points, this.#efforts.size > 0)]);
    for (const stage of all) {
      const [parent] = stage.needs;
      stage.needs = stage.needs.filter((need) => (need.field ? this.held.has(need) : this.enteredAt.has(need)));
      stage.needsParent &&= stage.needs[0] === parent;
    }
    for (const stage of all) {
      this.enteredAt.set(stage, this.step);
      stage.visits++;
      if (stage.pasts.push(this.past) > PASTS_MAX) stage.pasts.splice(1, 1);
      if (!this.intended.has(stage)) stage.entries++;
      if (stage.field) this.held.add(stage);
      if (!stage.lasts) this.#fresh.add(stage);
    }
    const isOtherAction = leg?.action.id !== this.#legs.at(-2)?.action.id;
    for (const { before } of changes)
      for (const stage of before === undefined || this.#counts.has(before) ? [] : (stages.bySign.get(before) ?? []))
        this.held.delete(stage);
    for (const stage of this.#fresh) {
      stage.lasts ||= this.held.has(stage) && isOtherAction && this.step > (this.enteredAt.get(stage) ?? 0) + 1;
      if (stage.lasts || !this.held.has(stage)) this.#fresh.delete(stage);
    }
  }

  get past(): Past {
    return { deeds: this.#deeds, length: this.#deeds.length, step: this.step, orderStart: this.orderStart };
  }

  /** The steps that are likeliest to have led here, first: the latest deeds of the topic at hand, and then rare stages. */
  get milestones(): number[] {
    const last = this.#deeds.at(-1)?.id ?? Number.NaN;
    const topic =
      this.#blamed ?? [...this.topics.values()].find(({ ids, group }) => ids.has(last) && group.promise > 1);
    const latestOf = ({ ids }: Topic): number[] =>
      lastOf(this.past, ({ id }) => ids.has(id), TOPIC_DEEDS_MAX)
        .map(({ step }) => step)
        .reverse();
    const stages = [...this.enteredAt.keys()].filter(
      (stage) => !stage.field?.isRestless && (stage.lasts || depthOf(stage) > 0),
    );
    const rare = rarestFirst(stages).map((stage) => this.enteredAt.get(stage) as number);
    // What the last deed but one did is not yet known.
    const deeds = topic ? [this.step + 1, ...[topic, ...topic.partners].flatMap(latestOf)] : [];
    return [...new Set([...deeds, ...rare])];
  }

  /** The server has ended, after this point. Its topic, or else the last stage far down a chain, has likely shown what it had to. */
  blameLast(last: number | undefined): void {
    const topic = last === undefined ? undefined : this.topics.get(this.#stages.groupOf(this.#aim.functionOf(last)));
    if (topic && topic.ids.size > 0) {
      this.#blamed = topic;
      for (const { group } of [topic, ...topic.parts]) group.endings++;
      return;
    }
    const deep = [...this.enteredAt].filter(
      ([stage]) => depthOf(stage) >= 2 && stage.group.rivals <= FEW_STAGES && (!stage.field || this.held.has(stage)),
    );
    const [latest] = deep.sort(([, left], [, right]) => right - left)[0] ?? [];
    if (latest) latest.group.endings++;
  }

  /** The first steps set the world up. */
  #noteEffect(subject: Field | number, group: Group): void {
    if (this.step > 1) this.#topics.noteEffect(this.#hasActed ? this.#legs.at(-1) : undefined, subject, group);
  }

  #count({ type, before, after }: FieldChange): void {
    const [counts, group] = [this.#counts, this.#stages.groupOf(type)];
    const signs = this.#signsOf.get(group) ?? new Set<number>();
    this.#signsOf.set(group, signs);
    const left = before === undefined ? 0 : (counts.get(before) ?? 0) - 1;
    if (before !== undefined && left > 0) counts.set(before, left);
    else if (before !== undefined) for (const all of [counts, signs]) all.delete(before);
    if (after === undefined) return;
    counts.set(after, (counts.get(after) ?? 0) + 1);
    signs.add(after);
  }

  /** The stages that a change has brought about, with any that is new. */
  #enter({ field: id, type, before, after }: FieldChange): Stage[] {
    const stages = this.#stages;
    const [field, group] = [stages.fieldWith(id), stages.groupOf(type)];
    if (field) this.#noteEffect(field, group);
    if (after === undefined || !field) return [];
    field.isRestless ||= !this.#hasActed && this.step > 1;
    const earlier = (): Stage[] =>
      rarestFirst((stages.bySign.get(before ?? -1) ?? []).filter((one) => this.held.has(one)));
    const [signs, own] = [this.#signsOf.get(group) as Set<number>, { field, group, weight: this.#aim.weightOf(type) }];
    if (stages.addValue(field, after, this.#topics.isBusy(field))) {
      const stage = this.#add({ ...own, id: after, signs: [after] }, earlier());
      if (stage && signs.size <= PAIRED_SIGNS_MAX) stage.seenWith = new Set(signs);
    } else if (!field.isNoise && !isDull({ field }) && group.rivals <= 2 * FEW_STAGES) {
      // One that took something away again, say, while what it had caused is still there.
      const others: Stage[] = [];
      for (const sign of signs.size <= PAIRED_SIGNS_MAX ? signs : []) {
        const one = stages.byId.get(sign);
        if (one?.seenWith?.has(after) === false && this.held.has(one)) others.push(one);
      }
      for (const { seenWith } of others) seenWith?.add(after);
      const calm = others.filter((one) => one.field !== field && !isDull(one));
      const beside = rarestFirst(calm).slice(0, BESIDE_MAX);
      const all = [...beside.map((one) => one.id), after];
      const partly = earlier().filter((one) => one.signs.some((sign) => all.includes(sign)));
      if (beside.length > 0 && !this.#efforts.has(group))
        this.#add({ ...own, id: hashOf(...all), signs: all }, [...partly, ...beside]);
    }
    return (stages.bySign.get(after) ?? []).filter((stage) => this.isAt(stage) && stages.byId.has(stage.id));
  }

  /** The new points of one function begin one stage. */
  #reach(points: number[], isWorldsNews: boolean): Stage[] {
    const { byPoint } = this.#stages;
    for (const point of points.filter((one) => !byPoint.has(one)).reverse()) {
      const own = this.#aim.functionOf(point);
      const [group, weight] = [this.#stages.groupOf(own), this.#aim.weightOf(own) / (isWorldsNews ? 8 : 2)];
      const earlier = rarestFirst([...group.stages].filter((stage) => this.enteredAt.has(stage)));
      const stage = { id: hashOf(point), signs: [], function: own, group, weight };
      byPoint.set(point, this.#efforts.has(group) ? undefined : this.#add(stage, earlier.slice(0, 1), earlier));
      this.newsAt = this.step;
    }
    return points.flatMap((point) => byPoint.get(point) ?? []);
  }

  /** `likeliest` are the first that it is taken to need. */
  #add(
    found: Omit<NewStage, 'needs' | 'legs' | 'related' | 'effort'>,
    likeliest: Stage[],
    others: Stage[] = [],
  ): Stage | undefined {
    if (!this.#hasActed) return undefined;
    const rest = [...this.held, ...others].filter(
      (stage) => this.#stages.byId.has(stage.id) && !stage.field?.isRestless && !isOutOfReach(stage),
    );
    const needs = [...new Set([...likeliest, ...rarestFirst(rest)])].slice(0, NEEDS_MAX);
    const since = (needs[0] && this.enteredAt.get(needs[0])) ?? 0;
    const effort = this.#efforts.get(found.group) ?? { spent: 0 };
    const stage = this.#stages.add({
      ...found,
      needs,
      effort,
      related: this.#touched,
      legs: this.#legs.slice(-Math.max(1, this.step - since)),
    });
    if (stage) this.#efforts.set(found.group, effort);
    if (stage && !isDull(stage) && found.group.rivals <= FEW_STAGES) this.newsAt = this.step;
    return stage;
  }
}
