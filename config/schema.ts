import * as z from 'zod';
import { splitWords } from '../base/shell.ts';
import { parseDuration } from '../base/units.ts';
import { PathPattern } from '../differ/path.ts';
import { Rules } from '../differ/rules.ts';
import type { Invariant } from '../invariants/invariant.ts';
import { MAP_FIELDS } from '../wire/game-types.ts';
import { HIGHEST_LIMITS } from '../wire/limits.ts';
import type { Migration } from '../wire/migrations/rules.ts';
import { PREFIXES } from '../wire/prefix.ts';
import { DEFAULT_FOLDERS, type FolderKind } from './content-layout.ts';
import { MIGRATIONS_SCHEMA } from './migrations.ts';
import { listOf, parsedText } from './yaml/fields.ts';

const text = z.string().trim().min(1);

const rule = (kind: 'ignore' | 'unordered' | 'tolerance') =>
  listOf(parsedText((written) => new Rules({ [kind]: [written] }) && written)).optional();

const rules = z.strictObject({
  ignore: rule('ignore'),
  ignoreAdded: z.boolean().optional(),
  unordered: rule('unordered'),
  tolerance: rule('tolerance'),
  bytes: z.boolean().optional(),
});

const build = z.preprocess(
  (value) => (typeof value === 'string' ? { command: value } : value),
  z
    .strictObject({
      command: text,
      args: z
        .preprocess((value) => (typeof value === 'string' ? splitWords(value) : value), z.array(z.string()))
        .optional(),
      cwd: text.optional(),
      env: z.record(z.string(), z.string()).optional(),
      startTimeout: parsedText(parseDuration).optional(),
    })
    .transform(({ startTimeout, ...rest }) => ({ ...rest, startTimeoutMs: startTimeout })),
);

const type = z.strictObject({
  fields: z
    .union([z.array(text), z.record(z.string(), text)], 'must be a list of names, or names with their types')
    .optional(),
  key: listOf(text).optional(),
  replace: z.boolean().optional(),
  variants: z
    .preprocess(
      (value) => (Array.isArray(value) ? Object.fromEntries(value.map((name) => [name, null])) : value),
      z.record(z.string(), text.nullable()),
    )
    .optional(),
});

const path = parsedText((written) => new PathPattern(written));
const corner = z.tuple([z.int(), z.int()]);

const profile = z.strictObject({
  prefix: z.enum(['auto', ...PREFIXES]).optional(),
  version: z.int().optional(),
  sleepMs: z.number().positive().optional(),
  fieldNames: z.strictObject({ tick: text, version: text, action: text }).partial().optional(),
  map: z.strictObject(Object.fromEntries(Object.keys(MAP_FIELDS).map((name) => [name, text.optional()]))).optional(),
  types: z.record(z.string(), type).optional(),
  state: z
    .strictObject({ position: z.array(path).min(2).max(3).optional(), paths: listOf(path).optional() })
    .optional(),
  rooms: z.array(z.strictObject({ name: text, from: corner, to: corner })).optional(),
  world: z
    .strictObject({ id: listOf(text), position: listOf(text) })
    .partial()
    .optional(),
});

const limits = z.strictObject({
  frameBytesMax: z.int().min(1024).max(HIGHEST_LIMITS.frameBytesMax).optional(),
  saveBytesMax: z
    .int()
    .min(0)
    .max(2 ** 30)
    .optional(),
  depthMax: z.int().min(8).max(HIGHEST_LIMITS.depthMax).optional(),
});

const fixtures = z.strictObject({
  rustType: text.optional(),
  generators: listOf(z.strictObject({ command: text, dir: text })).optional(),
});

const scenario = z.preprocess(
  (value) => (typeof value === 'string' ? { inputs: value } : (value ?? {})),
  z.strictObject({
    inputs: text.optional(),
    ticks: listOf(z.int().min(0))
      .refine((ticks) => ticks.length > 0, 'must not be empty')
      .optional(),
  }),
);

const golden = z.strictObject({
  dir: text.optional(),
  against: text.optional(),
  scenarios: z.record(z.string().regex(/^[\p{L}\p{N}_-]+$/u), scenario).optional(),
});

const content = z.strictObject({
  folders: z.partialRecord(z.enum(Object.keys(DEFAULT_FOLDERS) as FolderKind[]), text).optional(),
  districtFile: text.optional(),
  schemas: text.optional(),
});

export const CONFIG_SCHEMA = z.strictObject({
  store: text.optional(),
  builds: z.record(z.string(), build).optional(),
  build: z.string('must be one command line. Named builds go under "builds"').trim().min(1).optional(),
  server: text.optional(),
  saves: listOf(text).optional(),
  rules: rules.optional(),
  profile: profile.optional(),
  migrations: MIGRATIONS_SCHEMA.optional(),
  invariants: z
    .record(z.string().regex(/^[\p{L}\p{N}_-]+$/u), z.union([text, z.boolean()], 'must be an expression, or false'))
    .optional(),
  limits: limits.optional(),
  fixtures: fixtures.optional(),
  golden: golden.optional(),
  content: content.optional(),
});

export type Config = Omit<z.output<typeof CONFIG_SCHEMA>, 'migrations' | 'invariants'> & {
  migrations?: Migration[];
  invariants?: Invariant[];
};
