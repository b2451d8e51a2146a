import { SrTapeError } from '../base/error.ts';
import { plural } from '../base/units.ts';
import { printable } from '../base/wording.ts';
import { type Project, rulesOf } from '../config/project.ts';
import { compareWithGolden } from '../corpus/golden/compare.ts';
import { readGolden } from '../corpus/golden/file.ts';
import { type RuleSpec, Rules } from '../differ/rules.ts';
import { compareTapes } from '../differ/tapes.ts';
import { startOf, startsAlike } from '../runtime/origin.ts';
import { Script } from '../store/script.ts';
import { stepOfTick, stepsUntil } from '../store/steps.ts';
import type { Tape } from '../store/tape.ts';
import { htmlWriter } from '../viewer/html.ts';
import { describeScene } from './compare.ts';
import type { DiffResult } from './result.ts';

export interface DiffOptions extends RuleSpec {
  /** Stops at the first divergence. */
  first?: boolean;
  /** The last step, or the note of a mark. */
  until?: string | number;
  /** Also writes the viewer, for the steps around the divergence, to this file. */
  html?: string;
}

const isGolden = (reference: string): boolean => /\.json$/i.test(reference);

/** Compares two tapes step by step; or a golden JSON file, in either place, with a tape's snapshot of the same tick. */
export async function diffTapes(
  project: Project,
  first: string,
  second: string,
  options: DiffOptions,
): Promise<DiffResult> {
  if (options.html !== undefined && [first, second].some(isGolden))
    throw new SrTapeError('bad-flag', '--html needs two tapes.');
  if (isGolden(first)) return diffWithGolden(project, first, second, options);
  if (isGolden(second)) return diffWithGolden(project, second, first, options);
  const { store, profile, reporter } = project;
  const criteria = { profile, rules: new Rules(rulesOf(project, options)) };
  const tapes = await store.openPair(first, second);
  await using expected = tapes[0];
  await using actual = tapes[1];
  const marked = expected.summary.marks > 0 ? expected : actual;
  const steps = await stepsUntil(options.until, marked);
  const comparison = await compareTapes(expected, actual, { criteria, steps, stopsAtFirst: options.first, reporter });
  const script = await Script.ofTape(expected, false);
  const divergedAt = comparison.result.firstDivergence?.step;
  const reason = divergedAt === undefined ? doubtAbout(expected, actual, steps) : null;
  const result: DiffResult = {
    verdict: divergedAt !== undefined ? 'diverged' : reason ? 'inconclusive' : 'identical',
    reason,
    ...comparison.result,
    expected: expected.label,
    actual: actual.label,
    ...(await describeScene({ comparison, expected, actual, script, criteria })),
    marks: await marked.marks(),
    notes: divergedAt === undefined ? [] : await caveats(expected, actual, script, divergedAt),
  };
  if (options.html !== undefined) await htmlWriter(options.html, criteria, reporter.warn)(result, expected, actual);
  return result;
}

function doubtAbout(expected: Tape, actual: Tape, steps: number): string | null {
  const unframed = [expected, actual].find(({ summary }) => summary.unframed !== null && summary.steps < steps);
  if (unframed) return `${unframed.label} lost the frames of ${printable(unframed.summary.unframed ?? '')}.`;
  const [left, right] = [Math.min(expected.steps, steps), Math.min(actual.steps, steps)];
  if (left === 0 || right === 0)
    return `${left === 0 ? expected.label : actual.label} has no snapshots, so nothing was compared.`;
  if (left === right) return null;
  const lengths = `${expected.label} has ${plural(expected.steps, 'step')} and ${actual.label} has ${actual.steps}`;
  return `They agree as far as both go, but ${lengths}. --until ${Math.min(left, right) - 1} compares only that far.`;
}

/** Two separate sessions part long before this. Past it, a pass over their inputs would only cost time. */
const INPUTS_COMPARED_STEPS_MAX = 10_000;

/** Reasons for a divergence that are no fault of either build. */
async function caveats(expected: Tape, actual: Tape, script: Script, step: number): Promise<string[]> {
  const notes: string[] = [];
  const [left, right] = [expected.header.server, actual.header.server];
  if (startOf(left) && startOf(right) && !startsAlike(left, right))
    notes.push('The two servers were started with different arguments.');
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

async function diffWithGolden(
  project: Project,
  path: string,
  reference: string,
  options: DiffOptions,
): Promise<DiffResult> {
  const { store, profile, reporter } = project;
  const golden = await readGolden(path, profile, reporter.warn);
  await using tape = await store.open(reference);
  const step = golden.tick === undefined ? tape.steps - 1 : await stepOfTick(tape, golden.tick, profile);
  const { comparison, notes } = compareWithGolden(
    golden,
    await tape.snapshot(step),
    profile,
    rulesOf(project, options),
  );
  const { firstDivergence } = comparison.result;
  return {
    verdict: firstDivergence ? 'diverged' : 'identical',
    reason: null,
    ...comparison.result,
    ranges: [],
    firstDivergence: firstDivergence && { ...firstDivergence, step },
    expected: path,
    actual: tape.label,
    lastAgreed: null,
    inputsBefore: [],
    marks: [],
    hints: [],
    notes,
  };
}
