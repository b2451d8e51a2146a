import type * as z from 'zod';
import { SrTapeError } from '../../base/error.ts';
import { didYouMean } from '../../base/suggest.ts';
import { printable } from '../../base/wording.ts';
import { formatKeys, type Keys, type YamlFile } from './document.ts';

const TYPE_NAMES: Record<string, string> = {
  string: 'text',
  int: 'a whole number',
  number: 'a number',
  boolean: 'true or false',
  array: 'a list',
  tuple: 'a list',
  object: 'keys with values',
  record: 'keys with values',
};
/** Spelling alone would take these for another key. */
const SHORT_FORMS = new Map([['cmd', 'command']]);
const PROBLEMS_SHOWN = 5;

export function yamlError(file: YamlFile, keys: Keys, problem: string): SrTapeError {
  return new SrTapeError('bad-config', describe(file, keys, problem));
}

/** The file's content as the schema gives it. An error names each wrong key and its line. */
export function validate<Schema extends z.ZodType>(file: YamlFile, schema: Schema): z.output<Schema> {
  const result = schema.safeParse(file.value() ?? {}, { error: explain });
  if (result.success) return result.data;
  // A misspelt key is often also a missing one, and is the better thing to say first.
  const isUnknown = ({ code }: z.core.$ZodIssue): number => Number(code === 'unrecognized_keys');
  const problems = result.error.issues
    .toSorted((left, right) => isUnknown(right) - isUnknown(left))
    .flatMap((issue) => {
      if (issue.code !== 'unrecognized_keys') return [describe(file, issue.path, `${issue.message}.`)];
      const known = issue.message.split(' ');
      return issue.keys.map((key) => {
        const advice = didYouMean(SHORT_FORMS.get(key) ?? key, known) || ` The keys here are ${known.join(', ')}.`;
        return describe(file, [...issue.path, key], `is not a known key.${advice}`);
      });
    });
  throw new SrTapeError('bad-config', problems.slice(0, PROBLEMS_SHOWN).join('\n'));
}

function describe(file: YamlFile, keys: Keys, problem: string): string {
  return `${file.name}:${file.lineOf(keys)}: ${printable(formatKeys(keys)) || 'the file'} ${problem}`;
}

function explain(issue: z.core.$ZodRawIssue): string | undefined {
  switch (issue.code) {
    case 'unrecognized_keys':
      // Only here is the object's schema at hand, so its keys travel in the message.
      return Object.keys(issue.inst && 'shape' in issue.inst ? Object(issue.inst.shape) : {}).join(' ');
    case 'invalid_type':
      return issue.input === undefined ? 'is missing' : `must be ${TYPE_NAMES[issue.expected] ?? issue.expected}`;
    case 'invalid_key':
      return 'must be named with letters, digits, _ and - alone';
    case 'invalid_value':
      return `must be one of ${issue.values.join(', ')}`;
    case 'too_small':
      if (issue.origin === 'string') return 'must not be empty';
      return issue.origin === 'array'
        ? `needs ${issue.minimum} or more items`
        : `must be ${issue.inclusive ? 'at least' : 'above'} ${issue.minimum}`;
    case 'too_big':
      return issue.origin === 'array' ? `takes at most ${issue.maximum} items` : `must be at most ${issue.maximum}`;
    default:
      return undefined;
  }
}
