import { startsAlike } from '../../builds/origin.ts';
import { findHints, standsStill } from '../../differ/hints.ts';
import { generalPath } from '../../differ/path.ts';
import { IGNORE_ADDED } from '../../differ/rules.ts';
import type { RunComparison } from '../../differ/runs.ts';
import { type Criteria, diffSnapshots } from '../../differ/snapshot.ts';
import { compareTapes } from '../../differ/tapes.ts';
import type { Script } from '../../store/script.ts';
import { recentSends } from '../../store/script-edits.ts';
import { tickAt } from '../../store/steps.ts';
import type { Tape } from '../../store/tape.ts';
import { readBatch } from '../../wire/jsonl.ts';
import type { DiffResult } from '../result.ts';
import { suggestMigration } from './protocol.ts';

/** Compares two runs with each other, up to their first difference. A field that `reference` lacks is an added one here too. */
export async function compareRuns(
  left: Tape,
  right: Tape,
  reference: Tape | undefined,
  criteria: Criteria,
  from = 0,
): Promise<RunComparison> {
  const comparison = await compareTapes(left, right, { criteria, from, stopsAtFirst: true });
  const step = comparison.result.firstDivergence?.step;
  if (step === undefined || !criteria.rules.ignoresAdded || !reference || step >= reference.steps) return comparison;
  const added = new Set<string>();
  for (const run of [left, right]) {
    const { hidden } = diffSnapshots(await reference.snapshot(step), await run.snapshot(step), criteria, {
      foldsRepeats: true,
    });
    for (const [rule, { path }] of hidden) if (rule === IGNORE_ADDED) added.add(generalPath(path));
  }
  if (added.size === 0) return comparison;
  return compareRuns(left, right, reference, { ...criteria, rules: criteria.rules.alsoIgnoring([...added]) }, from);
}

export interface DivergenceContext {
  comparison: RunComparison;
  expected: Tape;
  actual: Tape;
  script: Script;
  criteria: Criteria;
  /** The step on which the run broke off, if it did. */
  failedAt?: number;
  isNondeterministic?: boolean;
  /** Runs the build again without that step's inputs. */
  agreesWithoutInput?(step: number): Promise<boolean>;
}

const INPUT_STEPS_SHOWN = 3;

/** What a report shows around the first divergence. */
export async function describeContext(
  context: DivergenceContext,
): Promise<Pick<DiffResult, 'lastAgreed' | 'inputsBefore' | 'hints'>> {
  const { comparison, expected, actual, script, criteria, isNondeterministic = false } = context;
  const { profile } = criteria;
  const divergedAt = comparison.result.firstDivergence?.step;
  const step = divergedAt ?? context.failedAt;
  if (step === undefined) return { lastAgreed: null, inputsBefore: [], hints: [] };
  const agreed = Math.min(step, comparison.result.steps) - 1;
  const lastAgreed = agreed < 0 ? null : { step: agreed, tick: await tickAt(expected, agreed, profile) };
  const sends = await recentSends(script, step, INPUT_STEPS_SHOWN);
  const inputsBefore = sends.map((plan) => ({
    step: plan.step,
    inputs: plan.inputs.flatMap(({ payload }) => {
      const batch = readBatch(payload, profile);
      return batch.error?.rejectsBatch ? [`rejected batch: ${batch.error.message}`] : batch.inputs;
    }),
  }));
  const followsInput = divergedAt !== undefined && divergedAt > 0 && sends.at(-1)?.step === divergedAt;
  const motion =
    followsInput &&
    diffSnapshots(await actual.snapshot(step - 1), await actual.snapshot(step), criteria, { foldsRepeats: true });
  const looksLost = motion && standsStill(comparison.firstDifferences, motion.differences);
  const inputIsInert = looksLost && ((await context.agreesWithoutInput?.(step)) ?? false);
  const startedAlike = startsAlike(expected.header.server, actual.header.server);
  const versionField = profile.fieldNames.version;
  const hints = findHints({ comparison, isNondeterministic, inputIsInert, startedAlike, versionField });
  const bridge = !isNondeterministic && (await suggestMigration(comparison, [expected, actual], criteria));
  return { lastAgreed, inputsBefore, hints: bridge ? [...hints, { cause: 'protocol-change', ...bridge }] : hints };
}
