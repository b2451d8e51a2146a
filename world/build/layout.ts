// One Rust type, as DWARF lays it out.

import type { DwarfTypes, Entry } from './dwarf.ts';

/** A library's type is not laid out as we know it. It is then listed as not read. */
export class UnknownLayout extends Error {}

function known<Value>(value: Value | undefined): Value {
  if (value === undefined) throw new UnknownLayout();
  return value;
}

/** `at` is its offset in the value from which it was reached. */
export class Layout {
  readonly id: number;
  readonly entry: Entry;
  readonly at: number;
  readonly #dwarf: DwarfTypes;

  constructor(dwarf: DwarfTypes, id: number | undefined, at = 0) {
    [this.#dwarf, this.id, this.entry, this.at] = [dwarf, known(id), known(dwarf.types[known(id)]), at];
  }

  get name(): string {
    return this.entry.name;
  }

  /** Without its arguments: `alloc::vec::Vec`. */
  get path(): string {
    return this.name.replace(/<.*/s, '');
  }

  get size(): number {
    if (this.entry.tag === 'array_type') return this.count * this.target.size;
    return this.entry.size ?? 8;
  }

  /** Of an array. */
  get count(): number {
    return known(this.entry.parts[0]?.count);
  }

  /** What a pointer points to, or an array holds. */
  get target(): Layout {
    return this.typeOf(this.entry);
  }

  /** Markers that take no room are left out. */
  get fields(): [name: string, layout: Layout][] {
    const members = this.entry.parts.filter(({ tag }) => tag === 'member');
    return members
      .map((member): [string, Layout] => [member.name, this.typeOf(member, this.at)])
      .filter(([, { path }]) => !path.startsWith('core::marker::Phantom'));
  }

  /** For an enum that has fields: where its tag is, and its variants. */
  get choice(): { tag: Layout | undefined; variants: { name: string; tag?: bigint; layout: Layout }[] } | undefined {
    const parts = this.entry.parts.find(({ tag }) => tag === 'variant_part')?.parts;
    const tag = parts?.find((part) => part.tag === 'member');
    const variants = parts?.flatMap(({ tag: kind, value, parts: [member] }) =>
      kind === 'variant' && member
        ? [{ name: member.name, tag: value ? BigInt(value) : undefined, layout: this.typeOf(member, this.at) }]
        : [],
    );
    return variants && { tag: tag && this.typeOf(tag, this.at), variants };
  }

  has(name: string): boolean {
    return this.fields.some(([own]) => own === name);
  }

  field(...names: string[]): Layout {
    return names.reduce<Layout>((outer, name) => known(outer.fields.find(([own]) => own === name))[1], this);
  }

  /** The nearest field of that name, since libraries wrap theirs in other ways from version to version. */
  find(name: string): Layout {
    const open: Layout[] = [this];
    for (const layout of open) {
      if (layout.has(name)) return layout.field(name);
      open.push(...layout.fields.map(([, inner]) => inner));
    }
    throw new UnknownLayout();
  }

  variant(name: string): Layout {
    return known(this.choice?.variants.find((variant) => variant.name === name)).layout;
  }

  parameter(name: string): Layout {
    return this.typeOf(known(this.entry.parts.find((part) => part.tag.startsWith('template') && part.name === name)));
  }

  typeOf({ type, offset = 0 }: Entry, base = 0): Layout {
    return new Layout(this.#dwarf, type, base + offset);
  }
}
