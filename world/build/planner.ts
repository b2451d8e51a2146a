// Decides, for each type that a component or a resource leads to, how it is read, or that it is not.

import {
  CONTAINERS,
  fieldsOf,
  listOf,
  NO_STATE,
  type Planner,
  pointerTo,
  type Reading,
  reading,
  UNREAD,
  wrapper,
} from './containers.ts';
import type { DwarfTypes } from './dwarf.ts';
import { Layout, UnknownLayout } from './layout.ts';
import { type Plan, type PlanNode, READ } from './plan.ts';

/** `crates` are the game's own. A library's type counts as the game's if one of its arguments is. */
export function planOf(dwarf: DwarfTypes, crates: string[]): Plan {
  const isGames = (name: string): boolean => crates.includes(/^\w+(?=::)/.exec(name)?.[0] ?? '');
  const planner = new TypePlanner(dwarf, isGames);
  const roots = dwarf.roots
    .map(([marker, id]) => ({ marker, layout: new Layout(dwarf, id) }))
    .filter(({ layout }) => layout.name.split(/[^\w:]+/).some(isGames))
    .sort((left, right) => (left.layout.name < right.layout.name ? -1 : 1));
  // Each crate that registers a type may have a marker of its own for it.
  const planned = new Map<string, Plan['roots'][number]>();
  for (const { marker, layout } of roots) {
    const { name, size } = layout;
    const root = planned.get(name) ?? { name, size, type: planner.nodeOf(layout), markers: [] };
    planned.set(name, { ...root, markers: [...root.markers, marker] });
  }
  planner.hideLibraryInternals();
  return { nodes: planner.nodes, roots: [...planned.values()], hasSharedValues: planner.hasSharedValues };
}

