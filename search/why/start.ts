// Whether a steady fault is down to a file or a variable that differs from the reference's.

import { codeOf } from '../../base/error.ts';
import { DID_NOT_START } from '../../builds/launch.ts';
import type { Trial } from '../../replayer/run.ts';
import type { Tape } from '../../store/tape.ts';
import type { Decision } from '../../verdict/decide.ts';
import { listDifferences } from '../../verdict/report/start.ts';
import { holdsIn, RUNS } from '../../verdict/sample.ts';
import { compareStarts, type StartDifference } from '../../verdict/start.ts';
import type { Diagnosis } from './diagnosis.ts';
import { fewestThatFail, type SubsetResult } from './fewest.ts';
import { hasNewForm, planWith, type Restoration, restorationsOf, sitesOf } from './restorations.ts';

/**
 * Runs with the reference's entropy and order of folders, so that only what is restored differs between runs.
 * A server may refuse to start with old content, and then there is no run.
 */
async function runRestored(
  diagnosis: Diagnosis,
  reference: Tape,
  restorations: Restoration[],
  { what, steps, isSearch }: { what: string; steps: number; isSearch?: boolean },
): Promise<{ run?: Trial; passes: boolean }> {
  const script = steps > diagnosis.script.steps ? diagnosis.script : diagnosis.script.cutTo(steps);
  const held = { entropy: reference.header.entropy ?? 'held', orderSeed: null, stepsAfterDivergence: 0 };
  const spec = { script, purpose: what, reference, ...held, ...planWith(restorations) };
  const run = await diagnosis.runner.run(spec).catch((error: unknown) => {
    if (restorations.length === 0 || !DID_NOT_START.includes(codeOf(error) ?? '')) throw error;
  });
  if (!run) return { passes: false };
  const differsAt = run.divergedAt ?? run.fault?.step;
  diagnosis.count(what, differsAt, { isSearch });
  return { run, passes: differsAt === undefined };
}

const canMatter = ({ kind }: StartDifference): boolean => kind === 'file' || kind === 'save' || kind === 'variable';

/** Gives the differences that are the cause. With none, the diagnosis is told of those that could not be ruled out. */
export async function explainByStart(
  diagnosis: Diagnosis,
  { starts, reference }: Decision,
): Promise<StartDifference[]> {
  const { failsAt, runner } = diagnosis;
  const differences = starts?.differences.filter(canMatter) ?? [];
  if (!starts || !reference || failsAt === undefined || differences.length === 0) return [];
  const runWith = (some: Restoration[], what: string, { steps = failsAt + 1, isSearch = false } = {}) =>
    runRestored(diagnosis, reference, some, { what, steps, isSearch });
  const failsAsItIs = async (): Promise<boolean> => !(await runWith([], 'files and variables as they are')).passes;
  if (!(await holdsIn(RUNS.proof, failsAsItIs))) return [];
  const all = (await Promise.all(differences.map((difference) => restorationsOf(difference, reference)))).flat();
  const { run, passes } = await runWith(all, 'with all that can be given back', { isSearch: true });
  if (passes && all.length > 0) {
    const outcomeOf = async (some: Restoration[]): Promise<SubsetResult> => {
      const { run, passes } = await runWith(some, 'with a part of that', { isSearch: true });
      return passes ? 'fails' : run ? 'passes' : 'unknown';
    };
    // The search is for the fewest that have an effect, and here the effect is that the fault goes.
    const { fewest, decisive } = await fewestThatFail(all, outcomeOf);
    const guilty = [...new Set(fewest.map(({ difference }) => difference))];
    const what = `only ${guilty.map(({ name }) => name).join(', ')} as before`;
    if (await holdsIn(RUNS.proof, async () => (await runWith(fewest, what)).passes)) {
      const named = (decisive.length > 0 ? decisive : fewest).filter(
        ({ difference }) => !hasNewForm(difference, all, fewest),
      );
      conclude(diagnosis, guilty, named, '');
      const { passes: isAll } = await runWith(fewest, 'the same, to the end', { steps: Number.POSITIVE_INFINITY });
      diagnosis.known.moreRemain ||= !isAll;
      return guilty;
    }
  }
  // What a build's own command sets cannot be given back, so the run itself says what is left.
  const left = (run ? await compareStarts(reference, run, runner.build) : starts).differences.filter(
    (difference) => !run || starts.knowsFiles || !all.some((tried) => tried.difference.name === difference.name),
  );
  const [only] = left;
  if (only && left.length === 1 && canMatter(only) && starts.isSameBinary && starts.knowsFiles && !passes) {
    conclude(diagnosis, left, [], ', and nothing else that a tape holds differs');
    return left;
  }
  diagnosis.hasOtherStart = left.some(canMatter);
  if (diagnosis.hasOtherStart)
    diagnosis.addLimitation(
      `These differ too, and could not be given back: ${listDifferences(left.filter(canMatter))}.`,
    );
  return [];
}

function conclude(diagnosis: Diagnosis, guilty: StartDifference[], restored: Restoration[], ending: string): void {
  const { failsAt = 0, known } = diagnosis;
  for (const cause of ['file', 'environment'] as const) {
    const own = guilty.filter(({ kind }) => (kind === 'variable') === (cause === 'environment'));
    if (own.length === 0) continue;
    const summary = `${cause === 'file' ? 'a file that it reads has changed: ' : ''}${listDifferences(own)}${ending}`;
    const proved = diagnosis.found(cause, summary, failsAt, known.firstDivergence);
    proved.sites = cause === 'file' ? sitesOf(restored, diagnosis.runner.build) : [];
  }
  [diagnosis.explainedFrom, diagnosis.doubt] = [failsAt, undefined];
}
