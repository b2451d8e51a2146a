// A run's world, read from its tape one step after another.

import type { Path } from '../differ/path.ts';
import { damage, parseJson } from '../store/checksum.ts';
import type { TapeRecord } from '../store/record.ts';
import type { Tape } from '../store/tape.ts';
import { formatJson } from '../wire/json-write.ts';
import type { Profile } from '../wire/profile.ts';
import { type Value, WireMap } from '../wire/value.ts';
import { RESOURCES, readChanges } from './changes.ts';
import { holdsNoWorld } from './missing.ts';
import { isWorldHead, pathNames, type WorldHead } from './types.ts';
import { type Naming, namedValue } from './values.ts';

/** An entity's components, or the resources. Each is its bytes as Latin-1, which pins no buffer. */
export type Values = Map<number, string>;

export const NO_ENTITY = 'no entity';

export const hasWorld = (tape: Tape | undefined): boolean => (tape?.summary.world?.steps ?? 0) > 0;

export class WorldState {
  readonly tape: Tape;
  readonly head: WorldHead;
  /** Of each root. */
  readonly names: string[];
  /** The root that is the game's own id, or -1. */
  readonly idRoot: number;
  readonly positionRoot: number;
  readonly entities: Map<number, Values> = new Map();
  /** The roots that the last step changed, by entity, and the entities that it made. */
  readonly changed: Map<number, Set<number>> = new Map();
  readonly spawned: Set<number> = new Set();
  /** On the last step, an entity came, went or got another id. */
  hasNewNames = false;
  /** The last that has been read. */
  step = -1;
  readonly #records: AsyncIterator<TapeRecord>;
  #next: TapeRecord | undefined;
  readonly #ids = new Map<number, string>();
  /** Entities with no id are numbered in the order in which they came, apart for each kind. */
  readonly #labels = new Map<number, string>();
  readonly #counts = new Map<string, number>();

  private constructor(tape: Tape, head: WorldHead, records: AsyncIterator<TapeRecord>, { world }: Profile) {
    [this.tape, this.head, this.#records, this.names] = [tape, head, records, pathNames(head.roots)];
    const rootOf = (names: string[]): number =>
      names.map((name) => this.names.indexOf(name)).find((root) => root >= 0) ?? -1;
    [this.idRoot, this.positionRoot] = [rootOf(world.id), rootOf(world.position)];
  }

  static async open(tape: Tape, profile: Profile): Promise<WorldState> {
    if (!hasWorld(tape)) throw holdsNoWorld(tape.label);
    const [records, pieces] = [worldRecords(tape), [] as Buffer[]];
    let next = await records.next();
    for (; next.value?.kind === 'world-head'; next = await records.next()) pieces.push(next.value.data);
    const head = parseJson(Buffer.concat(pieces).toString());
    if (!isWorldHead(head)) throw damage(`the types of the world in ${tape.label} cannot be read`);
    const state = new WorldState(tape, head, records, profile);
    state.#next = next.value;
    return state;
  }

  /** How many steps have a world. */
  get steps(): number {
    return this.tape.summary.world?.steps ?? 0;
  }

  async advance(): Promise<void> {
    const pieces: Buffer[] = [];
    this.step++;
    for (; this.#next && this.#next.step <= this.step; this.#next = (await this.#records.next()).value)
      pieces.push(this.#next.data);
    this.changed.clear();
    this.spawned.clear();
    const bytes = pieces.length === 1 ? (pieces[0] as Buffer) : Buffer.concat(pieces);
    readChanges(bytes, (entity, root, start, end) => this.#set(entity, root, bytes.toString('latin1', start, end)));
    this.hasNewNames = this.spawned.size > 0;
    for (const [entity, roots] of this.changed) this.#settle(entity, roots);
  }

  async advanceTo(step: number): Promise<void> {
    while (this.step < step) await this.advance();
  }

  /** As JSON. */
  idOf(entity: number): string | undefined {
    return this.#ids.get(entity);
  }

  /** What stands between an entity's brackets in a path: `id=101`, or `Rumour#3`. */
  labelOf(entity: number): string | undefined {
    const id = this.#ids.get(entity);
    return id === undefined ? this.#labels.get(entity) : `id=${id}`;
  }

  pathOf(entity: number): Path {
    const rest =
      entity === RESOURCES ? [{ field: 'resources' }] : [{ field: 'entities' }, { item: this.labelOf(entity) ?? '' }];
    return [{ field: 'world' }, ...rest];
  }

  /** What an `Entity` in a value is shown as. */
  readonly nameOf = (entity: number): string => {
    const label = this.labelOf(entity);
    return label === undefined ? NO_ENTITY : `entities[${label}]`;
  };

  /** Each server has a port of its own. */
  withoutPort(text: string): string {
    return text.replace(new RegExp(`\\b${this.head.port}\\b`), '<port>');
  }

  valueOf(root: number, bytes: string, naming: Partial<Naming> = {}): Value {
    return namedValue(bytes, this.head.types, this.head.roots[root]?.type, { nameOf: this.nameOf, ...naming });
  }

  /** An entity, or the resources, under the names of their types. */
  whole(entity: number, naming?: Partial<Naming>): WireMap {
    const values = [...(this.entities.get(entity) ?? [])].sort(([left], [right]) => left - right);
    return new WireMap(values.map(([root, bytes]) => [this.names[root] as string, this.valueOf(root, bytes, naming)]));
  }

  #set(entity: number, root: number, bytes: string): void {
    if (root >= this.names.length) throw damage('a change of the world names no type');
    let values = this.entities.get(entity);
    if (!values) {
      values = new Map();
      this.entities.set(entity, values);
      this.spawned.add(entity);
    }
    if (bytes === '') values.delete(root);
    else values.set(root, bytes);
    const roots = this.changed.get(entity);
    if (roots) roots.add(root);
    else this.changed.set(entity, new Set([root]));
  }

  #settle(entity: number, roots: Set<number>): void {
    const values = this.entities.get(entity) as Values;
    if (entity === RESOURCES) return;
    this.hasNewNames ||= values.size === 0 || roots.has(this.idRoot);
    if (values.size === 0) {
      for (const known of [this.entities, this.#ids, this.#labels, this.spawned]) known.delete(entity);
      return;
    }
    const id = values.get(this.idRoot);
    if (id === undefined) this.#ids.delete(entity);
    else if (roots.has(this.idRoot))
      this.#ids.set(entity, formatJson(this.valueOf(this.idRoot, id, { nameOf: () => NO_ENTITY })));
    if (id !== undefined || this.#labels.has(entity)) return;
    const names = [...values.keys()]
      .filter((root) => root !== this.positionRoot || values.size === 1)
      .map((root) => this.names[root]);
    const kind = names.sort()[0] as string;
    this.#counts.set(kind, (this.#counts.get(kind) ?? 0) + 1);
    this.#labels.set(entity, `${kind}#${this.#counts.get(kind)}`);
  }
}

async function* worldRecords(tape: Tape): AsyncGenerator<TapeRecord, undefined> {
  for await (const record of tape.events()) if (record.kind === 'world' || record.kind === 'world-head') yield record;
}
