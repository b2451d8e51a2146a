// The stages that one run is at, and the new ones that it finds. A step's world is whole only once the next has begun,
// so all of this is one step behind the snapshots.

import { hashOf } from '../../../base/random.ts';
import type { Aim } from '../aim.ts';
import type { Leg } from '../route.ts';
import type { FieldChange, StepSigns } from './signs.ts';
import {
  depthOf,
  FEW_VALUES,
  type Group,
  isOutOfReach,
  LEGS_MAX,
  type NewStage,
  type Stage,
  type Stages,
} from './stages.ts';

const NEEDS_MAX = 6;
const BESIDE_MAX = 4;
/** A type with more values at a time is not searched for pairs. */
const PAIRED_SIGNS_MAX = 256;
/** A group with more stages is a history or the like, and one more of those is no news. */
const NEWS_STAGES_MAX = 32;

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
  intended: Stage[] = [];
  readonly #stages: Stages;
  readonly #aim: Aim;
  /** How many entities have each sign, and the signs that each type has. */
  readonly #counts = new Map<number, number>();
  readonly #signsOf = new Map<Group, Set<number>>();
  readonly #legs: Leg[] = [];
  /** What this step has touched. */
  #touched: Group[] = [];
  #efforts = new Map<Group, Stage['effort']>();
  #hasActed = false;

  constructor(stages: Stages, aim: Aim) {
    [this.#stages, this.#aim] = [stages, aim];
  }

  isAt(stage: Stage): boolean {
    return stage.field ? stage.signs.every((sign) => this.#counts.has(sign)) : this.enteredAt.get(stage) === this.step;
  }

  /** `leg` is what the player did just before this step. */
  advance({ points, changes }: StepSigns, leg: Leg | undefined): void {
    const stages = this.#stages;
    this.step++;
    if (leg && this.#legs.push(leg) > LEGS_MAX) this.#legs.shift();
    this.#hasActed ||= leg?.action.value !== undefined;
    const groups = [...changes.map(({ type }) => type), ...points.map((point) => this.#aim.functionOf(point))];
    [this.#touched, this.#efforts] = [Array.from(new Set(groups), (name) => stages.groupOf(name)), new Map()];
    for (const { actions } of leg?.action.target === undefined ? [] : this.#touched)
      actions.add((leg as Leg).action.id);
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
      if (!this.intended.includes(stage)) stage.entries++;
      if (stage.field) this.held.add(stage);
    }
    const isOtherAction = leg?.action.id !== this.#legs.at(-2)?.action.id;
    for (const stage of this.held) {
      if (!this.isAt(stage) || !stages.byId.has(stage.id)) this.held.delete(stage);
      else stage.lasts ||= isOtherAction && this.step > (this.enteredAt.get(stage) ?? 0) + 1;
    }
  }

  /** The steps that brought about the stages which this run has come to, the likeliest to matter first. */
  get milestones(): number[] {
    const stages = [...this.enteredAt.keys()].filter(
      (stage) => !stage.field?.isRestless && (stage.lasts || depthOf(stage) > 0),
    );
    return [...new Set(rarestFirst(stages).map((stage) => this.enteredAt.get(stage) as number))];
  }

  /** The server has ended. The last stage far down a chain has likely shown what it had to. */
  blameLast(): void {
    const deep = [...this.enteredAt].filter(
      ([stage]) =>
        depthOf(stage) >= 2 && stage.group.stages.size <= NEWS_STAGES_MAX && (!stage.field || this.held.has(stage)),
    );
    const [latest] = deep.sort(([, left], [, right]) => right - left)[0] ?? [];
    if (latest) latest.group.endings++;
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
    if (after === undefined || !field) return [];
    field.isRestless ||= !this.#hasActed && this.step > 1;
    const earlier = rarestFirst((stages.bySign.get(before ?? -1) ?? []).filter((stage) => this.held.has(stage)));
    const [signs, own] = [this.#signsOf.get(group) as Set<number>, { field, group, weight: this.#aim.weightOf(type) }];
    if (stages.addValue(field, after)) {
      const stage = this.#add({ ...own, id: after, signs: [after] }, earlier);
      if (stage && signs.size <= PAIRED_SIGNS_MAX) stage.seenWith = new Set(signs);
    } else if (field.signs.size <= FEW_VALUES && !field.isRestless) {
      // One that took something away again, say, while what it had caused is still there.
      const others = [...group.stages].filter(
        (one) => one.seenWith?.has(after) === false && this.held.has(one) && this.isAt(one),
      );
      for (const { seenWith } of others) seenWith?.add(after);
      const calm = others.filter(
        (one) => one.field !== field && (one.field?.signs.size ?? 0) <= FEW_VALUES && !one.field?.isRestless,
      );
      const beside = rarestFirst(calm).slice(0, BESIDE_MAX);
      const all = [...beside.map((one) => one.id), after];
      const partly = earlier.filter((one) => one.signs.some((sign) => all.includes(sign)));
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
    const rest = [...this.held, ...others].filter((stage) => !stage.field?.isRestless && !isOutOfReach(stage));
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
    if (found.group.stages.size <= NEWS_STAGES_MAX) this.newsAt = this.step;
    return stage;
  }
}
