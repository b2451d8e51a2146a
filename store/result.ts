// What a command concluded about a run. It is kept in the run's annotations, and every page shows it as it is.

import { hash } from 'node:crypto';
import { masked, maskedLine } from '../base/secrets.ts';
import { type Check, isCount, isFlag, isText, listOf, objectOf, orAbsent, orNull } from './check.ts';
import type { BlockEntry } from './contents.ts';
import type { Annotations } from './metadata.ts';

export interface StoredResult {
  verdict: string;
  /** The report, as the terminal had it. */
  text: string;
  next: string[];
  /** What the run was compared with: the id of a stored tape, or the whole path of a file. */
  expected: { reference: string; digest: string | null } | null;
  /** The config's and the command line's together. */
  rules: { ignore?: string[]; unordered?: string[]; tolerance?: string[]; ignoreAdded?: boolean; bytes?: boolean };
  /** How many steps were compared. */
  steps: number;
  ranges: StepRange[];
  firstDivergence: { step: number; changes: number; path: string } | null;
  hiddenDivergence: { step: number; expected: string | null; actual: string | null } | null;
  /** `quotes` are the lines that wrote its first changes. */
  worldDivergence?: { step: number; path: string; quotes: Quote[] };
  /** The first step whose snapshot never came. */
  failedAt: number | null;
  breaches: { step: number; text: string }[];
  /** From `why`. */
  cause: StoredCause | null;
}

export type StepRange = [first: number, last: number];

export interface StoredCause {
  kind: string;
  text: string;
  quotes: Quote[];
}

/** Lines of source. The guilty ones have the lines around them too, where those can be had. */
export interface Quote {
  title: string;
  lines: { number: number; text: string; isGuilty: boolean }[];
}

const isRange: Check<StepRange> = (value): value is StepRange => listOf(isCount)(value) && value.length === 2;
const isTexts = orAbsent(listOf(isText));

const isQuote = objectOf<Quote>({
  title: isText,
  lines: listOf(objectOf({ number: isCount, text: isText, isGuilty: isFlag })),
});

const isResult = objectOf<StoredResult>({
  verdict: isText,
  text: isText,
  next: listOf(isText),
  expected: orNull(objectOf({ reference: isText, digest: orNull(isText) })),
  rules: objectOf<StoredResult['rules']>({
    ignore: isTexts,
    unordered: isTexts,
    tolerance: isTexts,
    ignoreAdded: orAbsent(isFlag),
    bytes: orAbsent(isFlag),
  }),
  steps: isCount,
  ranges: listOf(isRange),
  firstDivergence: orNull(objectOf({ step: isCount, changes: isCount, path: isText })),
  hiddenDivergence: orNull(objectOf({ step: isCount, expected: orNull(isText), actual: orNull(isText) })),
  worldDivergence: orAbsent(objectOf({ step: isCount, path: isText, quotes: listOf(isQuote) })),
  failedAt: orNull(isCount),
  breaches: listOf(objectOf({ step: isCount, text: isText })),
  cause: orNull(
    objectOf<StoredCause>({
      kind: isText,
      text: isText,
      quotes: listOf(isQuote),
    }),
  ),
});

/** A result that cannot be read is left out. It must never cost the tape. */
export function resultIn({ result }: Annotations): StoredResult | undefined {
  return isResult(result) ? maskedResult(result) : undefined;
}

/** A result from before format 4 may quote a secret. */
function maskedResult(result: StoredResult): StoredResult {
  const { text, next, cause, hiddenDivergence: hidden } = result;
  const commands = next.map(maskedLine);
  return {
    ...result,
    next: commands,
    text: masked(text),
    cause: cause && { ...cause, text: masked(cause.text) },
    hiddenDivergence: hidden && {
      ...hidden,
      expected: hidden.expected && masked(hidden.expected),
      actual: hidden.actual && masked(hidden.actual),
    },
  };
}

/** Changes with any snapshot. A file can be replaced after a run was compared with it. */
export function digestOf({ blocks }: { blocks: readonly BlockEntry[] }): string {
  return hash('sha256', blocks.map(({ digest }) => digest).join());
}
