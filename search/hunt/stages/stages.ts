// A stage is something inside the server that play has brought about: a field with a new value, or new points in a function.
// What a game hides behind several things done in order is reached by trying everything at each stage on the way.

import type { Item } from '../../../coverage/outline.ts';
import type { Leg } from '../route.ts';

export interface Field {
  /** Its values so far, as signs. */
  signs: Set<number>;
  /** It changes before the player has done anything. */
  isRestless: boolean;
}

/** One way to bring a stage about again from its parent: its last so many steps, from the same spot or from anywhere. */
export interface Way {
  steps: number;
  isAnywhere: boolean;
  tries: number;
  successes: number;
}

export interface Stage {
  sign: number;
  /** It has one of these. A field keeps its value, but a point is reached only for a moment. */
  field?: Field;
  function?: Item | undefined;
  /** All stages of its type or its function: the steps spent on them, and how often they have ended the server. */
  group: { spent: number; endings: number };
  /** What it may need first, the likeliest at the front: that is its parent. Each goes once it has come about without. */
  needs: Stage[];
  /** It has been tried without its parent, in vain. */
  needsParent: boolean;
  /** The play that led to it, from its parent on. */
  legs: Leg[];
  ways: Way[];
  /** How much more it is worth for being near a line that the hunt aims at, or less for being much like another. */
  weight: number;
  /** How often play came to it by chance, and how many steps were spent on it. */
  entries: number;
  spent: number;
  /** It has held for more than a moment, so it is more than a note of the last action. */
  lasts: boolean;
  /** The stages that may have needed it. */
  children: Stage[];
}

/** A field with more values is a clock, a place or a random number. */
const VALUES_MAX = 24;
const STAGES_MAX = 4000;
const FIELDS_MAX = 200_000;
const WAY_STEPS = [1, 2, 4, 12, 48, 200];
export const LEGS_MAX = Math.max(...WAY_STEPS);
/** In steps: what each stage starts with, and what coming to it by chance is worth. */
const COST = { start: 200, entry: 150 };
const DEPTH_MAX = 3;
/** A field with more values is less and less likely to count stages. */
const FEW_VALUES = 6;

export const isNoise = (field: Field | undefined): boolean => !!field && field.signs.size > VALUES_MAX;

/** No way has ever brought it about again, as with what comes by itself. */
export const isOutOfReach = ({ ways }: Stage): boolean =>
  ways.every(({ tries, successes }) => tries > 1 && successes === 0);

const isOfOneKind = (left: Stage, right: Stage): boolean =>
  left.field === right.field && left.function === right.function;

/** A later stage goes on from it, in the same field or function. */
export const isPassed = (stage: Stage): boolean =>
  stage.children.some((child) => child.needs[0] === stage && isOfOneKind(child, stage));

/** A step within one type or function is surer to be progress than one from another. */
export function depthOf(stage: Stage, most = DEPTH_MAX): number {
  const [parent] = stage.needs;
  if (!parent || most === 0) return 0;
  return parent.group === stage.group
    ? 1 + depthOf(parent, most - 1)
    : stage.needsParent && parent.lasts
      ? 0.5 + depthOf(parent, most - 1)
      : 0;
}

/** The lowest is next. So a rare stage far down a chain gets the most steps, until it has had its share. */
export function costOf(stage: Stage): number {
  const { spent, entries, group, weight, field } = stage;
  const cost = COST.start + spent + COST.entry * Math.sqrt(entries) + group.spent / 4;
  const doubt =
    (isPassed(stage) ? 4 : 1) *
    (stage.lasts || stage.needs[0]?.group === group ? 1 : 8) *
    4 ** group.endings *
    (field?.isRestless ? 16 : 1) *
    Math.max(1, (field?.signs.size ?? 0) / FEW_VALUES) ** 2;
  return (cost * doubt) / (weight * (1 + depthOf(stage)));
}

/** What the explorers of one setting have found. */
export class Stages {
  readonly bySign: Map<number, Stage> = new Map();
  /** Every point that has been reached, with its stage if it began one. */
  readonly byPoint: Map<number, Stage | undefined> = new Map();
  readonly fields: Map<number, Field> = new Map();
  readonly #groups = new Map<string | Item | undefined, Stage['group']>();

  fieldWith(id: number): Field | undefined {
    if (!this.fields.has(id) && this.fields.size < FIELDS_MAX)
      this.fields.set(id, { signs: new Set(), isRestless: false });
    return this.fields.get(id);
  }

  /** False for a value that it has had before. */
  addValue(field: Field, sign: number): boolean {
    const isNew = field.signs.size < field.signs.add(sign).size;
    if (isNoise(field)) for (const old of field.signs) this.bySign.delete(old);
    return isNew && !isNoise(field);
  }

  add(
    found: Pick<Stage, 'sign' | 'field' | 'function' | 'needs' | 'legs' | 'weight'>,
    groupName: string | Item | undefined,
  ): Stage | undefined {
    if (this.bySign.size >= STAGES_MAX) return undefined;
    const [{ needs, legs }, group] = [found, this.#groups.get(groupName) ?? { spent: 0, endings: 0 }];
    const lengths = [...new Set(WAY_STEPS.map((steps) => Math.min(steps, legs.length)))];
    const ways = lengths.flatMap((steps) =>
      [true, false].flatMap((isAnywhere) =>
        isAnywhere && (steps > 4 || legs.slice(-steps).some(({ action }) => action.target !== undefined))
          ? []
          : { steps, isAnywhere, tries: 0, successes: 0 },
      ),
    );
    const stage = {
      ...found,
      group,
      ways,
      needsParent: false,
      lasts: !found.field,
      entries: 0,
      spent: 0,
      children: [],
    };
    for (const { children } of needs) children.push(stage);
    this.#groups.set(groupName, group);
    this.bySign.set(stage.sign, stage);
    return stage;
  }

  cheapest(isWanted: (stage: Stage) => boolean): Stage | undefined {
    let [best, least] = [undefined as Stage | undefined, Number.POSITIVE_INFINITY];
    for (const stage of this.bySign.values())
      if (costOf(stage) < least && isWanted(stage)) [best, least] = [stage, costOf(stage)];
    return best;
  }
}
