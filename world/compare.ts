// Compares the worlds of two runs, step by step. Only what has changed on a step is looked at.

import type { Difference } from '../differ/change.ts';
import { type Criteria, diffSnapshots } from '../differ/snapshot.ts';
import type { Tape } from '../store/tape.ts';
import { formatJson } from '../wire/json-write.ts';
import { HIGHEST_LIMITS } from '../wire/limits.ts';
import { ANY } from '../wire/shape.ts';
import type { Value } from '../wire/value.ts';
import { encode } from '../wire/write.ts';
import { RESOURCES } from './changes.ts';
import { type Both, type CommonRoot, type CommonTypes, commonTypes } from './common.ts';
import { type Linked, linksIn, markOf, pairByLinks } from './links.ts';
import { other, Pairing, SIDES, type Side } from './pairing.ts';
import { NO_ENTITY, WorldState } from './state.ts';
import { NOT_READ } from './values.ts';

export interface WorldDifference extends Difference {
  /** Whose value it is on each side. For a whole entity, `root` is one of its components. */
  entities: Both<number | undefined>;
  root: CommonRoot;
  /** How much of `path` leads to that component. */
  depth: number;
}

export class WorldComparison {
  readonly states: Both<WorldState>;
  readonly common: CommonTypes;
  /** How many steps can be compared. */
  readonly steps: number;
  /** Where one build lacks the id, no entity has one. */
  readonly hasIds: boolean;
  /** What rules hid on the last step. */
  hidden: [rule: string, difference: Difference][] = [];
  readonly #criteria: Criteria;
  readonly #pairing: Pairing;

