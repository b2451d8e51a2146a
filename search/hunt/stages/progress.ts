// The stages that one run is at, and the new ones that it finds. A step's world is whole only once the next has begun,
// so all of this is one step behind the snapshots.

import { hashOf } from '../../../base/random.ts';
import type { Item } from '../../../coverage/outline.ts';
import type { Aim } from '../aim.ts';
import type { Leg } from '../route.ts';
import type { FieldChange, StepSigns } from './signs.ts';
import { isNoise, isOutOfReach, LEGS_MAX, type Stage, type Stages } from './stages.ts';

/** A stage that play has come to this seldom may be what made the next one possible. */
const RARE_ENTRIES = 8;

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
    for (const stage of new Set([...entered, ...this.#reach(points, isWorldsNews)])) {
      this.enteredAt.set(stage, this.step);
      if (!this.intended.includes(stage)) stage.entries++;
      if (stage.field) this.held.add(stage);
    }
    for (const stage of this.held) if (!this.isAt(stage) || isNoise(stage.field)) this.held.delete(stage);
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
    const parent = (before !== undefined && stages.bySign.get(before)) || this.#latest((stage) => this.held.has(stage));
    return stages.add({ sign: after, field, weight: this.#aim.weightOf(type), ...this.#from(parent) }, type);
  }

  /** The new points of one function begin one stage. */
  #reach(points: number[], isWorldsNews: boolean): Stage[] {
    const [{ byPoint }, begun] = [this.#stages, new Set<Item | undefined>()];
    for (const point of points.filter((one) => !byPoint.has(one)).reverse()) {
      const own = this.#aim.functionOf(point);
      byPoint.set(point, undefined);
      if (!this.#hasActed || begun.size === begun.add(own).size) continue;
      const parent =
        this.#latest((stage) => !stage.field && stage.function === own) ??
        this.#latest((stage) => this.held.has(stage));
      const weight = this.#aim.weightOf(own) / (isWorldsNews ? 8 : 2);
      byPoint.set(point, this.#stages.add({ sign: hashOf(point), function: own, weight, ...this.#from(parent) }, own));
    }
    return points.flatMap((point) => byPoint.get(point) ?? []);
  }

  #latest(isWanted: (stage: Stage) => boolean): Stage | undefined {
    const isLikely = (stage: Stage): boolean =>
      this.intended.includes(stage) ||
      (stage.entries <= RARE_ENTRIES && !stage.field?.isRestless && !isOutOfReach(stage));
    let latest: [Stage, number] | undefined;
    for (const [stage, step] of this.enteredAt)
      if (step >= (latest?.[1] ?? 0) && isWanted(stage) && isLikely(stage)) latest = [stage, step];
    return latest?.[0];
  }

  #from(parent: Stage | undefined): Pick<Stage, 'parent' | 'legs'> {
    const since = (parent && this.enteredAt.get(parent)) ?? 0;
    return { parent, legs: this.#legs.slice(-Math.max(1, this.step - since)) };
  }
}
