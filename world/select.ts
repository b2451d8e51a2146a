// A world as one value, and the parts of it that a path names.

import { type Path, PathPattern } from '../differ/path.ts';
import type { WorldAtStep } from '../invariants/invariant.ts';
import type { Tape } from '../store/tape.ts';
import type { Profile } from '../wire/profile.ts';
import { type Entry, type Value, WireMap } from '../wire/value.ts';
import { RESOURCES } from './changes.ts';
import { hasWorld, WorldState } from './state.ts';
import { holdsEntities, shortName } from './types.ts';
import { childrenOf } from './values.ts';

/** Its first word may be left out. */
export function worldPattern(text: string): PathPattern {
  return new PathPattern(/^(\$\.)?world\b/.test(text.trim()) ? text : `world.${text.trim()}`);
}

/** Where a pattern ends in a value. */
export function selectIn(value: Value, path: Path, pattern: PathPattern): [Path, Value][] {
  if (pattern.covers(path)) return [[path, value]];
  if (!pattern.leadsThrough(path)) return [];
  return childrenOf(value).flatMap(([segment, inner]) => selectIn(inner, [...path, segment], pattern));
}

/** The resources, and then the entities: those with an id by that, and the others by their names. */
export function inOrder(state: WorldState): number[] {
  const collator = new Intl.Collator('en', { numeric: true });
  const keyOf = (entity: number): string =>
    entity === RESOURCES ? '' : `${Number(state.idOf(entity) === undefined)}${state.labelOf(entity)}`;
  return [...state.entities.keys()].sort((left, right) => collator.compare(keyOf(left), keyOf(right)));
}

/** Its components, after its `id`. One with no id has a `label`, by which a path names it. */
function entityValue(state: WorldState, entity: number): WireMap {
  const [whole, id] = [state.whole(entity), state.entities.get(entity)?.get(state.idRoot)];
  if (entity === RESOURCES) return whole;
  const name: Entry =
    id === undefined ? ['label', state.labelOf(entity) ?? null] : ['id', state.valueOf(state.idRoot, id)];
  return new WireMap([name, ...whole.entries]);
}

/** `known` holds the entities that need not be read again. */
export function wholeWorld(state: WorldState, entities = inOrder(state), known = new Map<number, WireMap>()): WireMap {
  const read = (entity: number): WireMap => {
    const value = known.get(entity) ?? entityValue(state, entity);
    known.set(entity, value);
    return value;
  };
  return WireMap.of({
    resources: read(RESOURCES),
    entities: entities.filter((entity) => entity !== RESOURCES).map(read),
  });
}

/** For invariants. It is empty for a tape that holds no world. */
export async function* worldsOf(tape: Tape, profile: Profile): AsyncGenerator<WorldAtStep> {
  if (!hasWorld(tape)) return;
  const [state, known] = [await WorldState.open(tape, profile), new Map<number, WireMap>()];
  const parts = state.head.types.flatMap((type) => type.parts.map(({ name }) => shortName(name)));
  const names = new Set(['resources', 'entities', 'id', 'label', ...state.names, ...parts]);
  const pointing = new Set(state.head.roots.flatMap((_, root) => (holdsEntities(state.head, root) ? [root] : [])));
  for (let entities: number[] = []; state.step + 1 < state.steps; ) {
    await state.advance();
    for (const entity of state.changed.keys()) known.delete(entity);
    if (state.hasNewNames) {
      entities = inOrder(state);
      // An entity's name in a value changes when that entity goes.
      for (const [entity, values] of state.entities)
        if ([...values.keys()].some((root) => pointing.has(root))) known.delete(entity);
    }
    yield { value: wholeWorld(state, entities, known), names };
  }
}