  private constructor(states: Both<WorldState>, { profile, rules }: Criteria) {
    const [expected, actual] = states;
    this.states = states;
    this.common = commonTypes([expected.head, actual.head], [expected.names, actual.names]);
    // A server that reads after it sends finds nothing on a run's last step, where a longer run has inputs.
    const isCutShort = ({ tape }: WorldState): boolean =>
      !!tape.summary.world?.wantedInput && states.some((longer) => longer.tape.steps > tape.steps);
    this.steps = Math.min(
      ...states.map((state) => Math.min(state.steps, state.tape.steps - Number(isCutShort(state)))),
    );
    const plain = { migrations: [], assumed: undefined, limits: HIGHEST_LIMITS, shapes: { client: ANY, server: ANY } };
    this.#criteria = { profile: { ...profile, ...plain }, rules: rules.ofValuesOnly() };
    this.hasIds = this.common.bySide[0][expected.idRoot]?.roots[1] === actual.idRoot;
    this.#pairing = new Pairing({
      counts: (side, entity) => this.#counts(side, entity),
      idOf: (side, entity) => this.#idOf(side, entity),
      contentOf: (side, entity) => this.#contentOf(side, entity),
    });
  }

  static async open(expected: Tape, actual: Tape, criteria: Criteria): Promise<WorldComparison> {
    const { profile } = criteria;
    return new WorldComparison(
      [await WorldState.open(expected, profile), await WorldState.open(actual, profile)],
      criteria,
    );
  }

  get step(): number {
    return this.states[0].step;
  }

  get isOver(): boolean {
    return this.step + 1 >= this.steps;
  }

  /** From here on both worlds have the very same changes, which mean the same on both sides. */
  get goesOnAlike(): boolean {
    const [expected, actual] = this.states.map(({ tape }) => tape.summary.world?.digest);
    if (
      this.step !== 0 ||
      expected !== actual ||
      this.#pairing.shifted > 0 ||
      this.#pairing.single.some(({ size }) => size > 0)
    )
      return false;
    return this.common.bySide.flat().every((root) => root?.hasSameLayout && root.roots[0] === root.roots[1]);
  }

  /** What differs among all that the next step changes. Their values must be asked for before the step after. */
  async advance(): Promise<WorldDifference[]> {
    const [pairing, { states, common }] = [this.#pairing, this];
    await states[0].advance();
    await states[1].advance();
    for (const former of pairing.former) former.clear();
    let hasSingles = false;
    for (const side of SIDES)
      for (const entity of states[side].changed.keys()) hasSingles = pairing.review(side, entity) || hasSingles;
    const fresh = new Set(hasSingles ? pairing.pairSingles() : []);
    const due = new Map<number, Set<CommonRoot>>();
    for (const side of SIDES) {
      for (const [entity, roots] of states[side].changed) {
        const expected = side === 0 ? entity : pairing.partners[1].get(entity);
        if (expected === undefined || !pairing.partners[0].has(expected)) continue;
        for (const root of roots) {
          const shared = common.bySide[side][root];
          if (shared && !this.#isPlainlyEqual(expected, shared))
            due.set(expected, (due.get(expected) ?? new Set<CommonRoot>()).add(shared));
        }
      }
    }
    let differences = this.#compareAll(due, fresh);
    // A wrong pair of twins shows only when they go different ways.
    const unsure = differences.flatMap(({ entities: [entity = RESOURCES] }) => (entity === RESOURCES ? [] : [entity]));
    if (unsure.length > 0) {
      for (const entity of new Set(unsure)) pairing.part(0, entity);
      differences = this.#compareAll(due, new Set([...fresh, ...pairing.pairSingles()]));
    }
    if (differences.some(({ root }) => root.hasEntities) && this.#agreeWhenPairedByLinks()) return [];
    return [...differences, ...SIDES.flatMap((side) => this.#singles(side))];
  }

  /** All that differs now, or all in some of the expected side's entities. */
  allDifferences(entities: Iterable<number> = this.#pairing.partners[0].keys()): WorldDifference[] {
    return [...this.#compareAll(new Map(), new Set(entities)), ...SIDES.flatMap((side) => this.#singles(side, true))];
  }

  partnerOf(side: Side, entity: number): number | undefined {
    return this.#pairing.partners[side].get(entity);
  }

  /** A value as it is compared. */
  valueOf(
    side: Side,
    { roots }: CommonRoot,
    bytes: string,
    nameOf = (entity: number) => this.#nameOf(side, entity),
  ): Value {
    const { head } = this.states[other(side)];
    return this.states[side].valueOf(roots[side], bytes, {
      nameOf,
      other: { types: head.types, type: head.roots[roots[other(side)]]?.type },
      keysSets: true,
    });
  }

  /** The entities that this step made, and that hold just what this one does. It is among them. */
  twinsOf(side: Side, entity: number): number[] {
    const [{ spawned }, content] = [this.states[side], this.#contentOf(side, entity).join()];
    return spawned.has(entity)
      ? [...spawned].filter((twin) => this.#contentOf(side, twin).join() === content)
      : [entity];
  }

  #compareAll(due: Map<number, Set<CommonRoot>>, fresh: Set<number>): WorldDifference[] {
    this.hidden = [];
    return [...new Set([...due.keys(), ...fresh])].flatMap((expected) => {
      const actual = this.#pairing.partners[0].get(expected);
      if (actual === undefined) return [];
      const roots = fresh.has(expected)
        ? new Set([...this.#rootsOf(0, expected), ...this.#rootsOf(1, actual)])
        : due.get(expected);
      return [...(roots ?? [])].flatMap((root) =>
        this.#isPlainlyEqual(expected, root) ? [] : this.#compare([expected, actual], root),
      );
    });
  }

  #bytesOf(side: Side, entity: number | undefined, { roots }: CommonRoot): string | undefined {
    return this.states[side].entities.get(entity ?? -1)?.get(roots[side]);
  }

  #isPlainlyEqual(expected: number, root: CommonRoot): boolean {
    if (!root.hasSameLayout || (root.hasEntities && this.#pairing.shifted > 0)) return false;
    return this.#bytesOf(0, expected, root) === this.#bytesOf(1, this.#pairing.partners[0].get(expected), root);
  }

  #compare(entities: Both<number>, root: CommonRoot): WorldDifference[] {
    const path = [...this.states[1].pathOf(entities[1]), { field: this.states[1].names[root.roots[1]] as string }];
    const [where, bytes] = [
      { entities, root, depth: path.length },
      SIDES.map((side) => this.#bytesOf(side, entities[side], root)),
    ];
    if (bytes.includes(undefined)) {
      const side = bytes[0] === undefined ? 1 : 0;
      const own = bytes[side];
      return own === undefined
        ? []
        : this.#whole(side, { ...where, path }, () => this.states[side].valueOf(root.roots[side], own));
    }
    const [expected, actual] = SIDES.map((side) =>
      encode(this.valueOf(side, root, bytes[side] as string)),
    ) as Both<Buffer>;
    const { differences, hidden } = diffSnapshots(expected, actual, this.#criteria, { path, foldsRepeats: true });
    this.hidden = this.hidden.concat(hidden);
    return differences
      .filter((difference) => this.#isOfState(difference))
      .map((difference) => ({ ...difference, ...where }));
  }

  #isOfState({ kind, values }: Difference): boolean {
    if (kind !== 'changed') return true;
    const { expected, actual } = values();
    const [left, right] = [expected, actual].map((value, side) =>
      typeof value === 'string' || typeof value === 'number'
        ? this.states[side as Side].withoutPort(String(value))
        : undefined,
    );
    // Whether there is one at all can be seen.
    if (left === NOT_READ || right === NOT_READ) return expected === null || actual === null;
    return !(left === right && left?.includes('<port>'));
  }

  /** Those that this step has left without a partner, or all that have none. */
  #singles(side: Side, wantsAll = false): WorldDifference[] {
    const [{ single, former }, state] = [this.#pairing, this.states[side]];
    return [...single[side]].flatMap((entity) => {
      const [roots, partner] = [this.#rootsOf(side, entity), former[side].get(entity)];
      if (!wantsAll && !state.changed.has(entity) && partner === undefined) return [];
      const path = state.pathOf(entity);
      // An entity is ignored if all that it has is.
      const rules = roots.map((root) =>
        this.#criteria.rules.ignoring([...path, { field: state.names[root.roots[side]] as string }]),
      );
      const root = roots.find((own) => own.roots[side] === state.idRoot) ?? (roots[0] as CommonRoot);
      const entities: Both<number | undefined> = side === 0 ? [entity, partner] : [partner, entity];
      return this.#whole(
        side,
        { entities, root, depth: path.length, path },
        () => state.whole(entity),
        rules.includes(undefined) ? undefined : rules[0],
      );
    });
  }

  #whole(
    side: Side,
    where: Pick<WorldDifference, 'entities' | 'root' | 'depth' | 'path'>,
    value: () => Value,
    hiddenBy?: string,
  ): WorldDifference[] {
    const values = () => (side === 0 ? { expected: value() } : { actual: value() });
    const difference: WorldDifference = {
      ...where,
      kind: side === 0 ? 'removed' : 'added',
      isStructural: false,
      at: [0, 0],
      values,
    };
    const rule = this.#criteria.rules.ignoring(where.path) ?? hiddenBy;
    if (rule) this.hidden.push([rule, difference]);
    return rule ? [] : [difference];
  }

  #rootsOf(side: Side, entity: number): CommonRoot[] {
    const roots = [...(this.states[side].entities.get(entity)?.keys() ?? [])].flatMap(
      (root) => this.common.bySide[side][root] ?? [],
    );
    return roots.sort((left, right) => left.roots[0] - right.roots[0]);
  }

  #counts(side: Side, entity: number): boolean {
    const [{ entities, idRoot }, shared] = [this.states[side], this.common.bySide[side]];
    const values = entities.get(entity);
    for (const root of values?.keys() ?? []) if (shared[root] && (root !== idRoot || values?.size === 1)) return true;
    return false;
  }

  #idOf(side: Side, entity: number): string | undefined {
    return this.hasIds ? this.states[side].idOf(entity) : undefined;
  }

  /** The entities with no id that it names are all alike. */
  #contentOf(side: Side, entity: number): string[] {
    const nameOf = (named: number): string => (this.#isNameless(side, named) ? 'an entity' : this.#nameOf(side, named));
    return this.#rootsOf(side, entity).map(
      (root) =>
        `${root.roots[0]} ${formatJson(this.valueOf(side, root, this.#bytesOf(side, entity, root) as string, nameOf))}`,
    );
  }

  #isNameless(side: Side, entity: number): boolean {
    return entity !== RESOURCES && this.#counts(side, entity) && this.#idOf(side, entity) === undefined;
  }

  /** Entities that are alike may have been paired wrongly. If no other pairing does better, this one stays. */
  #agreeWhenPairedByLinks(): boolean {
    const linkedOf = (side: Side): Linked[] => {
      const entities = [...this.states[side].entities.keys()].filter((entity) => this.#counts(side, entity));
      const nameOf = (named: number): string =>
        this.#isNameless(side, named) ? markOf(named) : this.#nameOf(side, named);
      return entities.map((entity) => ({
        entity,
        content: this.#isNameless(side, entity) ? this.#contentOf(side, entity).join() : `${this.#idOf(side, entity)}`,
        links: this.#rootsOf(side, entity).flatMap((root) =>
          root.hasEntities
            ? linksIn(this.valueOf(side, root, this.#bytesOf(side, entity, root) as string, nameOf), `${root.roots[0]}`)
            : [],
        ),
      }));
    };
    const [pairing, { hidden }] = [this.#pairing, this];
    if (pairing.single[0].size !== pairing.single[1].size) return false;
    const moves = pairByLinks([linkedOf(0), linkedOf(1)]).filter(
      ([expected, actual]) => pairing.partners[0].get(expected) !== actual,
    );
    if (moves.length === 0) return false;
    const [pairs, former] = [[...pairing.partners[0]], pairing.former.map((known) => new Map(known))];
    for (const pair of moves) pairing.join(pair);
    pairing.pairSingles();
    if (this.allDifferences().length === 0) return true;
    for (const [expected] of [...pairing.partners[0]]) if (expected !== RESOURCES) pairing.part(0, expected);
    for (const pair of pairs) if (pair[0] !== RESOURCES) pairing.join(pair);
    [this.hidden, pairing.former] = [hidden, former as Pairing['former']];
    return false;
  }

  #nameOf(side: Side, entity: number): string {
    if (entity === RESOURCES || !this.#counts(side, entity)) return NO_ENTITY;
    const id = this.#idOf(side, entity);
    if (id !== undefined) return `entities[id=${id}]`;
    const actual = side === 1 ? entity : this.#pairing.partners[0].get(entity);
    return actual === undefined
      ? `entities[${this.states[0].labelOf(entity)}], which only this run has`
      : `entities[${this.states[1].labelOf(actual)}]`;
  }
}
