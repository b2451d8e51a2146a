import { Float } from '../wire/value.ts';
import type { Difference } from './change.ts';
import { formatPath, generalPath } from './path.ts';
import type { RunComparison } from './runs.ts';

export interface Symptoms {
  comparison: RunComparison;
  /** The build's own runs disagree. */
  isNondeterministic: boolean;
  /** The first divergent step has an input, and the build gives the same snapshot without it. */
  inputIsInert: boolean;
  /** Both servers are known to have had the same arguments. */
  startedAlike: boolean;
  versionField: string;
}

const DRIFT_ULPS_MAX = 16;

/** Likely causes of the first divergence, where the evidence supports any. */
export function findHints(symptoms: Symptoms): Hint[] {
  const { comparison, isNondeterministic, inputIsInert, startedAlike, versionField } = symptoms;
  const differences = comparison.firstDifferences;
  if (differences.length === 0) return [];
  const paths = listPaths(differences.map(({ path }) => generalPath(path)));
  if (differences.every(({ kind }) => kind === 'reordered')) return [orderHint(paths, isNondeterministic)];
  if (differences.every(isDrift)) {
    const causes = 'a changed order of operations, fused multiply-add or another libm';
    return [{ cause: 'float-drift', message: `${paths} differs only in a float's last bits, as from ${causes}.` }];
  }
  const hints: Hint[] = [];
  const protocolPaths = comparison.protocolPaths();
  if (protocolPaths.length > 0) {
    const isOnlyAdded = differences.every(({ kind, isStructural }) => kind === 'added' || !isStructural);
    const advice = isOnlyAdded ? '--ignore-added' : '--ignore';
    const message = `${listPaths(protocolPaths)} is added, gone or retyped on every step: the protocol changed. ${advice} compares the rest.`;
    hints.push({ cause: 'protocol-change', message });
  }
  if (isNondeterministic) return hints;
  const isNewProtocol = hints.length > 0 || differences.some(({ path }) => formatPath(path) === versionField);
  const differsAtStart = comparison.result.firstDivergence?.step === 0 && changesValues(differences, versionField);
  if (differsAtStart && !startedAlike && !isNewProtocol) {
    const message = 'Values differ from the first snapshot on: another seed, other content, or a missing --test-mode.';
    hints.push({ cause: 'different-start', message });
  } else if (inputIsInert) {
    const message =
      "The build gives this snapshot without the step's input too: it dropped the input, refused it or applies it late.";
    hints.push({ cause: 'dropped-input', message });
  }
  return hints;
}

/** False where only order, fields or the version differ, none of which another seed would cause. */
export function changesValues(differences: Difference[], versionField: string): boolean {
  return differences.some(
    ({ kind, isStructural, path }) => kind !== 'reordered' && !isStructural && formatPath(path) !== versionField,
  );
}

function orderHint(paths: string, isNondeterministic: boolean): Hint {
  if (isNondeterministic) {
    const message = `${paths} holds the same items in a new order on every run, as from a HashMap, a HashSet or an unsorted query.`;
    return { cause: 'hash-order', message };
  }
  return { cause: 'order', message: `${paths} holds the same items in another order: a sort or a query changed.` };
}

function isDrift({ values }: Difference): boolean {
  const { expected, actual } = values();
  if (!(expected instanceof Float && actual instanceof Float)) return false;
  const epsilon = Math.min(expected.bits, actual.bits) === 32 ? 2 ** -23 : Number.EPSILON;
  return Math.abs(expected.value - actual.value) <= DRIFT_ULPS_MAX * epsilon * Math.abs(expected.value);
}

function listPaths(paths: string[]): string {
  const distinct = [...new Set(paths)].map((path) => path || 'The snapshot');
  return distinct.slice(0, 3).join(', ') + (distinct.length > 3 ? ' and more' : '');
}

/** Whether nothing that differs had moved since the step before, which is how a lost input looks. */
export function standsStill(differences: Difference[], sinceLastStep: Difference[]): boolean {
  const moved = sinceLastStep.map(({ path }) => formatPath(path));
  const hasMoved = (path: string): boolean => moved.some((other) => path.startsWith(other) || other.startsWith(path));
  return differences.every(({ path, isStructural }) => !isStructural && !hasMoved(formatPath(path)));
}

/** A likely cause. The evidence fits it, and may fit others. */
export interface Hint {
  cause: 'hash-order' | 'order' | 'float-drift' | 'protocol-change' | 'dropped-input' | 'different-start';
  message: string;
  /** For `protocol-change`: the YAML that would bridge it. */
  migration?: string;
}
