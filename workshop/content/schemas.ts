import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Ajv, type AnySchemaObject, type ErrorObject, type ValidateFunction } from 'ajv';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { messageOf, SrTapeError } from '../../base/error.ts';
import { didYouMean } from '../../base/suggest.ts';
import { decodeText } from '../../base/text-file.ts';
import type { Kind } from '../../config/content-layout.ts';
import { formatKeys } from '../../config/yaml/document.ts';
import type { ContentFile, ContentProblem } from './pack.ts';

const SCHEMA_FOLDERS = ['schemas', 'schema', '_schemas', '_schema'];

const text = { type: 'string' };
const listOf = (items: object): object => ({ type: ['array', 'null'], items });
const having = (properties: object, ...required: string[]): object => ({ type: 'object', properties, required });

/** Only what the cross-references read, so that a mistyped one is not passed over. */
const BUILT_IN: Partial<Record<Kind, object>> = {
  district: having({ locations: listOf(text), npc_count: { type: 'integer' } }),
  npc: having(
    {
      canonical_id: text,
      relationships: listOf(having({ target: text }, 'target')),
      triangle_membership: listOf(text),
    },
    'canonical_id',
  ),
  triangle: having({ members: listOf(having({ npc: text }, 'npc')) }),
  dialogue: having({ location: text, role: text, lines: listOf({ type: 'object' }) }),
  monologue: having({ location: text, lines: listOf({ type: 'object' }) }),
};

/** Checks each file against the pack's own schema for its kind or its name, or else against the built-in one. */
export function checkSchemas(files: ContentFile[], root: string, folder: string | undefined): ContentProblem[] {
  const schemas = readSchemas(folder ?? SCHEMA_FOLDERS.map((name) => join(root, name)).find(existsSync));
  const options = { allErrors: true, strict: false, validateFormats: false, validateSchema: false, verbose: true };
  const isRecent = [...schemas.values()].some(({ $schema }) => /20\d\d-/.test($schema ?? ''));
  const ajv = isRecent ? new Ajv2020(options) : new Ajv(options);
  const compiling = <Result>(name: string, work: () => Result): Result => {
    try {
      return work();
    } catch (error) {
      throw new SrTapeError('bad-schema', `The schema ${name} cannot be used: ${messageOf(error)}.`);
    }
  };
  for (const [name, schema] of schemas) compiling(name, () => ajv.addSchema(schema, name));
  const validatorFor = ({ kind, slug }: ContentFile): ValidateFunction | undefined => {
    const pattern = new RegExp(`^${kind}s?([-_](profile|pool|catalog|definition))?\\.`);
    const name = [...schemas.keys()].find((known) => (kind ? pattern.test(known) : known.startsWith(`${slug}.`)));
    if (name) return compiling(name, () => ajv.getSchema(name));
    const builtIn = kind && BUILT_IN[kind];
    return builtIn && ajv.compile(builtIn);
  };
  return files.flatMap((file) => {
    const validate = file.data === null ? undefined : validatorFor(file);
    return !validate || validate(file.data) ? [] : (validate.errors ?? []).map((error) => describe(file, error));
  });
}

function readSchemas(folder: string | undefined): Map<string, AnySchemaObject> {
  const schemas = new Map<string, AnySchemaObject>();
  if (folder === undefined) return schemas;
  let path = folder;
  try {
    for (const name of readdirSync(folder)
      .filter((file) => file.endsWith('.json'))
      .sort()) {
      path = join(folder, name);
      schemas.set(name, JSON.parse(decodeText(readFileSync(path), path)));
    }
  } catch (error) {
    throw new SrTapeError('bad-schema', `Cannot read ${path}: ${messageOf(error)}.`);
  }
  return schemas;
}

function describe(
  { path, yaml }: ContentFile,
  { instancePath, message, params, data, parentSchema }: ErrorObject,
): ContentProblem {
  const keys = instancePath
    .split('/')
    .slice(1)
    .map((key) => (/^\d+$/.test(key) ? Number(key) : key.replaceAll('~1', '/').replaceAll('~0', '~')));
  const extra: string | undefined = params.additionalProperty;
  const allowed: unknown[] = params.allowedValues ?? [];
  const detail = extra
    ? ` ("${extra}").${didYouMean(extra, Object.keys(parentSchema?.properties ?? {}))}`
    : allowed.length > 0 && ` (${allowed.join(', ')}).${didYouMean(String(data), allowed.map(String))}`;
  const line = yaml.lineOf(extra ? [...keys, extra] : keys);
  return {
    check: 'schema',
    severity: 'error',
    file: path,
    line,
    message: `SCHEMA ERROR: ${formatKeys(keys) || 'the file'} ${message}${detail || ''} -- In: ${path}:${line}`,
  };
}
