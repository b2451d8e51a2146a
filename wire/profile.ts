import { SrTapeError } from '../base/error.ts';
import {
  BUILT_IN_VERSION,
  FIELD_NAMES,
  type FieldNames,
  GAUNTLET_ROOMS,
  GAUNTLET_UPPER_ROOMS,
  inputTypes,
  MAP_FIELDS,
  type MapFields,
  type RoomBounds,
  snapshotTypes,
  type TypeSpec,
} from './game-types.ts';
import { DEFAULT_LIMITS, type Limits } from './limits.ts';
import { allNamesOf, type Migration } from './migrations/rules.ts';
import { withNames } from './naming.ts';
import type { Prefix } from './prefix.ts';
import { decode, Span } from './read.ts';
import { ANY, type EnumShape, fieldOf, itemShape, memberShape, type Shape, type StructShape } from './shape.ts';
import { type Integer, isInteger, type Value } from './value.ts';

export type Direction = 'client' | 'server';
export type Closer = Direction | 'recorder';

/** All that sr-tape assumes about the game. What the profile lacks is handled all the same, without names. */
export interface Profile {
  /** Absent means: 32 bits, in the byte order that the first frame shows. */
  prefix: Prefix | undefined;
  /** How long the server sleeps after an update. */
  sleepMs: number;
  /** The protocol version that `smoke` expects. */
  version: number;
  limits: Limits;
  /** What each side sends in one frame. */
  shapes: Record<Direction, Shape>;
  fieldNames: FieldNames;
  mapFields: MapFields;
  rooms: RoomBounds[];
  /** The components that hold an entity's own id and its place. Of each list, the first that the game has counts. */
  world: Record<'id' | 'position', string[]>;
  /** Oldest first. */
  migrations: Migration[];
  /** Applied after them, from the expected snapshot to the actual one, whatever their versions. */
  assumed?: Migration;
  /** What a snapshot of any version calls these two. */
  numberNames: Record<'tick' | 'version', string[]>;
}

export interface ProfileSpec {
  fieldNames?: Partial<FieldNames>;
  map?: Partial<MapFields>;
  prefix?: Prefix | 'auto';
  sleepMs?: number;
  version?: number;
  types?: Record<string, TypeSpec>;
  rooms?: RoomBounds[];
  world?: Partial<Profile['world']>;
}

/** A fault in a user's types. `keys` leads to it from `profile`. */
export class ProfileError extends SrTapeError {
  readonly keys: string[];

  constructor(keys: string[], message: string) {
    super('bad-profile', message);
    this.keys = keys;
  }
}

export function buildProfile(
  spec: ProfileSpec = {},
  limits: Partial<Limits> = {},
  migrations: Migration[] = [],
): Profile {
  const fieldNames = { ...FIELD_NAMES, ...spec.fieldNames };
  const types = compileTypes(spec.types ?? {}, fieldNames);
  return {
    prefix: spec.prefix === 'auto' ? undefined : spec.prefix,
    sleepMs: spec.sleepMs ?? 50,
    version: spec.version ?? migrations.at(-1)?.to ?? BUILT_IN_VERSION,
    limits: { ...DEFAULT_LIMITS, ...limits },
    shapes: { client: parseType('PlayerInput[]', types, []), server: parseType('ObserverSnapshot', types, []) },
    fieldNames,
    mapFields: { ...MAP_FIELDS, ...spec.map },
    rooms: spec.rooms ?? Object.values({ ...GAUNTLET_ROOMS, ...GAUNTLET_UPPER_ROOMS }),
    world: { id: ['StableId'], position: ['Position', 'TilePosition'], ...spec.world },
    migrations,
    numberNames: { tick: allNamesOf(migrations, fieldNames.tick), version: allNamesOf(migrations, fieldNames.version) },
  };
}

type Types = Map<string, StructShape | EnumShape>;

