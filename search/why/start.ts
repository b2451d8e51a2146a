// Whether a steady fault is down to a file or a variable that differs from the reference's.
import { failureOf } from '../../replayer/failure.ts';
import type { Run } from '../../replayer/run.ts';
import type { Tape } from '../../store/tape.ts';
import type { Decision } from '../../verdict/decide.ts';
import { compareStarts, listDifferences, type StartDifference } from '../../verdict/start.ts';
import { fewestThatFail } from './change/fewest.ts';
import type { Inquiry } from './inquiry.ts';
import { commitThatChanged, planWith, type Restoration, restorationsOf, sitesOf } from './restorations.ts';

const PROOF_RUNS = 3;
const AS_IT_IS = 'files and variables as they are';

/** Runs with the reference's entropy and order of folders, so that only what is restored differs between them. */
class Restorer {
  readonly #inquiry: Inquiry;
  readonly #reference: Tape;
  readonly #steps: number;

  constructor(inquiry: Inquiry, reference: Tape, failsAt: number) {
    [this.#inquiry, this.#reference, this.#steps] = [inquiry, reference, failsAt + 1];
  }

  async run(
    restorations: Restoration[],
    what: string,
    { steps = this.#steps, isSearch = false } = {},
  ): Promise<[Run, boolean]> {
    const [inquiry, reference] = [this.#inquiry, this.#reference];
    const script = steps > inquiry.script.steps ? inquiry.script : inquiry.script.cutTo(steps);
    const held = { entropy: reference.header.entropy ?? 'held', orderSeed: null, stepsAfterDivergence: 0 };
    const run = await inquiry.runner.run(script, { purpose: what, reference, ...held, ...planWith(restorations) });
    const differsAt = run.divergedAt ?? ((await failureOf(run, script, reference)) && run.failure?.step);
    inquiry.count(what, differsAt, { isSearch });
    return [run, differsAt === undefined];
  }

  async always(passes: boolean, restorations: Restoration[], what: string): Promise<boolean> {
    for (let count = 0; count < PROOF_RUNS; count++)
      if ((await this.run(restorations, what))[1] !== passes) return false;
    return true;
  }
}

const canMatter = ({ kind }: StartDifference): boolean => kind === 'file' || kind === 'save' || kind === 'variable';

/** True if it has found the cause. Otherwise the inquiry is told of the differences that could not be ruled out. */
export async function explainByStart(inquiry: Inquiry, { starts, reference }: Decision): Promise<boolean> {
  const { failsAt, runner } = inquiry;
  const differences = starts?.differences.filter(canMatter) ?? [];
  if (!starts || !reference || failsAt === undefined || differences.length === 0) return false;
  const restorer = new Restorer(inquiry, reference, failsAt);
  if (!(await restorer.always(false, [], AS_IT_IS))) return false;
  const all = (await Promise.all(differences.map((difference) => restorationsOf(difference, reference)))).flat();
  const [run, passes] = await restorer.run(all, 'with all that can be given back', { isSearch: true });
  if (passes && all.length > 0) {
    const outcomeOf = async (some: Restoration[]) =>
      (await restorer.run(some, 'with a part of that', { isSearch: true }))[1] ? 'fails' : 'passes';
    // The search is for the fewest that have an effect, and here the effect is that the fault goes.
    const { fewest } = await fewestThatFail(all, outcomeOf);
    const guilty = [...new Set(fewest.map(({ difference }) => difference))];
    if (await restorer.always(true, fewest, `only ${guilty.map(({ name }) => name).join(', ')} as before`)) {
      const [commit, ...others] = new Set(await Promise.all(guilty.map(commitThatChanged)));
      const isOneCommit = commit !== undefined && others.length === 0;
      if (isOneCommit) inquiry.known.commit = commit;
      conclude(inquiry, guilty, fewest, isOneCommit ? `, in commit ${commit.slice(0, 10)}` : '');
      const [, isAll] = await restorer.run(fewest, 'the same, to the end', { steps: Number.POSITIVE_INFINITY });
      inquiry.known.moreRemain ||= !isAll;
      return true;
    }
  }
  // What a build's own command sets cannot be given back, so the run itself says what is left.
  const left = (await compareStarts(reference, run, runner.build)).differences.filter(
    (difference) => starts.knowsFiles || !all.some((tried) => tried.difference.name === difference.name),
  );
  const [only] = left;
  if (only && left.length === 1 && canMatter(only) && starts.isSameBinary && starts.knowsFiles && !passes) {
    conclude(inquiry, left, [], ', and nothing else that a tape holds differs');
    return true;
  }
  inquiry.hasOtherStart = left.some(canMatter);
  if (inquiry.hasOtherStart)
    inquiry.lacks(`These differ too, and could not be given back: ${listDifferences(left.filter(canMatter))}.`);
  return false;
}

function conclude(inquiry: Inquiry, guilty: StartDifference[], restored: Restoration[], ending: string): void {
  const { failsAt = 0, known } = inquiry;
  for (const cause of ['file', 'environment'] as const) {
    const own = guilty.filter(({ kind }) => (kind === 'variable') === (cause === 'environment'));
    if (own.length === 0) continue;
    const summary = `${cause === 'file' ? 'a file that it reads has changed: ' : ''}${listDifferences(own)}${ending}`;
    const proved = inquiry.found(cause, summary, failsAt, known.firstDivergence);
    proved.sites = cause === 'file' ? restored.flatMap(sitesOf) : [];
  }
  [inquiry.explainedFrom, inquiry.doubt] = [failsAt, undefined];
}
