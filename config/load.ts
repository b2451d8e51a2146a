import { isPair, isScalar, visit } from 'yaml';
import { buildProfile, ProfileError } from '../wire/profile.ts';
import { compileInvariants } from './invariants.ts';
import { compileMigrations } from './migrations.ts';
import { CONFIG_SCHEMA, type Config } from './schema.ts';
import { YamlFile } from './yaml/document.ts';
import { validate, yamlError } from './yaml/validate.ts';

export async function loadConfig(path: string): Promise<Config> {
  const file = await YamlFile.read(path);
  readAsMeant(file);
  const { migrations, invariants, ...config } = validate(file, CONFIG_SCHEMA);
  try {
    buildProfile(config.profile);
  } catch (error) {
    throw error instanceof ProfileError ? yamlError(file, ['profile', ...error.keys], `${error.message}.`) : error;
  }
  return {
    ...config,
    ...(migrations && { migrations: compileMigrations(migrations, file) }),
    ...(invariants && { invariants: await compileInvariants(invariants, file) }),
  };
}

function readAsMeant({ document }: YamlFile): void {
  const isUnder = (ancestors: readonly unknown[], ...names: string[]): boolean =>
    ancestors.some((node) => isPair(node) && isScalar(node.key) && names.includes(String(node.key.value)));
  visit(document, {
    // A key whose lines are all commented out is as good as absent. A variant or a scenario needs no value.
    Pair: (_, { value }, ancestors) => {
      const isEmpty = value === null || (isScalar(value) && value.value === null);
      const isRule = isUnder(ancestors, 'migrations') && isUnder(ancestors, 'rename', 'values', 'actions');
      const isMeant = isRule || isUnder(ancestors.slice(-2), 'variants', 'env', 'scenarios');
      return isEmpty && !isMeant ? visit.REMOVE : undefined;
    },
    // A server gets its arguments as they were typed, where YAML would turn 007 into 7 and round a long seed.
    Scalar: (place, scalar, ancestors) => {
      // In a rule, 2.0 is a float, although JavaScript takes it for 2.
      const isWholeFloat = Number.isInteger(scalar.value) && scalar.source?.includes('.') && place !== 'key';
      if (isWholeFloat && isUnder(ancestors, 'migrations') && isUnder(ancestors, 'values', 'actions'))
        scalar.value = { $float: scalar.value };
      if (
        typeof scalar.value !== 'string' &&
        typeof scalar.value !== 'symbol' &&
        !isUnder(ancestors, 'migrations') &&
        isUnder(ancestors, 'args', 'env', 'build', 'store')
      ) {
        scalar.value = scalar.source ?? '';
      }
    },
  });
}
