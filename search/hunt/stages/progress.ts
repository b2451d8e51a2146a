// The stages that one run is at, and the new ones that it finds. A step's world is whole only once the next has begun,
// so all of this is one step behind the snapshots.

import { hashOf } from '../../../base/random.ts';
import type { Item } from '../../../coverage/outline.ts';
import type { Aim } from '../aim.ts';
import type { Leg } from '../route.ts';
import type { FieldChange, StepSigns } from './signs.ts';
import { depthOf, isNoise, isOutOfReach, LEGS_MAX, type Stage, type Stages } from './stages.ts';

const NEEDS_MAX = 6;

const rarestFirst = (stages: Stage[]): Stage[] =>
  stages.toReversed().sort((left, right) => left.entries - right.entries);

export class Progress {
  /** The last step that is known. */
  step = -1;
  /** The stages of the fields' present values. */
  readonly held: Set<Stage> = new Set();
  /** The step on which this run last came to each. */
  readonly enteredAt: Map<Stage, number> = new Map();
  /** Those that the player is working towards, which it does not come to by chance. */
  intended: Stage[] = [];
  readonly #stages: Stages;
  readonly #aim: Aim;
  /** How many entities have each sign. */
  readonly #counts = new Map<number, number>();
  readonly #legs: Leg[] = [];
  #hasActed = false;

  constructor(stages: Stages, aim: Aim) {
    [this.#stages, this.#aim] = [stages, aim];
  }

  isAt(stage: Stage): boolean {
    return stage.field ? this.#counts.has(stage.sign) : this.enteredAt.get(stage) === this.step;
  }

  /** `leg` is what the player did just before this step. */
  advance({ points, changes }: StepSigns, leg: Leg | undefined): void {
    this.step++;
    if (leg && this.#legs.push(leg) > LEGS_MAX) this.#legs.shift();
    this.#hasActed ||= leg?.action.value !== undefined;
    const entered = changes.flatMap((change) => this.#change(change) ?? []);
    const isWorldsNews = entered.some((stage) => stage.entries === 0 && !stage.field?.isRestless);
    const all = new Set([...entered, ...this.#reach(points, isWorldsNews)]);
    for (const stage of all) {
      const [parent] = stage.needs;
      stage.needs = stage.needs.filter((need) => this.#hasCome(need));
      stage.needsParent &&= stage.needs[0] === parent;
    }
    for (const stage of all) {
      this.enteredAt.set(stage, this.step);
      if (!this.intended.includes(stage)) stage.entries++;
      if (stage.field) this.held.add(stage);
    }
    for (const stage of this.held) {
      if (!this.isAt(stage) || isNoise(stage.field)) this.held.delete(stage);
      else
        stage.lasts ||=
          this.step > (this.enteredAt.get(stage) ?? 0) + 1 && leg?.action.id !== this.#legs.at(-2)?.action.id;
    }
  }

  /** The server has ended. The last stage far down a chain has likely shown what it had to. */
  blameLast(): void {
    const deep = [...this.enteredAt].filter(([stage]) => depthOf(stage) >= 2 && (!stage.field || this.held.has(stage)));
    const [latest] = deep.sort(([, left], [, right]) => right - left)[0] ?? [];
    if (latest) latest.group.endings++;
  }

  /** As it was before this step. */
  #hasCome(stage: Stage): boolean {
    return stage.field ? this.held.has(stage) : this.enteredAt.has(stage);
  }

  #change({ field: id, type, before, after }: FieldChange): Stage | undefined {
    const [stages, counts] = [this.#stages, this.#counts];
    const left = before === undefined ? 0 : (counts.get(before) ?? 0) - 1;
    if (before !== undefined && left > 0) counts.set(before, left);
    else if (before !== undefined) counts.delete(before);
    const field = stages.fieldWith(id);
    if (after === undefined || !field) return undefined;
    counts.set(after, (counts.get(after) ?? 0) + 1);
    field.isRestless ||= !this.#hasActed && this.step > 1;
    if (!stages.addValue(field, after) || !this.#hasActed) return stages.bySign.get(after);
    const earlier = before === undefined ? undefined : stages.bySign.get(before);
    return stages.add({ sign: after, field, weight: this.#aim.weightOf(type), ...this.#after(earlier) }, type);
  }

  /** The new points of one function begin one stage. */
  #reach(points: number[], isWorldsNews: boolean): Stage[] {
    const [{ byPoint }, begun] = [this.#stages, new Set<Item | undefined>()];
    for (const point of points.filter((one) => !byPoint.has(one)).reverse()) {
      const own = this.#aim.functionOf(point);
      byPoint.set(point, undefined);
      if (!this.#hasActed || begun.size === begun.add(own).size) continue;
      const ofFunction = [...this.enteredAt.keys()].filter((stage) => !stage.field && stage.function === own);
      const weight = this.#aim.weightOf(own) / (isWorldsNews ? 8 : 2);
      byPoint.set(
        point,
        this.#stages.add(
          { sign: hashOf(point), function: own, weight, ...this.#after(rarestFirst(ofFunction)[0], ofFunction) },
          own,
        ),
      );
    }
    return points.flatMap((point) => byPoint.get(point) ?? []);
  }

  /** For a new stage. One that play has seldom come to is the likeliest to have made it possible. */
  #after(likeliest: Stage | undefined, others: Stage[] = []): Pick<Stage, 'needs' | 'legs'> {
    const rest = [...this.held, ...others].filter(
      (stage) => stage !== likeliest && !stage.field?.isRestless && !isOutOfReach(stage),
    );
    const needs = [likeliest ?? [], rarestFirst(rest)].flat().slice(0, NEEDS_MAX);
    const since = (needs[0] && this.enteredAt.get(needs[0])) ?? 0;
    return { needs, legs: this.#legs.slice(-Math.max(1, this.step - since)) };
  }
}
