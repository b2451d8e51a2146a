// Which entity of one run is which of the other. One more spawn shifts every `Entity`, so those say nothing.

import { RESOURCES } from './changes.ts';
import type { Both } from './common.ts';

export type Side = 0 | 1;
export const SIDES: Both<Side> = [0, 1];

export interface Entities {
  /** It exists, and has more than an id among components that only one build knows. */
  counts(side: Side, entity: number): boolean;
  idOf(side: Side, entity: number): string | undefined;
  /** One text for each component, equal where the values are. Each begins with the component's name and a space. */
  contentOf(side: Side, entity: number): string[];
}

/** Beyond so many pairs to try, what is left is paired in order. */
const TRIES_MAX = 250_000;

/** Entities are paired by their id. Those with none, or with one id, are paired by what they hold, and anew when that differs. */
export class Pairing {
  readonly partners: Both<Map<number, number>> = [new Map([[RESOURCES, RESOURCES]]), new Map([[RESOURCES, RESOURCES]])];
  /** Those that have no partner. */
  readonly single: Both<Set<number>> = [new Set(), new Set()];
  /** The partners that were lost on this step. */
  former: Both<Map<number, number>> = [new Map(), new Map()];
  /** How many pairs are two different `Entity`s. */
  shifted = 0;
  readonly #entities: Entities;

  constructor(entities: Entities) {
    this.#entities = entities;
  }

  /** For an entity that has changed. Gives whether it is now without a partner. */
  review(side: Side, entity: number): boolean {
    const [{ counts, idOf }, partner] = [this.#entities, this.partners[side].get(entity)];
    if (entity === RESOURCES) return false;
    if (partner !== undefined && counts(side, entity) && idOf(side, entity) === idOf(other(side), partner))
      return false;
    this.part(side, entity);
    return this.single[side].has(entity) || partner !== undefined;
  }

  part(side: Side, entity: number): void {
    const partner = this.partners[side].get(entity);
    this.#loosen(side, entity, partner);
    if (partner === undefined) return;
    this.#loosen(other(side), partner, entity);
    this.shifted -= Number(partner !== entity);
  }

  /** Gives the expected side of each new pair. */
  pairSingles(): number[] {
    const groups = new Map<string | undefined, Both<number[]>>();
    for (const side of SIDES) {
      for (const entity of this.single[side]) {
        const id = this.#entities.idOf(side, entity);
        const group = groups.get(id) ?? [[], []];
        groups.set(id, group);
        group[side].push(entity);
      }
    }
    const pairs = [...groups].flatMap(([id, group]) => this.#pairsIn(group, id !== undefined));
    for (const pair of pairs) this.join(pair);
    return pairs.map(([expected]) => expected);
  }

  join(pair: Both<number>): void {
    for (const side of SIDES) if (this.partners[side].has(pair[side])) this.part(side, pair[side]);
    for (const side of SIDES) {
      this.partners[side].set(pair[side], pair[other(side)]);
      this.single[side].delete(pair[side]);
    }
    this.shifted += Number(pair[0] !== pair[1]);
  }

  #loosen(side: Side, entity: number, partner: number | undefined): void {
    this.partners[side].delete(entity);
    if (partner !== undefined) this.former[side].set(entity, partner);
    if (this.#entities.counts(side, entity)) this.single[side].add(entity);
    else this.single[side].delete(entity);
  }

  #pairsIn([expected, actual]: Both<number[]>, shareId: boolean): Both<number>[] {
    if (expected.length === 0 || actual.length === 0) return [];
    if (shareId && expected.length === 1 && actual.length === 1) return [[expected[0], actual[0]] as Both<number>];
    const [left, right] = [expected, actual].map(
      (all, side) => new Map(all.map((entity) => [entity, this.#entities.contentOf(side as Side, entity)])),
    ) as Both<Map<number, string[]>>;
    const pairs: Both<number>[] = [];
    const take = (one: number, another: number | undefined): void => {
      if (another !== undefined && left.has(one) && right.delete(another) && left.delete(one))
        pairs.push([one, another]);
    };
    const pairBy = (keyOf: (content: string[]) => string): void => {
      const waiting = new Map<string, number[]>();
      for (const [entity, content] of [...right].reverse()) {
        const alike = waiting.get(keyOf(content)) ?? [];
        waiting.set(keyOf(content), alike);
        alike.push(entity);
      }
      for (const [entity, content] of [...left]) take(entity, waiting.get(keyOf(content))?.pop());
    };
    const pairFormer = (mustBeEqual: boolean): void => {
      for (const [entity, content] of [...left]) {
        const partner = this.former[0].get(entity);
        if (!mustBeEqual || content.join() === right.get(partner ?? -1)?.join()) take(entity, partner);
      }
    };
    const kindOf = (content: string[]): string => (shareId ? '' : content.map((text) => text.split(' ', 1)).join());
    pairFormer(true);
    pairBy((content) => content.join());
    pairFormer(false);
    const tries =
      left.size * right.size > TRIES_MAX
        ? []
        : [...left].flatMap((one) => [...right].map((another) => ({ one, another })));
    const scored = tries
      .filter(({ one, another }) => kindOf(one[1]) === kindOf(another[1]))
      .map(({ one, another }) => ({ pair: [one[0], another[0]] as const, score: likeness(one[1], another[1]) }));
    for (const { pair } of scored.sort((first, second) => second.score - first.score)) take(...pair);
    pairBy(kindOf);
    return pairs;
  }
}

export const other = (side: Side): Side => (side === 0 ? 1 : 0);

/** How many of their fields, more or less, are equal. */
function likeness(left: string[], right: string[]): number {
  const [ours, theirs] = [left.join().split(','), new Set(right.join().split(','))];
  return ours.filter((piece) => theirs.has(piece)).length;
}
