// A stage is something inside the server that play has brought about: a field with a new value, a value that comes back
// beside another, or new points in a function.
// What a game hides behind several things done in order is reached by trying everything at each stage on the way.

import type { Item } from '../../../coverage/outline.ts';
import type { Subject } from '../aim.ts';
import type { Leg } from '../route.ts';
import type { Past } from './deeds.ts';

export interface Field {
  /** Its values so far, as signs. */
  signs: Set<number>;
  /** It changes before the player has done anything. */
  isRestless: boolean;
  /** It has too many values, or changes too often, to say how far play has got. */
  isNoise: boolean;
}

/** One way to bring a stage about again from its parent: its last so many steps, from the same spot or from anywhere. */
export interface Way {
  steps: number;
  isAnywhere: boolean;
  tries: number;
  successes: number;
}

/** A type of the world, or a function. */
export interface Group {
  name: Subject;
  stages: Set<Stage>;
  /** How many of those are not dull. */
  rivals: number;
  /** The steps spent on those, and how often they have ended the server. */
  spent: number;
  endings: number;
  /** The steps spent on doing its deeds in other orders. */
  reordered: number;
  /** How much more it is worth for being a topic with code that has never run, or a part of one. */
  promise: number;
}

export interface Stage {
  id: number;
  /** The values that it consists of. None for points. */
  signs: number[];
  /** It has one of these. A field keeps its value, but a point is reached only for a moment. */
  field?: Field;
  function?: Item | undefined;
  group: Group;
  /** Those that the step which first brought it about had to do with. */
  related: Group[];
  /** The values that its type has been seen to have beside it. Nothing where there are too many to pair it with. */
  seenWith: Set<number> | undefined;
  /** What it may need first, the likeliest at the front: that is its parent. Each goes once it has come about without. */
  needs: Stage[];
  /** It has been tried without its parent, in vain. */
  needsParent: boolean;
  /** The play that led to it, from its parent on. */
  legs: Leg[];
  ways: Way[];
  /** The deeds before it came about, the first time and the last few, how often those were done again, and how many deeds have then followed it. */
  pasts: Past[];
  reorders: number;
  followers: number;
  /** How much more it is worth for being near a line that the hunt aims at, or less for being much like another. */
  weight: number;
  /** How often play came to it, and how often by chance. */
  visits: number;
  entries: number;
  /** The stages that one step brought about in one type share the steps that are spent on them. */
  effort: { spent: number };
  /** It has held for more than a moment, so it is more than a note of the last action. */
  lasts: boolean;
  /** The stages that may have needed it. */
  children: Stage[];
}

export type NewStage = Omit<
  Stage,
  'ways' | 'pasts' | 'visits' | 'reorders' | 'followers' | 'needsParent' | 'lasts' | 'entries' | 'children' | 'seenWith'
>;

/** A field with more values is a clock, a place or a random number. */
const VALUES_MAX = 24;
const STAGES_MAX = { inAll: 4000, inGroup: 120 };
const FIELDS_MAX = 200_000;
const WAY_STEPS = [1, 2, 4, 12, 48, 200];
export const LEGS_MAX = Math.max(...WAY_STEPS);
/** In steps: what each stage starts with, and what it counts that play has come to it by chance, or that its group has another. */
const COST = { start: 200, entry: 150, rival: 20 };
const DEPTH_MAX = 3;
/** A field with more values is less and less likely to count stages. */
export const FEW_VALUES = 6;
/** A group with more stages is a history or the like, and one more of those is no news. */
export const FEW_STAGES = 32;

export const isDull = ({ field }: Pick<Stage, 'field'>): boolean =>
  !!field && (field.isRestless || field.signs.size > FEW_VALUES);

function countRivals(group: Group): void {
  group.rivals = [...group.stages].filter((one) => !isDull(one)).length;
}

/** No way has ever brought it about again, as with what comes by itself. */
export const isOutOfReach = ({ ways }: Stage): boolean =>
  ways.every(({ tries, successes }) => tries > 1 && successes === 0);

const isOfOneKind = (left: Stage, right: Stage): boolean =>
  left.field === right.field && left.function === right.function;

/** A later stage goes on from it, in the same field or function. */
export const isPassed = (stage: Stage): boolean =>
  stage.children.some((child) => child.needs[0] === stage && isOfOneKind(child, stage));

