import { SrTapeError } from '../../base/error.ts';
import { type Project, rulesOf } from '../../config/project.ts';
import { stepOfTick } from '../../store/steps.ts';
import { type DiffOptions, diffTapes } from '../../verdict/diff.ts';
import type { DiffResult, PageWriter } from '../../verdict/result.ts';
import { compareWithGolden } from './compare.ts';
import { readGolden } from './file.ts';

const isGolden = (reference: string): boolean => /\.json$/i.test(reference);

/** The `diff` command: two tapes; or a golden JSON file, in either place, and a tape's snapshot of the same tick. */
export async function diffTapesOrGolden(
  project: Project,
  [first, second]: [string, string],
  options: DiffOptions,
  writePage: PageWriter,
): Promise<DiffResult> {
  if (!isGolden(first) && !isGolden(second)) return diffTapes(project, [first, second], options, writePage);
  if (options.html !== undefined) throw new SrTapeError('bad-flag', '--html needs two tapes.');
  return isGolden(first)
    ? diffWithGolden(project, first, second, options)
    : diffWithGolden(project, second, first, options);
}

async function diffWithGolden(
  project: Project,
  path: string,
  reference: string,
  options: DiffOptions,
): Promise<DiffResult> {
  const { store, profile } = project;
  const golden = await readGolden(path, profile);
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
    reasonCode: null,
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
    unsaved: [],
  };
}