const SEE_THROUGH = /^(core::(option::Option|result::Result)|\()/;
const IS_POINTER = /^(&|alloc::boxed::Box<)/;

class TypePlanner implements Planner {
  readonly nodes: PlanNode[] = [];
  readonly #dwarf: DwarfTypes;
  readonly #isGames: (name: string) => boolean;
  readonly #numbers = new Map<number, number>();
  /** The nodes of libraries' types that are read field by field, with no knowledge of what they mean. */
  readonly #guessed = new Set<PlanNode>();

  constructor(dwarf: DwarfTypes, isGames: (name: string) => boolean) {
    [this.#dwarf, this.#isGames] = [dwarf, isGames];
  }

  /** Something that can be changed is behind an Arc, where another thread may have it. */
  get hasSharedValues(): boolean {
    const leadsToCell = (number: number): boolean => {
      const within = new Set([number]);
      for (const next of within) for (const { type } of this.nodes[next]?.parts ?? []) within.add(type);
      return [...within].some((inner) => /^core::(cell|sync)::/.test(this.nodes[inner]?.name ?? ''));
    };
    return this.nodes.some(({ name }, number) => name.startsWith('alloc::sync::Arc<') && leadsToCell(number));
  }

  add(added: Reading, name = ''): number {
    return this.nodes.push({ ...added, name }) - 1;
  }

  nodeOf(found: Layout): number {
    const known = this.#numbers.get(found.id);
    if (known !== undefined) return known;
    // It has its number before its parts do, since they may lead back to it.
    const number = this.add(UNREAD, found.name);
    this.#numbers.set(found.id, number);
    const [node, layout] = [this.nodes[number] as PlanNode, new Layout(this.#dwarf, found.id)];
    try {
      Object.assign(node, this.#read(layout, node));
    } catch (error) {
      if (!(error instanceof UnknownLayout)) throw error;
    }
    return number;
  }

  implementers({ name }: Layout): { address: number; layout: Layout }[] {
    const bound = /^\(?dyn ([^ )]+)/.exec(name)?.[1];
    return this.#dwarf.vtables.flatMap(([address, trait, id]) =>
      trait === bound ? [{ address, layout: new Layout(this.#dwarf, id).target }] : [],
    );
  }

  /** A library's type with a part that cannot be read, such as a channel, has counters and flags that are no state either. */
  hideLibraryInternals(): void {
    const isHidden = (node: PlanNode): boolean => {
      const open = new Set([node]);
      for (const { kind, parts } of open) {
        if (kind === 'unread') return true;
        for (const part of parts.flatMap(({ type }) => this.nodes[type] ?? []))
          if (!this.#isGames(part.name)) open.add(part);
      }
      return false;
    };
    for (const node of [...this.#guessed].filter(isHidden)) Object.assign(node, UNREAD);
  }

  #read(layout: Layout, node: PlanNode): Reading {
    const { name, path, entry, choice, fields } = layout;
    if (entry.tag === 'base_type') return scalarOf(layout);
    if (entry.tag === 'array_type') return listOf(layout.target, { count: layout.count }, this);
    if (entry.tag === 'enumeration_type') {
      const empty = this.add(fieldsOf('struct', [], this));
      const variants = entry.parts.map((variant) => ({
        name: variant.name,
        tag: BigInt(variant.value ?? 0),
        type: empty,
      }));
      return enumOf('enum', layout, variants);
    }
    if (IS_POINTER.test(name)) return pointerTo(layout, layout, this);
    if (entry.tag !== 'structure_type' || name.startsWith('*')) return UNREAD;
    const isGames = this.#isGames(name);
    if (NO_STATE.test(path) && (!isGames || path.endsWith('}'))) return UNREAD;
    const [, container] = CONTAINERS.find(([pattern]) => pattern.test(path)) ?? [];
    if (container) return container(layout, this);
    if (!isGames && !SEE_THROUGH.test(path)) this.#guessed.add(node);
    if (choice) {
      const variants = choice.variants.filter((variant) => canExist(variant.layout));
      const typed = variants.map((variant) => ({ ...variant, type: this.nodeOf(variant.layout) }));
      return enumOf(path === 'core::option::Option' ? 'option' : 'enum', choice.tag, typed);
    }
    const isTuple = fields[0]?.[0].startsWith('__') ?? false;
    const [first, second] = fields;
    // The name of a library's only field, as of a Cell's `value`, says nothing.
    const isNewtype = !name.startsWith('(') && (isTuple || !isGames);
    if (first && !second && isNewtype) return wrapper(first[1], this);
    return fieldsOf(isTuple ? 'tuple' : 'struct', fields, this);
  }
}

function scalarOf({ name, size }: Layout): Reading {
  if (name === '()') return reading('tuple', READ.fields([]));
  if (name === 'bool') return reading('flag', READ.flag);
  if (name === 'char') return reading('char', READ.number('unsigned', size));
  if (name === 'f32' || name === 'f64') return reading(name, READ.number('float', size));
  if (!/^[iu](\d+|size)$/.test(name)) return UNREAD;
  return reading('integer', READ.number(name.startsWith('i') ? 'signed' : 'unsigned', size));
}

function enumOf(
  kind: 'enum' | 'option',
  tag: Layout | undefined,
  variants: { name: string; tag?: bigint; type: number }[],
): Reading {
  if (variants.length === 0) return UNREAD;
  const words = READ.enum(
    tag?.at ?? 0,
    tag?.size ?? 0,
    variants.map((variant) => [variant.tag, variant.type]),
  );
  return { kind, parts: variants.map(({ name, type }) => ({ name, type })), words };
}

/** A variant that holds an `Infallible` has no tag, like the one that all other tags mean. */
function canExist({ name, entry, choice, fields }: Layout): boolean {
  if (name === '!' || (entry.tag === 'enumeration_type' && entry.parts.length === 0)) return false;
  if (choice) return choice.variants.some((variant) => canExist(variant.layout));
  return entry.tag !== 'structure_type' || fields.every(([, field]) => canExist(field));
}
