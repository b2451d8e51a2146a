// The types of std and of common libraries that hold values behind raw pointers, and those that hold no state.

import type { WorldType } from '../types.ts';
import { type Layout, UnknownLayout } from './layout.ts';
import { type ListLayout, type PlanNode, READ, type Words } from './plan.ts';

export type Reading = Omit<PlanNode, 'name'>;

export interface Planner {
  /** The number of a type's node. */
  nodeOf(layout: Layout): number;
  add(reading: Reading): number;
  /** Each type whose vtable for this `dyn` is known. */
  implementers(dyn: Layout): { address: number; layout: Layout }[];
}

export const reading = (kind: WorldType['kind'], words: Words, ...types: number[]): Reading => ({
  kind,
  words,
  parts: types.map((type) => ({ name: '', type })),
});

export const UNREAD: Reading = reading('unread', READ.nothing);

/** They differ from run to run, or from build to build, in a sound game. A closure's fields are its locals' names. */
export const NO_STATE =
  /^(std::time::Instant|std::thread::(id::)?ThreadId|std::os::fd::.*|std::process::.*|core::(any::TypeId|panic::location::Location|net::socket_addr::.*)|alloc::(sync|rc)::Weak|.*::(RandomState|\{(closure|async_\w+)_env#\d+\})|bevy_ecs::(?!entity::|name::).*)$/;

export function wrapper(inner: Layout, planner: Planner): Reading {
  const item = planner.nodeOf(inner);
  return reading('wrapper', READ.inside(item, inner.at), item);
}

export function fieldsOf(kind: 'struct' | 'tuple', fields: [string, Layout][], planner: Planner): Reading {
  const parts = fields.map(([name, layout]) => ({ name, type: planner.nodeOf(layout), at: layout.at }));
  return {
    kind,
    parts: parts.map(({ name, type }) => ({ name: kind === 'tuple' ? '' : name, type })),
    words: READ.fields(parts.map(({ type, at }) => [type, at])),
  };
}

export function listOf(item: Layout, where: Omit<ListLayout, 'item' | 'stride'>, planner: Planner): Reading {
  const node = planner.nodeOf(item);
  return reading(where.isSorted ? 'bag' : 'list', READ.list({ ...where, item: node, stride: item.size }), node);
}

const vecAt = (vec: Layout): Pick<ListLayout, 'pointerAt' | 'lengthAt'> => ({
  pointerAt: vec.field('buf').find('pointer').at,
  lengthAt: vec.field('len').at,
});

const TEXT_POINTER = /^(&|alloc::(boxed::Box|sync::Arc|rc::Rc)<)(str|std::path::Path|std::ffi::os_str::OsStr)($|[,>])/;

/** A reference, a Box or an Arc. `pointer` is thin, or has a length or a vtable. An Arc has its counts before its value. */
export function pointerTo(owner: Layout, pointer: Layout, planner: Planner, isCounted = false): Reading {
  const thin =
    pointer.entry.tag === 'pointer_type' ? pointer : pointer.field(pointer.has('vtable') ? 'pointer' : 'data_ptr');
  const value = isCounted ? thin.target.field(thin.target.has('data') ? 'data' : 'value') : thin.target;
  if (pointer === thin) {
    const item = planner.nodeOf(value);
    return reading('wrapper', READ.pointer([item, value.size], thin.at, value.at), item);
  }
  if (pointer.has('vtable')) return dynOf(value, [thin.at, pointer.field('vtable').at, isCounted ? 16 : 0], planner);
  const where = { pointerAt: thin.at, skip: value.at, lengthAt: pointer.field('length').at };
  if (TEXT_POINTER.test(owner.name)) return reading('text', READ.text(where));
  // What is left is a slice, or a struct that ends in one.
  return /^(&(mut )?|[\w:]+<)\[/.test(owner.name) ? listOf(value, where, planner) : UNREAD;
}

function dynOf(dyn: Layout, where: [number, number, number], planner: Planner): Reading {
  const all = planner.implementers(dyn);
  // The compiler may give two types one vtable.
  const known = all.filter(({ address, layout }) =>
    all.every((other) => other.address !== address || other.layout.name === layout.name),
  );
  const names = [...new Set(known.map(({ layout }) => layout.name))].sort();
  if (names.length === 0) return UNREAD;
  const vtables = known.map(({ address, layout }): [number, number, number] => [
    address,
    names.indexOf(layout.name),
    planner.nodeOf(layout),
  ]);
  const parts = names.map((name, index) => ({
    name,
    type: vtables.find(([, variant]) => variant === index)?.[2] ?? 0,
  }));
  return { kind: 'enum', parts, words: READ.dyn(...where, vtables) };
}

const isUnit = ({ name }: Layout): boolean => name === '()' || name.endsWith('::SetValZST');

function hashMap(map: Layout, planner: Planner): Reading {
  const table = map.field('table');
  const entry = planner.nodeOf(table.parameter('T'));
  const [control, mask, length] = [table.find('ctrl').at, table.find('bucket_mask').at, table.find('items').at];
  return reading(
    isUnit(map.parameter('V')) ? 'set' : 'map',
    READ.table([entry, table.parameter('T').size], control, mask, length),
    entry,
  );
}

function treeMap(map: Layout, planner: Planner): Reading {
  const [key, value] = [map.parameter('K'), map.parameter('V')];
  const root = map.field('root').variant('Some').field('__0');
  const leaf = root.field('node', 'pointer').target;
  const words = READ.tree(
    [planner.nodeOf(key), key.size],
    [planner.nodeOf(value), value.size],
    [root.field('node').at, root.field('height').at, map.field('length').at],
    [leaf.size, leaf.field('len').at, leaf.field('keys').at, leaf.field('vals').at],
  );
  const entry = planner.add(reading('tuple', READ.nothing, planner.nodeOf(key), planner.nodeOf(value)));
  return reading(isUnit(value) ? 'set' : 'map', words, entry);
}

function indexMap(map: Layout, planner: Planner): Reading {
  const entries = map.find('entries');
  const bucket = entries.parameter('T');
  const pair = ['key', 'value'].map((name): [string, Layout] => [name, bucket.field(name)]);
  const isSet = isUnit(bucket.field('value'));
  const item = planner.add(isSet ? wrapper(bucket.field('key'), planner) : fieldsOf('tuple', pair, planner));
  return reading(isSet ? 'list' : 'ordered-map', READ.list({ ...vecAt(entries), item, stride: bucket.size }), item);
}

/** Its data is a union or an enum, as its features have it. */
function smallVec(vec: Layout, planner: Planner): Reading {
  const [array, data] = [vec.parameter('A'), vec.field('data')];
  const [inline, heap] = data.choice
    ? [data.variant('Inline').field('__0'), data.variant('Heap')]
    : [data.field('inline'), data.field('heap')];
  const [pointerAt, lengthAt] = (heap.has('ptr') ? ['ptr', 'len'] : ['__0', '__1']).map((name) => heap.field(name).at);
  const small = { inlineAt: inline.at, inlineMax: array.count, capacityAt: vec.field('capacity').at };
  return listOf(array.target, { pointerAt, lengthAt, ...small }, planner);
}

/** Its buffer follows from the rest, and would show one more draw as 64 changes. */
function chaCha(rng: Layout, planner: Planner): Reading {
  const state = rng.find('state');
  const integer = (size: number): number => planner.add(reading('integer', READ.number('unsigned', size)));
  const word = integer(4);
  const offsets = ['b', 'c'].flatMap((row) => [0, 4, 8, 12].map((at) => state.field(row).at + at));
  const seed = planner.add(reading('tuple', READ.fields(offsets.map((at) => [word, at])), ...offsets.map(() => word)));
  const drawn = planner.add(reading('integer', READ.drawn(state.field('d').at, rng.find('index').at)));
  const empty = planner.add(fieldsOf('struct', [], planner));
  const kind = planner.add({
    kind: 'enum',
    parts: [{ name: rng.name, type: empty }],
    words: READ.enum(0, 0, [[undefined, empty]]),
  });
  const fields: [string, number, number][] = [
    ['kind', kind, 0],
    ['seed', seed, 0],
    ['stream', integer(8), state.field('d').at + 8],
    ['words_drawn', drawn, 0],
  ];
  const words = READ.fields(fields.map(([, type, at]) => [type, at]));
  return { kind: 'struct', parts: fields.map(([name, type]) => ({ name, type })), words };
}

function ring(deque: Layout, planner: Planner): Reading {
  const where = { ...vecAt(deque), headAt: deque.field('head').at, capacityAt: deque.find('cap').at };
  return listOf(deque.parameter('T'), where, planner);
}

function arrayVec(vec: Layout, planner: Planner): Reading {
  const where = { inlineAt: vec.field('xs').at, lengthAt: vec.field('len').at, lengthSize: vec.field('len').size };
  return vec.path.endsWith('String') ? reading('text', READ.text(where)) : listOf(vec.parameter('T'), where, planner);
}

/** Whether it is borrowed is no state. It takes two variants that are read alike. */
function cow(layout: Layout, planner: Planner): Reading {
  const { tag, variants = [] } = layout.choice ?? {};
  if (
    !/^alloc::borrow::Cow<(str|std::path::Path|std::ffi::os_str::OsStr|\[.*\])>$/.test(layout.name) &&
    layout.variant('Owned').field('__0').name !== layout.variant('Borrowed').field('__0').name.slice(1)
  )
    throw new UnknownLayout();
  const words = READ.either(
    tag?.at ?? 0,
    tag?.size ?? 0,
    variants.map((variant) => [variant.tag, planner.add(wrapper(variant.layout.field('__0'), planner))]),
  );
  return reading('wrapper', words, planner.nodeOf(layout.variant('Owned').field('__0')));
}

function entity({ size }: Layout): Reading {
  if (size !== 8) throw new UnknownLayout();
  return reading('entity', READ.entity);
}

const only = (name: string) => (layout: Layout, planner: Planner) => wrapper(layout.field(name), planner);
const textIn = (layout: Layout): Reading =>
  reading('text', READ.text({ pointerAt: layout.find('pointer').at, lengthAt: layout.find('len').at }));

/** By a type's path. */
export const CONTAINERS: [RegExp, (layout: Layout, planner: Planner) => Reading][] = [
  [/^bevy_ecs::entity::Entity$/, entity],
  [/^(alloc::string::String|std::path::PathBuf|std::ffi::os_str::OsString)$/, textIn],
  [/^alloc::vec::Vec$/, (vec, planner) => listOf(vec.parameter('T'), vecAt(vec), planner)],
  [/^alloc::collections::vec_deque::VecDeque$/, ring],
  [
    /^alloc::collections::binary_heap::BinaryHeap$/,
    (heap, planner) => listOf(heap.parameter('T'), { ...vecAt(heap.field('data')), isSorted: true }, planner),
  ],
  [/^alloc::(sync::Arc|rc::Rc)$/, (arc, planner) => pointerTo(arc, arc.field('ptr', 'pointer'), planner, true)],
  [/^alloc::borrow::Cow$/, cow],
  [/^hashbrown::map::HashMap$/, hashMap],
  [/^alloc::collections::btree::map::BTreeMap$/, treeMap],
  [/^indexmap::map::IndexMap$/, indexMap],
  [/^smallvec::SmallVec$/, smallVec],
  [/^arrayvec::\w+::Array(Vec|String)$/, arrayVec],
  [/^rand_chacha::chacha::ChaCha\d+Rng$/, chaCha],
  [/^core::sync::atomic::AtomicBool$/, () => reading('flag', READ.flag)],
  [/^(std::sync::(poison::)?|lock_api::)(mutex::Mutex|rwlock::RwLock)$/, only('data')],
  [/^(core::cell::RefCell|bevy_platform::hash::Hashed)$/, only('value')],
];
