// The World tab: the worlds of a pair on one step, as a tree and as places on the map.

import { plural } from '../base/units.ts';
import { formatPath, type Path, PathPattern } from '../differ/path.ts';
import type { Criteria } from '../differ/snapshot.ts';
import type { Tape } from '../store/tape.ts';
import { field, isNumber, type Maybe, numberOf } from '../wire/access.ts';
import { type Value, WireMap } from '../wire/value.ts';
import { RESOURCES } from '../world/changes.ts';
import { WorldComparison } from '../world/compare.ts';
import { inOrder } from '../world/select.ts';
import { hasWorld } from '../world/state.ts';
import { childrenOf } from '../world/values.ts';
import { cellsOf } from './compared.ts';
import { pointOf } from './history.ts';
import type { History, MapData, TreeNode, WorldView } from './model.ts';

/** Past this many, only those that differ are listed. */
const CHILDREN_MAX = 300;

type Row = { path: Path; entities: (number | undefined)[] };

/** A world is read from its start, so going back takes longer than going on. */
export class WorldPair {
  readonly #tapes: Tape[];
  /** The positions, among the pair's tapes, of those that have a world. */
  readonly #sides: number[];
  readonly #criteria: Criteria;
  #cursor: Promise<WorldComparison | undefined> = Promise.resolve(undefined);