/** A step within one type or function is surer to be progress than one from another. An old value that comes back is none. */
export function depthOf(stage: Stage, most = DEPTH_MAX): number {
  const [parent] = stage.needs;
  if (!parent || most === 0) return 0;
  const isWithin = parent.group === stage.group;
  if (!isWithin && !(stage.needsParent && parent.lasts)) return 0;
  return (stage.signs.length > 1 ? 0 : isWithin ? 1 : 0.5) + depthOf(parent, most - 1);
}

/** The lowest is next. So a rare stage far down a chain gets the most steps, until it has had its share. */
export function costOf(stage: Stage): number {
  const { effort, entries, group, weight, field } = stage;
  const cost =
    COST.start + effort.spent + COST.entry * Math.sqrt(entries) + COST.rival * group.rivals + group.spent / 3;
  const doubt =
    (isPassed(stage) ? 4 : 1) *
    (stage.lasts || stage.needs[0]?.group === group ? 1 : 8) *
    4 ** group.endings *
    Math.min(2, stage.signs.length || 1) *
    (field?.isRestless ? 16 : 1) *
    Math.max(1, group.rivals / FEW_STAGES) ** 2 *
    Math.max(1, (field?.signs.size ?? 0) / FEW_VALUES) ** 2;
  return (cost * doubt) / (weight * group.promise * (1 + depthOf(stage)));
}

export function leastOf<One>(
  all: Iterable<One>,
  measure: (one: One) => number,
  isWanted?: (one: One) => boolean,
): One | undefined {
  let [best, least] = [undefined as One | undefined, Number.POSITIVE_INFINITY];
  for (const one of all) {
    const size = measure(one);
    if (size < least && isWanted?.(one) !== false) [best, least] = [one, size];
  }
  return best;
}

/** What the explorers of one setting have found. */
export class Stages {
  readonly byId: Map<number, Stage> = new Map();
  /** By sign: the stages that consist of it, alone or with another. */
  readonly bySign: Map<number, Stage[]> = new Map();
  /** Every point that has been reached, with its stage if it began one. */
  readonly byPoint: Map<number, Stage | undefined> = new Map();
  readonly fields: Map<number, Field> = new Map();
  /** The steps that are due to doing deeds in other orders. */
  reorderingDue = 0;
  readonly #groups = new Map<Subject, Group>();

  fieldWith(id: number): Field | undefined {
    if (!this.fields.has(id) && this.fields.size < FIELDS_MAX)
      this.fields.set(id, { signs: new Set(), isRestless: false, isNoise: false });
    return this.fields.get(id);
  }

  /** False for a value that it has had before. */
  addValue(field: Field, sign: number, isBusy: boolean): boolean {
    const isNew = field.signs.size < field.signs.add(sign).size;
    field.isNoise ||= field.signs.size > VALUES_MAX || isBusy;
    for (const stage of field.isNoise ? [...field.signs].flatMap((old) => this.bySign.get(old) ?? []) : [])
      this.#forget(stage);
    return isNew && !field.isNoise;
  }

  #forget(stage: Stage): void {
    this.byId.delete(stage.id);
    stage.group.stages.delete(stage);
    countRivals(stage.group);
  }

  groupOf(name: Subject): Group {
    const group = this.#groups.get(name) ?? {
      name,
      stages: new Set(),
      rivals: 0,
      spent: 0,
      endings: 0,
      reordered: 0,
      promise: 1,
    };
    this.#groups.set(name, group);
    return group;
  }

  add(found: NewStage): Stage | undefined {
    const { needs, legs, group, signs } = found;
    const dull =
      group.stages.size >= STAGES_MAX.inGroup && !isDull(found) ? [...group.stages].findLast(isDull) : undefined;
    if (dull) this.#forget(dull);
    if (this.byId.size >= STAGES_MAX.inAll || group.stages.size >= STAGES_MAX.inGroup) return undefined;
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
      ways,
      needsParent: false,
      lasts: !found.field,
      pasts: [],
      visits: 0,
      entries: 0,
      reorders: 0,
      followers: 0,
      children: [],
      seenWith: undefined,
    };
    for (const { children } of needs) children.push(stage);
    for (const sign of signs) this.bySign.set(sign, [...(this.bySign.get(sign) ?? []), stage]);
    this.byId.set(stage.id, stage);
    group.stages.add(stage);
    countRivals(group);
    return stage;
  }

  cheapest(isWanted: (stage: Stage) => boolean): Stage | undefined {
    return leastOf(this.byId.values(), costOf, isWanted);
  }
}
