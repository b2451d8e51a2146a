// Random Rust types. Each can write a value of itself as source, and print what was read of one as `Debug` would.
import type { Random } from '../../base/random.ts';

const CHARACTERS = [...'abcXYZ019 éß日🦀'];

export function rustTypes(random: Random) {
  const definitions: string[] = [];
  const pick = (all) => all[random.below(all.length)];
  const some = (most, make) => Array.from({ length: random.below(most + 1) }, (_, index) => make(index));
  const values = (item, most = 4) => some(most, item.value).join(', ');
  const printAll = (item, read) => read.map(item.print).join(', ');

  const integer = (name) => {
    const [bits, isSigned] = [Number(name.slice(1)) || 64, name[0] === 'i'];
    const wide = () => [0, 1, 2, 3].reduce((sum) => (sum << 32n) | BigInt(random.below(2 ** 32)), 0n);
    const number = () => pick([0n, 1n, -1n, 127n, 128n, 1n << BigInt(bits - 1), wide(), wide()]);
    return {
      name,
      value: () => `${(isSigned ? BigInt.asIntN : BigInt.asUintN)(bits, number())}${name}`,
      print: String,
    };
  };
  const float = (name) => ({
    name,
    value: () =>
      pick([`${(random.below(8000) - 4000) / 8}${name}`, `-0.0${name}`, `${name}::NAN`, `${name}::INFINITY`]),
    print: (read) =>
      read.$float?.replace('Infinity', 'inf') ??
      (Object.is(read, -0) ? '-0.0' : Number.isInteger(read) ? read.toFixed(1) : String(read)),
  });
  const text = (name) => ({
    name,
    value: () => `<${name}>::from("${some(40, () => pick(CHARACTERS)).join('')}")`,
    print: (read) => `"${read}"`,
  });
  const keys = [
    () => integer(pick('u8 i8 u16 i16 u32 i32 u64 i64 u128 i128 usize isize'.split(' '))),
    () => text(pick(['String', 'Box<str>', 'Arc<str>', "&'static str", 'PathBuf'])),
    () => ({
      name: "Cow<'static, str>",
      value: () => pick(['Cow::Borrowed("a")', 'Cow::Owned("b".into())']),
      print: (read) => `"${read}"`,
    }),
    () => ({
      name: 'NonZeroU128',
      value: () => `NonZeroU128::new(${1 + random.below(3)} << 64).unwrap()`,
      print: String,
    }),
    () => ({ name: 'bool', value: () => pick(['true', 'false']), print: String }),
    () => ({ name: 'char', value: () => `'${pick(CHARACTERS)}'`, print: (read) => `'${read}'` }),
    () => ({ name: 'NonZeroU32', value: () => `NonZeroU32::new(${1 + random.below(1000)}).unwrap()`, print: String }),
  ];
  const key = () => (random.below(4) === 0 ? tuple([pick(keys)(), pick(keys)()]) : pick(keys)());

  const tuple = (items) => ({
    name: `(${items.map(({ name }) => `${name},`).join('')})`,
    value: () => `(${items.map(({ value }) => `${value()},`).join('')})`,
    print: (read) =>
      `(${items.map(({ print }, index) => print(read[index])).join(', ')}${items.length === 1 ? ',' : ''})`,
  });
  const list = (name, item, value = () => `<${name}>::from_iter([${values(item)}])`) => ({
    name,
    value,
    print: (read) => `[${printAll(item, read)}]`,
  });
  const set = (name, item) => ({
    ...list(`${name}<${item.name}>`, item),
    print: (read) => `{${printAll(item, read)}}`,
  });
  const map = (kind, from, to, value = (name) => `<${name}>::from_iter([${values(tuple([from, to]))}])`) => {
    const name = `${kind}<${from.name}, ${to.name}>`;
    const entries = (read) => read.$map ?? Object.entries(read);
    return {
      name,
      value: () => value(name),
      print: (read) =>
        `{${entries(read)
          .map(([one, other]) => `${from.print(one)}: ${to.print(other)}`)
          .join(', ')}}`,
    };
  };
  const holder = (name, item, print = item.print) => ({
    ...item,
    name: `${name}<${item.name}>`,
    value: () => `${name}::new(${item.value()})`,
    print,
  });
  const option = (item) => ({
    name: `Option<${item.name}>`,
    isOption: true,
    value: () => (random.below(3) === 0 ? 'None' : `Some(${item.value()})`),
    print: (read) => (read === null ? 'None' : `Some(${item.print(item.isOption ? read.Some : read)})`),
  });

  /** The fields of a struct or of a variant. */
  const shape = (name, depth, prefix = '') => {
    const fields = some(3, () => any(depth - 1));
    if (fields.length === 0) return { name, fields: '', value: () => prefix + name, print: () => name };
    if (random.below(2) === 0)
      return {
        name,
        fields: ` { ${fields.map((field, index) => `f${index}: ${field.name}`).join(', ')} }`,
        value: () => `${prefix}${name} { ${fields.map((field, index) => `f${index}: ${field.value()}`).join(', ')} }`,
        print: (read) =>
          `${name} { ${fields.map((field, index) => `f${index}: ${field.print(read[`f${index}`])}`).join(', ')} }`,
      };
    return {
      name,
      isOption: fields.length === 1 && fields[0].isOption,
      fields: `(${fields.map((field) => field.name).join(', ')})`,
      value: () => `${prefix}${name}(${fields.map((field) => field.value()).join(', ')})`,
      print: (read) =>
        `${name}(${fields.map((field, index) => field.print(fields.length === 1 ? read : read[index])).join(', ')})`,
    };
  };
  let named = 0;
  const struct = (depth) => {
    const made = shape(`S${named++}`, depth);
    definitions.push(`#[derive(Debug)] struct ${made.name}${made.fields}${made.fields.endsWith('}') ? '' : ';'}`);
    return made;
  };
  const oneOf = (name, variants, value) => ({
    name,
    value: () => value(pick(variants).value()),
    print: (read) => {
      const [chosen, payload] = typeof read === 'string' ? [read, {}] : Object.entries(read)[0];
      return variants.find((variant) => variant.name === chosen).print(payload);
    },
  });
  const enumeration = (depth) => {
    const name = `E${named++}`;
    const variants = Array.from({ length: 1 + random.below(4) }, (_, index) => shape(`V${index}`, depth, `${name}::`));
    const repr = pick(['', '', '#[repr(i8)]', '#[repr(u32)]']);
    const tagOf = (index) => (repr === '#[repr(i8)]' ? ` = ${index * 50 - 100}` : '');
    definitions.push(
      `#[derive(Debug)] ${repr} enum ${name} { ${variants.map((variant, index) => variant.name + variant.fields + tagOf(index)).join(', ')} }`,
    );
    return oneOf(name, variants, String);
  };
  const dyn = (depth) => {
    const [name, types] = [`T${named++}`, [struct(depth), struct(depth)]];
    // Two types that are laid out alike could share a vtable.
    const impls = types.map((type, index) => `impl ${name} for ${type.name} { fn number(&self) -> u8 { ${index} } }`);
    definitions.push(`trait ${name}: std::fmt::Debug + Send + Sync { fn number(&self) -> u8; }`, ...impls);
    const pointer = pick(['Box', 'Arc']);
    return oneOf(`${pointer}<dyn ${name}>`, types, (value) => `(${pointer}::new(${value}) as ${pointer}<dyn ${name}>)`);
  };

  const wrappers = [
    option,
    (item) => option(option(item)),
    (item) => holder(pick(['Box', 'Arc']), item),
    (item) =>
      holder(
        ...pick(
          [['Mutex'], ['RwLock']].map(([name]) => [
            name,
            item,
            (read) => `${name} { data: ${item.print(read)}, poisoned: false, .. }`,
          ]),
        ),
      ),
    (item) =>
      list(
        pick([
          `Vec<${item.name}>`,
          `Box<[${item.name}]>`,
          `Arc<[${item.name}]>`,
          `SmallVec<[${item.name}; 2]>`,
          `ArrayVec<${item.name}, 4>`,
        ]),
        item,
      ),
    (item) => list(`[${item.name}; 2]`, item, () => `[${item.value()}, ${item.value()}]`),
    (item) =>
      list(
        `VecDeque<${item.name}>`,
        item,
        () =>
          `{ let mut ring = VecDeque::with_capacity(8); ${some(5, () => `ring.push_${pick(['front', 'back'])}(${item.value()});`).join(' ')} ring }`,
      ),
    (item) => map(pick(['HashMap', 'BTreeMap', 'IndexMap']), key(), item),
    (item) =>
      map(
        pick(['HashMap', 'BTreeMap']),
        integer('u32'),
        item,
        (name) =>
          `{ let mut all: ${name} = (0..${random.below(300)}).map(|key| (key * 7919 % 1000, ${item.value()})).collect(); all.retain(|key, _| key % 3 > 0); all }`,
      ),
    (item) => tuple([item, ...some(2, key)]),
    (item) => ({
      name: `Result<${item.name}, Infallible>`,
      value: () => `Ok(${item.value()})`,
      print: (read) => `Ok(${item.print(read.Ok ?? (read === 'Ok' ? {} : null))})`,
    }),
  ];
  const any = (depth) => {
    if (depth <= 0) return pick([key, key, () => float(pick(['f32', 'f64']))])();
    const wrapped = () => pick(wrappers)(any(depth - 1));
    const ofKeys = () => set(pick(['HashSet', 'BTreeSet']), key());
    return pick([wrapped, wrapped, wrapped, wrapped, struct, enumeration, enumeration, dyn, ofKeys, () => any(0)])(
      depth,
    );
  };
  return { any, definitions };
}

export const RUST_IMPORTS = `#![allow(warnings)]
use arrayvec::ArrayVec; use indexmap::IndexMap; use smallvec::SmallVec;
use std::{borrow::Cow, collections::*, convert::Infallible, num::*, path::PathBuf, sync::*};`;

/** The items between each pair of braces in order, since `Debug` has a map's in the order of its hashes. */
export function inOneOrder(debug: string): string {
  const open = [['']];
  for (const [token] of debug.matchAll(/"[^"]*"|'[^']*'|, |./gsu)) {
    if ('{[('.includes(token)) open.push([token, '']);
    else if (token === ', ') open.at(-1).push('');
    else {
      const [bracket, ...items] = '}])'.includes(token) ? open.pop() : [];
      const closed =
        bracket && bracket + (bracket === '{' ? items.map((item) => item.trim()).sort() : items).join(', ') + token;
      open.at(-1).push(open.at(-1).pop() + (closed ?? token));
    }
  }
  return open[0].join(', ');
}