  constructor(tapes: Tape[], criteria: Criteria) {
    [this.#tapes, this.#criteria] = [tapes.filter(hasWorld), criteria];
    this.#sides = tapes.flatMap((tape, side) => (hasWorld(tape) ? [side] : []));
  }

  get exists(): boolean {
    return this.#tapes.length > 0;
  }

  /** `maps` are the snapshots' own. */
  view(step: number, maps: (MapData | null | undefined)[]): Promise<WorldView> {
    const nothing = { tree: null, unseen: [], unread: [] };
    if (!this.exists) return Promise.resolve(nothing);
    const read = (comparison: WorldComparison): WorldView => {
      if (comparison.step !== step) return nothing;
      const [rows, changes] = [this.#rowsOf(comparison), changesByPath(comparison)];
      const unseen = maps.map((map, side) => unseenIn(comparison, this.#sides.indexOf(side), rows, changes, map));
      const unread = [...new Set(this.#tapes.flatMap(({ summary }) => summary.world?.unread ?? []))];
      return { tree: this.#treeOf(comparison, rows, changes), unseen, unread };
    };
    const view = this.#cursor.then(async (known) => {
      const comparison = known && known.step <= step ? known : await this.#open();
      while (comparison.step < step && !comparison.isOver) await comparison.advance();
      return { comparison, shown: read(comparison) };
    });
    this.#cursor = view.then(
      ({ comparison }) => comparison,
      () => undefined,
    );
    return view.then(({ shown }) => shown);
  }

  async history(path: string, first: number, end: number): Promise<History> {
    const [comparison, pattern, points] = [await this.#open(), new PathPattern(path), [] as History['points']];
    while (comparison.step + 1 < end && !comparison.isOver) {
      await comparison.advance();
      if (comparison.step < first) continue;
      const rows = this.#rowsOf(comparison).filter((row) => pattern.leadsThrough(row.path));
      const changes = changesByPath(
        comparison,
        rows.flatMap(({ entities }) => entities[0] ?? []),
      );
      points.push(pointOf(comparison.step, this.#treeOf(comparison, rows, changes, pattern), path));
    }
    return { path, points };
  }

  #open(): Promise<WorldComparison> {
    return WorldComparison.open(this.#tapes[0] as Tape, this.#tapes.at(-1) as Tape, this.#criteria);
  }

  #rowsOf(comparison: WorldComparison): Row[] {
    const [expected, actual] = comparison.states;
    const ofActual = inOrder(actual).map((entity) => ({
      path: actual.pathOf(entity),
      entities: [comparison.partnerOf(1, entity), entity],
    }));
    const gone = [...expected.entities.keys()].filter((entity) => comparison.partnerOf(0, entity) === undefined);
    const rows = [
      ...ofActual,
      ...gone.map((entity) => ({ path: expected.pathOf(entity), entities: [entity, undefined] })),
    ];
    return this.#tapes.length > 1
      ? rows
      : ofActual.map(({ path, entities: [, entity] }) => ({ path, entities: [entity] }));
  }

  #treeOf({ states }: WorldComparison, rows: Row[], changes: Map<string, number>, only?: PathPattern): TreeNode {
    const isListed = (path: Path, index: number): boolean =>
      only ? only.leadsThrough(path) : index < CHILDREN_MAX || changes.has(formatPath(path));
    const named = (path: Path) => ({
      label: formatPath(path.slice(-1)),
      path: formatPath(path),
      changes: changes.get(formatPath(path)) ?? 0,
    });
    const nodeOf = (path: Path, values: Maybe[]): TreeNode => {
      const sides = values.map(childrenOf);
      if (!values.every((value) => value === undefined || value instanceof WireMap || Array.isArray(value)))
        return { ...named(path), cells: cellsOf(values) };
      const byName = sides.map(
        (children) => new Map(children.map(([segment, value]): [string, Value] => [formatPath([segment]), value])),
      );
      const segments = [...new Map(sides.flat().map(([segment]) => [formatPath([segment]), segment]))];
      const children = segments
        .filter(([, segment], index) => isListed([...path, segment], index))
        .map(([name, segment]) =>
          nodeOf(
            [...path, segment],
            byName.map((own) => own.get(name)),
          ),
        );
      const cells = sides.map(({ length }, side) =>
        values[side] === undefined ? null : { text: length === 0 ? '{}' : plural(length, 'part') },
      );
      return { ...named(path), cells, children: segments.length > 0 ? children : undefined };
    };
    const rowNode = ({ path, entities }: Row): TreeNode =>
      nodeOf(
        path,
        entities.map((entity, side) =>
          entity === undefined ? undefined : states[side]?.whole(entity, { keysSets: true }),
        ),
      );
    const isResources = ({ entities }: Row): boolean => entities.includes(RESOURCES);
    const entities = rows.filter((row) => !isResources(row));
    const counts = this.#tapes.map((_, side) => ({
      text: plural(entities.filter((row) => row.entities[side] !== undefined).length, 'entity', 'entities'),
    }));
    const list = {
      ...named([{ field: 'world' }, { field: 'entities' }]),
      cells: counts,
      children: entities.filter(({ path }, index) => isListed(path, index)).map(rowNode),
    };
    return {
      ...named([{ field: 'world' }]),
      cells: counts.map(() => ({ text: '' })),
      children: [...rows.filter(isResources).map(rowNode), list],
    };
  }
}

/** How many differences each path holds. */
function changesByPath(comparison: WorldComparison, entities?: number[]): Map<string, number> {
  const counts = new Map<string, number>();
  for (const { path } of comparison.allDifferences(entities))
    for (const text of path.map((_, index) => formatPath(path.slice(0, index + 1))))
      counts.set(text, (counts.get(text) ?? 0) + 1);
  return counts;
}

/** Those that have a position, and that the snapshot has neither under their id nor on their tile. */
function unseenIn(
  { states }: WorldComparison,
  side: number,
  rows: Row[],
  changes: Map<string, number>,
  map: MapData | null | undefined,
): MapData['entities'] {
  const [state, tileOf] = [states[side], (x: number, y: number): string => `${Math.floor(x)},${Math.floor(y)}`];
  const seen = new Set(map?.entities.flatMap(({ id, x, y }) => [id, tileOf(x, y)]));
  return rows.flatMap(({ path, entities: { [side]: entity = RESOURCES } }) => {
    const bytes = state?.entities.get(entity)?.get(state.positionRoot);
    if (!state || bytes === undefined || entity === RESOURCES) return [];
    const [place, id] = [state.valueOf(state.positionRoot, bytes), state.idOf(entity) ?? state.labelOf(entity) ?? ''];
    const [x, y] = Array.isArray(place) ? place : [field(place, 'x'), field(place, 'y')];
    if (
      !isNumber(x) ||
      !isNumber(y) ||
      !Number.isFinite(numberOf(x) + numberOf(y)) ||
      seen.has(id) ||
      seen.has(tileOf(numberOf(x), numberOf(y)))
    )
      return [];
    return [
      {
        id,
        x: numberOf(x),
        y: numberOf(y),
        kind: 'Entity',
        observation: 'Unseen',
        differs: changes.has(formatPath(path)),
      },
    ];
  });
}
