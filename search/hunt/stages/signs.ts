// What one run shows of the server's inside, step by step: the points that it reaches, and the small values in its world.

import { hashOf, hashOfText } from '../../../base/random.ts';
import type { HitLog } from '../../../coverage/hits.ts';
import type { TracedServer } from '../../../replayer/traced-launch.ts';
import { Ext, Float, type Value } from '../../../wire/value.ts';
import { readChanges } from '../../../world/changes.ts';
import { shortName } from '../../../world/types.ts';
import { decodeRaw } from '../../../world/values.ts';

/** A field is a number, a text, a variant or a length, somewhere in a component or a resource. A sign is a field with one value. */
export interface FieldChange {
  field: number;
  /** The component's or the resource's. */
  type: string;
  /** Nothing where the field comes or goes. */
  before: number | undefined;
  after: number | undefined;
}

export interface StepSigns {
  points: number[];
  changes: FieldChange[];
}

const VALUE_BYTES_MAX = 4096;
const PARTS_MAX = 32;
/** So many of each type's first entities are told apart. All later ones count as one. */
const ENTITIES_TOLD_APART = 64;

export class Signs {
  readonly #isIgnored: (field: number) => boolean;
  readonly #unread: { step: number; changes: Buffer }[] = [];
  /** By entity and type, and then by field. */
  readonly #values = new Map<number, { base: number; signs: Map<number, number> }>();
  readonly #entityCounts: number[] = [];
  #types: string[] = [];
  #hits: HitLog | undefined;

  constructor(isIgnored: (field: number) => boolean) {
    this.#isIgnored = isIgnored;
  }

  follow({ hits, world }: TracedServer): void {
    this.#hits = hits;
    if (!world) return;
    this.#types = world.head.roots.map(({ name }) => shortName(name));
    world.onChanges = (step, changes) => this.#unread.push({ step, changes });
  }

  /** What is new, up to a step that is over. */
  take(step: number): StepSigns {
    const changes: FieldChange[] = [];
    while ((this.#unread[0]?.step ?? step + 1) <= step) {
      const { step: own, changes: bytes } = this.#unread.shift() as { step: number; changes: Buffer };
      readChanges(bytes, (entity, root, start, end) =>
        this.#set(entity, root, bytes.subarray(start, end), own, changes),
      );
    }
    return { points: this.#hits?.take(step).map(({ point }) => point) ?? [], changes };
  }

  /** Of a run that is over. */
  lastPoint(): number | undefined {
    return this.#hits?.take(Number.POSITIVE_INFINITY).at(-1)?.point;
  }

  #set(entity: number, root: number, bytes: Buffer, step: number, changes: FieldChange[]): void {
    const [key, type] = [hashOf(entity % 2 ** 32, Math.floor(entity / 2 ** 32), root), this.#types[root] ?? ''];
    const old = this.#values.get(key);
    if (!old) this.#entityCounts[root] = (this.#entityCounts[root] ?? 0) + 1;
    const base =
      old?.base ?? (step === 0 && (this.#entityCounts[root] ?? 0) <= ENTITIES_TOLD_APART ? key : hashOf(root));
    const signs = new Map<number, number>();
    if (bytes.length > 0) this.#addSigns(bytes.length > VALUE_BYTES_MAX ? null : decodeRaw(bytes), base, signs);
    for (const [field, after] of signs) {
      const before = old?.signs.get(field);
      if (before !== after) changes.push({ field, type, before, after });
    }
    for (const [field, before] of old?.signs ?? [])
      if (!signs.has(field)) changes.push({ field, type, before, after: undefined });
    if (bytes.length > 0) this.#values.set(key, { base, signs });
    else this.#values.delete(key);
  }

  #addSigns(value: Value, field: number, signs: Map<number, number>): void {
    if (Array.isArray(value))
      for (const [index, part] of value.slice(0, PARTS_MAX).entries())
        this.#addSigns(part, hashOf(field, index), signs);
    if (this.#isIgnored(field)) return;
    const plain = Array.isArray(value)
      ? `[${value.length}`
      : value instanceof Float
        ? value.value
        : value instanceof Ext
          ? value.bytes
          : value;
    signs.set(field, hashOf(field, hashOfText(String(plain))));
  }
}
