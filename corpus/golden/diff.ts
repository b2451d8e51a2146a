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
  const [path, reference] = isGolden(first) ? [first, second] : [second, first];
  const { store, profile } = project;
  const golden = await readGolden(path, profile);
  await using tape = await store.open(reference);
  const step = golden.tick === undefined ? tape.steps - 1 : await stepOfTick(tape, golden.tick, profile);
  const payload = await tape.snapshot(step);
  const { comparison, notes } = compareWithGolden(golden, payload, profile, rulesOf(project, options));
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
