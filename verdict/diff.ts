import { startOf, startsAlike } from '../builds/origin.ts';
import { criteriaOf, type Project, rulesOf } from '../config/project.ts';
import type { RuleSpec } from '../differ/rules.ts';
import { compareTapes } from '../differ/tapes.ts';
import type { RunOptions } from '../replayer/options.ts';
import { Script } from '../store/script.ts';
import { stepsUntil } from '../store/steps.ts';
import type { Tape } from '../store/tape.ts';
import { REASONS, type Reason } from './reasons.ts';
import { describeContext } from './report/context.ts';
import { commandsAfterDiff } from './report/next.ts';
import { notesOnRules } from './report/protocol.ts';
import { summaryOf } from './report/summary.ts';
import type { DiffResult, PageWriter } from './result.ts';

export type DiffOptions = RuleSpec & Pick<RunOptions, 'first' | 'until' | 'html'>;

/** Compares two tapes step by step. */
export async function diffTapes(
  project: Project,
  [first, second]: [string, string],
  options: DiffOptions,
  writePage: PageWriter,
): Promise<DiffResult> {
  const { store, reporter } = project;
  const criteria = criteriaOf(project, options);
  const tapes = await store.openPair(first, second);
  await using expected = tapes[0];
  await using actual = tapes[1];
  const marked = expected.summary.marks > 0 ? expected : actual;
  const steps = await stepsUntil(options.until, marked);
  const comparison = await compareTapes(expected, actual, { criteria, steps, stopsAtFirst: options.first, reporter });
  const script = await Script.ofTape(expected, false);
  const divergedAt = comparison.result.firstDivergence?.step;
  const reason = divergedAt === undefined ? obstacleIn(expected, actual, steps) : undefined;
  const result: DiffResult = {
    verdict: divergedAt !== undefined ? 'diverged' : reason ? 'inconclusive' : 'identical',
    reason: reason?.reason ?? null,
    reasonCode: reason?.reasonCode ?? null,
    ...comparison.result,
    expected: expected.label,
    actual: actual.label,
    ...(await describeContext({ comparison, expected, actual, script, criteria })),
    marks: await marked.marks(),
    notes: [
      ...notesOnRules(comparison, criteria.profile),
      ...(divergedAt === undefined ? [] : await caveats(expected, actual, script, divergedAt)),
    ],
    unsaved: [],
  };
  if (options.html === undefined) return result;
  const next = commandsAfterDiff(result, options, project);
  const summary = summaryOf(result, { ...project, rules: rulesOf(project, options), next });
  return { ...result, unsaved: await writePage(options.html, { summary, expected, actual, criteria }, reporter.warn) };
}

function obstacleIn(expected: Tape, actual: Tape, steps: number): Reason | undefined {
  const unframed = [expected, actual].find(({ summary }) => summary.unframed !== null && summary.steps < steps);
  const empty = [expected, actual].find((tape) => tape.steps === 0);
  if (unframed) return REASONS.unframedTape(unframed);
  if (empty) return REASONS.noSnapshots(empty);
  const isEqual = Math.min(expected.steps, steps) === Math.min(actual.steps, steps);
  return isEqual ? undefined : REASONS.unequalLength(expected, actual);
}

/** Two separate sessions part long before this. Past it, a pass over their inputs would only cost time. */
const INPUTS_COMPARED_STEPS_MAX = 10_000;

/** Reasons for a divergence that are no fault of either build. */
async function caveats(expected: Tape, actual: Tape, script: Script, step: number): Promise<string[]> {
  const notes: string[] = [];
  const [left, right] = [expected.header.server, actual.header.server];
  if (startOf(left) && startOf(right) && !startsAlike(left, right))
    notes.push('The two servers were started with different arguments.');
  if (expected.summary.protocolVersion !== actual.summary.protocolVersion) return notes;
  if (actual.header.role === 'run' || expected.header.role === 'run' || step > INPUTS_COMPARED_STEPS_MAX) return notes;
  const others = (await Script.ofTape(actual, false)).plans();
  for await (const plan of script.cutTo(step).plans()) {
    const other = (await others.next()).value;
    const bytesOf = (inputs: { payload: Buffer }[] = []): Buffer => Buffer.concat(inputs.map(({ payload }) => payload));
    if (!bytesOf(plan.inputs).equals(bytesOf(other?.inputs)))
      return [...notes, `The two tapes have different inputs from step ${plan.step} on.`];
  }
  return notes;
}
