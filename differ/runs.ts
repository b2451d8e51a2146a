import type { Rule } from '../wire/migrations/rules.ts';
import type { Bridged } from '../wire/migrations/snapshots.ts';
import { snapshotNumber } from '../wire/profile.ts';
import type { Integer } from '../wire/value.ts';
import { type Change, type Difference, type SnapshotDiff, toChange } from './change.ts';
import { CHANGES_MAX, countOf } from './fold.ts';
import { chainOf, type MigrationUse, rulesToMatch } from './migrations.ts';
import { generalPath } from './path.ts';
import { type Criteria, diffSnapshots } from './snapshot.ts';

export interface Divergence {
  step: number;
  tick: Integer | null;
  changes: Change[];
  /** Changes beyond the most that are kept. */
  omittedChanges: number;
}

/** Consecutive steps that differ. A new range begins after a step that agrees, or when a new path joins. */
export interface DivergentRange {
  firstStep: number;
  lastStep: number;
  firstTick: Integer | null;
  lastTick: Integer | null;
  /** Fewer than its length only in the last range of a very long list. */
  divergentSteps: number;
  /** Paths that did not differ in the steps leading up to this range. */
  newPaths: string[];
  mostChanges: number;
}

/** How often something was seen, and where. */
export interface Tally {
  count: number;
  steps: number;
  firstStep: number | null;
  paths: string[];
}

export interface Comparison {
  /** How many steps were compared. */
  steps: number;
  divergentSteps: number;
  firstDivergence: Divergence | null;
  ranges: DivergentRange[];
  /** Every rule, also those that hid nothing. */
  hidden: (Tally & { rule: string })[];
  /** Equal values with different bytes. */
  encodings: Tally;
  migration: MigrationUse | null;
}

const RANGES_MAX = 10_000;
const PATHS_MAX = 64;
const TALLIED_PATHS_MAX = 5;

/** Compares two runs step by step, in memory that does not grow with their length. */
export class RunComparison {
  readonly result: Comparison;
  /** What differed at the first divergent step. */
  firstDifferences: Difference[] = [];
  readonly #criteria: Criteria;
  readonly #structuralSteps = new Map<string, number>();
  #unmatched: Rule[] | undefined;
  #pathsSinceAgreement = new Set<string>();

  constructor(criteria: Criteria) {
    this.#criteria = criteria;
    const hidden = criteria.rules.names.map((rule) => ({ rule, ...emptyTally() }));
    this.result = {
      steps: 0,
      divergentSteps: 0,
      firstDivergence: null,
      ranges: [],
      hidden,
      encodings: emptyTally(),
      migration: null,
    };
  }

  /** For steps whose bytes are known to be equal. */
  skipEqual(steps: number): void {
    this.result.steps += steps;
  }

  /** Keeps no view of either buffer. */
  add(expected: Buffer, actual: Buffer): void {
    const step = this.result.steps++;
    if (expected.equals(actual)) return;
    const { differences, hidden, encodings, expected: scanned, bridged } = this.#diff(expected, actual);
    if (bridged) this.#noteMigration(bridged);
    countHidden(this.result.hidden, step, hidden);
    count(this.result.encodings, step, encodings.map(generalPath));
    if (differences.length === 0) return;
    const { profile } = this.#criteria;
    const tick = snapshotNumber(scanned, 'tick', profile) ?? snapshotNumber(actual, 'tick', profile);
    if (this.result.divergentSteps++ === 0) {
      const ofCopies = this.#diff(Buffer.from(expected), Buffer.from(actual));
      this.firstDifferences = ofCopies.differences.slice(0, CHANGES_MAX);
      const changes = this.firstDifferences.map(toChange);
      this.result.firstDivergence = { step, tick, changes, omittedChanges: countOf(differences) - changes.length };
    }
    this.#extendRanges(step, tick, differences);
    for (const path of new Set(differences.flatMap((found) => (found.isStructural ? [generalPath(found.path)] : [])))) {
      const steps = this.#structuralSteps.get(path);
      if (steps !== undefined || this.#structuralSteps.size < PATHS_MAX)
        this.#structuralSteps.set(path, (steps ?? 0) + 1);
    }
  }

  /** Fields that came, went or took another type on every step. */
  protocolPaths(): string[] {
    return [...this.#structuralSteps].filter(([, steps]) => steps === this.result.steps).map(([path]) => path);
  }

  #diff(expected: Buffer, actual: Buffer): SnapshotDiff {
    return diffSnapshots(expected, actual, this.#criteria, { foldsRepeats: true });
  }

  #noteMigration({ versions, matched }: Bridged): void {
    if (!versions || this.#unmatched?.length === 0) return;
    const use = { from: versions.expected, to: versions.actual };
    this.#unmatched ??= rulesToMatch(chainOf(this.#criteria.profile.migrations, use));
    this.#unmatched = this.#unmatched.filter((rule) => !matched.has(rule));
    this.result.migration = { ...use, unmatched: this.#unmatched.map(({ label }) => label) };
  }

  #extendRanges(step: number, tick: Integer | null, differences: Difference[]): void {
    const { ranges } = this.result;
    const last = ranges.at(-1);
    const continues = last?.lastStep === step - 1;
    if (!continues) this.#pathsSinceAgreement = new Set();
    const newPaths: string[] = [];
    for (const { path, kind } of differences) {
      const name = `${generalPath(path) || '(snapshot)'}${kind === 'reordered' ? ' (order)' : ''}`;
      if (this.#pathsSinceAgreement.has(name) || this.#pathsSinceAgreement.size >= PATHS_MAX) continue;
      this.#pathsSinceAgreement.add(name);
      newPaths.push(name);
    }
    if (last && ((continues && newPaths.length === 0) || ranges.length >= RANGES_MAX)) {
      [last.lastStep, last.lastTick] = [step, tick];
      last.divergentSteps++;
      last.mostChanges = Math.max(last.mostChanges, countOf(differences));
    } else {
      const span = { firstStep: step, lastStep: step, firstTick: tick, lastTick: tick };
      ranges.push({ ...span, divergentSteps: 1, newPaths, mostChanges: countOf(differences) });
    }
  }
}

/** Consecutive divergent steps as one range, however the difference spreads within it. */
export function mergeRanges({ ranges }: Comparison): [first: number, last: number][] {
  const merged: [number, number][] = [];
  for (const { firstStep, lastStep } of ranges) addRange(merged, firstStep, lastStep);
  return merged;
}

/** Steps must come in order. Those that touch the last range make it longer. */
export function addRange(ranges: [first: number, last: number][], first: number, last = first): void {
  const previous = ranges.at(-1);
  if (previous && previous[1] >= first - 1) previous[1] = last;
  else ranges.push([first, last]);
}

export function countHidden(tallies: Comparison['hidden'], step: number, hidden: SnapshotDiff['hidden']): void {
  for (const tally of tallies) {
    const own = hidden.flatMap(([rule, difference]) => (rule === tally.rule ? [difference] : []));
    count(
      tally,
      step,
      own.map(({ path }) => generalPath(path)),
      countOf(own),
    );
  }
}

function emptyTally(): Tally {
  return { count: 0, steps: 0, firstStep: null, paths: [] };
}

function count(tally: Tally, step: number, paths: string[], total: number = paths.length): void {
  if (total === 0) return;
  tally.count += total;
  tally.steps++;
  tally.firstStep ??= step;
  if (tally.paths.length < TALLIED_PATHS_MAX)
    tally.paths = [...new Set([...tally.paths, ...paths])].slice(0, TALLIED_PATHS_MAX);
}
