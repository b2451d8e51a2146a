// What a report says of the world.

import type { Reporter } from '../base/reporter.ts';
import { clip, printable } from '../base/wording.ts';
import { quoteOf } from '../builds/sites.ts';
import { type Change, toChange } from '../differ/change.ts';
import { CHANGES_MAX, countOf } from '../differ/fold.ts';
import type { Divergence } from '../differ/runs.ts';
import type { Quote } from '../store/result.ts';
import { tickAt } from '../store/steps.ts';
import type { Profile } from '../wire/profile.ts';
import type { Both } from './common.ts';
import type { FirstWorldDifference } from './first.ts';
import { type Blame, blameDifferences } from './writers/blame.ts';
import type { Rerun } from './writers/rerun.ts';

export type WorldChange = Change & Omit<Blame, 'time'>;

export interface WorldDivergence extends Divergence {
  /** In the order in which they went wrong, as far as that is known. */
  changes: WorldChange[];
}

/** What a comparison of worlds covered. */
export interface WorldCoverage {
  /** With `itself`, only the build's own runs were compared. */
  comparedWith: 'good' | 'tape' | 'itself';
  steps: number;
  /** How many components and resources were compared. */
  types: number;
  /** Each is a type, with where it is or why. */
  unread: string[];
  /** Types and fields that only one side has, or that have another type on the other. */
  onlyExpected: string[];
  onlyActual: string[];
  retyped: string[];
  /** Whether entities were matched by the game's own id. */
  hasIds: boolean;
}

export function coverageOf(
  { comparison }: FirstWorldDifference,
  comparedWith: WorldCoverage['comparedWith'],
): WorldCoverage {
  const { steps, common, states, hasIds } = comparison;
  const present = new Set(
    states.flatMap(({ tape, names }) => tape.summary.world?.roots.map((root) => names[root]) ?? []),
  );
  const ofPresent = (paths: string[]): string[] => paths.filter((path) => present.has(path.split('.')[0]));
  const [onlyExpected, onlyActual] = common.onlyIn.map(ofPresent) as Both<string[]>;
  const unread = [...new Set(states.flatMap(({ tape }) => tape.summary.world?.unread ?? []))].map(printable);
  return {
    comparedWith,
    steps,
    types: states[1].names.filter((name, root) => common.bySide[1][root] && present.has(name)).length,
    unread,
    onlyExpected,
    onlyActual,
    retyped: ofPresent(common.retyped),
    hasIds,
  };
}

export async function divergenceOf(
  { comparison, differences }: FirstWorldDifference,
  reruns: Both<Rerun | undefined>,
  { profile, reporter }: { profile: Profile; reporter: Reporter },
): Promise<WorldDivergence | null> {
  if (differences.length === 0) return null;
  const blames = await blameDifferences(comparison, differences, reruns, reporter.signal);
  const timeOf = (blame: Blame | undefined): number => Math.min(blame?.time ?? Number.MAX_VALUE, Number.MAX_VALUE);
  const inOrder = differences.toSorted((left, right) => timeOf(blames.get(left)) - timeOf(blames.get(right)));
  const changes = inOrder.slice(0, CHANGES_MAX).map((difference) => {
    const { writtenAt = null, expectedWrittenAt = null } = blames.get(difference) ?? {};
    return { ...toChange(difference), writtenAt, expectedWrittenAt };
  });
  const { step, states } = comparison;
  return {
    step,
    tick: await tickAt(states[1].tape, step, profile),
    changes,
    omittedChanges: countOf(differences) - changes.length,
  };
}

const QUOTED_MAX = 3;

export async function quoteWriters(divergence: WorldDivergence | null): Promise<Quote[]> {
  const quotes = (divergence?.changes ?? []).slice(0, QUOTED_MAX).flatMap(({ path, writtenAt, expectedWrittenAt }) => {
    const [writer, verb] = writtenAt
      ? [writtenAt, 'is written']
      : [expectedWrittenAt, 'is written, by the other run alone,'];
    return writer
      ? [quoteOf(writer).then((quote) => ({ ...quote, title: `${clip(path, 200)} ${verb} at ${quote.title}` }))]
      : [];
  });
  return Promise.all(quotes);
}