function compileTypes(userTypes: Record<string, TypeSpec>, fieldNames: FieldNames): Types {
  const unreplaced = (builtIn: Record<string, TypeSpec>): Record<string, TypeSpec> =>
    Object.fromEntries(Object.entries(builtIn).filter(([name]) => !userTypes[name]?.replace));
  const layers = [unreplaced(snapshotTypes(fieldNames)), unreplaced(inputTypes(fieldNames)), userTypes];
  const types: Types = new Map();
  // Every name exists before any is filled in, so types can refer to each other in any order.
  for (const [name, spec] of layers.flatMap((layer) => Object.entries(layer))) {
    if (types.has(name)) continue;
    if (spec.variants) types.set(name, { kind: 'enum', name, variants: new Map(), isWhole: spec.replace ?? false });
    else types.set(name, { kind: 'struct', name, fields: new Map(), order: undefined, key: [] });
  }
  for (const layer of layers) {
    for (const [name, spec] of Object.entries(layer)) {
      const shape = types.get(name);
      if (shape?.kind === 'enum') extendEnum(shape, spec, types);
      else if (shape) extendStruct(shape, spec, types, layer !== layers[0]);
    }
  }
  return types;
}

function extendEnum(shape: EnumShape, spec: TypeSpec, types: Types): void {
  if (spec.fields || spec.key) {
    throw new ProfileError(['types', shape.name], 'is an enum, so it takes "variants" and nothing else');
  }
  for (const [variant, payload] of Object.entries(spec.variants ?? {})) {
    const keys = ['types', shape.name, 'variants', variant];
    shape.variants.set(variant, payload === null ? null : parseType(payload, types, keys));
  }
}

function extendStruct(shape: StructShape, spec: TypeSpec, types: Types, orderIsKnown: boolean): void {
  if (spec.variants) throw new ProfileError(['types', shape.name], 'is a struct, so it takes "fields" and "key"');
  shape.key = spec.key ?? shape.key;
  if (!spec.fields) return;
  const fields = Array.isArray(spec.fields)
    ? spec.fields.map((name): [string, Shape] => [name, shape.fields.get(name) ?? ANY])
    : Object.entries(spec.fields).map(([name, type]): [string, Shape] => [
        name,
        parseType(type, types, ['types', shape.name, 'fields', name]),
      ]);
  const names = fields.map(([name]) => name);
  // New fields alone go after the known ones. With any known one among them, they are all that there are.
  const earlier = names.some((name) => shape.fields.has(name)) ? [] : (shape.order ?? []);
  for (const [name, field] of fields) shape.fields.set(name, field);
  if (orderIsKnown) shape.order = [...earlier, ...names];
}

function parseType(text: string, types: Types, keys: string[]): Shape {
  if (text.endsWith('[]')) return { kind: 'list', item: parseType(text.slice(0, -2), types, keys) };
  if (text.endsWith('?')) return { kind: 'option', inner: parseType(text.slice(0, -1), types, keys) };
  if (/^[ui](8|16|32|64)$/.test(text)) return { kind: text[0] === 'u' ? 'uint' : 'int', bits: Number(text.slice(1)) };
  if (text === 'f32' || text === 'f64') return { kind: 'float', bits: text === 'f32' ? 32 : 64 };
  if (text === 'any' || text === 'str' || text === 'bool') return { kind: text };
  const named = types.get(text);
  if (named) return named;
  throw new ProfileError(keys, `names the type "${text}", which is neither built in nor under profile.types`);
}

/** A snapshot's tick or version, where it has one. */
export function snapshotNumber(
  snapshot: Buffer | Span | undefined,
  field: 'tick' | 'version',
  profile: Profile,
): Integer | null {
  const span = Buffer.isBuffer(snapshot) ? Span.of(snapshot, profile.limits.depthMax) : snapshot;
  for (const name of profile.numberNames[field]) {
    const value = span && fieldOf(span, profile.shapes.server, name)?.value();
    if (isInteger(value)) return value;
  }
  return null;
}

/** A snapshot with named fields. It throws for bytes that are not MessagePack. */
export function decodeSnapshot(payload: Buffer, { limits, shapes }: Profile): Value {
  return withNames(decode(payload, limits.depthMax), shapes.server);
}

export function actionShape({ shapes, fieldNames }: Profile): Shape {
  return memberShape(itemShape(shapes.client), fieldNames.action);
}
