// From a steady divergence to the commit, and to the fewest of its hunks.

import { join } from 'node:path';
import { codeOf, messageOf } from '../../../base/error.ts';
import { isInside, realPathOf } from '../../../base/paths.ts';
import { shellLine } from '../../../base/shell.ts';
import { plural } from '../../../base/units.ts';
import { type CargoProgram, cargoBuildWords } from '../../../builds/cargo.ts';
import { commitOf, git } from '../../../builds/git.ts';
import type { BuildResolver } from '../../../builds/resolver.ts';
import { buildRevision, type Recipe } from '../../../builds/revision/build.ts';
import { compareTapes } from '../../../differ/tapes.ts';
import type { Fault } from '../../../replayer/fault.ts';
import { Runner } from '../../../replayer/runner.ts';
import type { Tape } from '../../../store/tape.ts';
import { exactly, RUNS } from '../../../verdict/sample.ts';
import { bisect } from '../../bisect/bisect.ts';
import { shortHash, subjectOf } from '../../bisect/history.ts';
import { Tester, type TesterSetup } from '../../bisect/tester.ts';
import { isSameFault } from '../../fault.ts';
import type { Diagnosis } from '../diagnosis.ts';
import type { SubsetResult } from '../fewest.ts';
import type { ProvedCause, WhyOptions } from '../result.ts';
import { findGuiltyHunks, type GuiltyHunks } from './guilty.ts';
import { commitOfCheckout, commitWith, hunksBetween } from './hunks.ts';
import { compareLoudRuns, loudRun } from './logs.ts';
import { isUndone, nextTouching } from './undone.ts';

export interface CodeFault {
  fault: Fault;
  /** What the good build gave. */
  reference: Tape;
  /** The commit that it was built from, as far as that is known. It is checked. */
  goodCommit: string | null;
  cargo: CargoProgram | undefined;
  /** With rules that hide what other causes explain. */
  options: WhyOptions;
}

/** The config's recipe, or else the one that made the user's binary. */
export function recipeOf(
  { project, runner, known }: Diagnosis,
  resolver: BuildResolver,
  cargo: CargoProgram | undefined,
): Recipe {
  const recipe = resolver.recipe();
  if ((runner.build.kind === 'process' && runner.build.revision) || recipe.server || !known.binary) return recipe;
  const command = cargo ? join(cargo.targetFolder, cargo.output) : known.binary.path;
  const build = recipe.build ?? (cargo && { command: shellLine(cargoBuildWords(cargo)), base: cargo.crate });
  const spec = { command, args: known.binary.args, cwd: runner.build.origin.cwd ?? undefined };
  return {
    ...recipe,
    build,
    server: { spec, base: project.base },
    overrides: { ...recipe.overrides, args: spec.args },
  };
}

/** False if the history does not show it, and the diagnosis is then told why. */
export async function findChange(diagnosis: Diagnosis, resolver: BuildResolver, change: CodeFault): Promise<boolean> {
  const { build } = diagnosis.runner;
  const good = change.goodCommit && (await commitOf(process.cwd(), change.goodCommit).catch(() => undefined));
  const revision = build.kind === 'process' && build.revision ? build.origin.gitCommit : null;
  const head = revision ?? (await commitOf(process.cwd(), 'HEAD'));
  const top = await git(process.cwd(), 'rev-parse', '--show-toplevel').catch(() => '');
  const source = change.cargo?.crate ?? diagnosis.known.binary?.path ?? '/';
  const hasSource = () => revision || diagnosis.project.config.server || isInside(realPathOf(top), realPathOf(source));
  if (!good || !head || !hasSource()) {
    diagnosis.addLimitation(
      "For the commit and its lines, run this in the game's checkout, with --good and a revision on which it passes.",
    );
    return false;
  }
  const recipe = recipeOf(diagnosis, resolver, change.cargo);
  const { tape: whole } = await diagnosis.runner.run({ script: diagnosis.script, purpose: 'Replaying to the end' });
  // The builds so far are done with, and their folders have what cargo has compiled.
  await resolver[Symbol.asyncDispose]();
  try {
    const script = diagnosis.script.cutTo(change.fault.step + 1);
    const setup = { worktree: await resolver.openWorktree(), recipe, tape: change.reference, script };
    await setup.worktree.checkout(head, diagnosis.project.reporter.signal);
    const bad = revision ?? (await commitOfCheckout(setup.worktree, head));
    return await new ChangeSearch(diagnosis, setup, change).run(good, head, bad, whole);
  } catch (error) {
    if (diagnosis.project.reporter.signal?.aborted || codeOf(error) === undefined) throw error;
    diagnosis.addLimitation(`The history could not be searched. ${messageOf(error).split('\n')[0]}`);
    return diagnosis.causes.some(({ cause }) => cause === 'code-change');
  }
}

class ChangeSearch {
  readonly #diagnosis: Diagnosis;
  readonly #setup: TesterSetup;
  readonly #change: CodeFault;
  readonly #tester: Tester;

  constructor(diagnosis: Diagnosis, setup: TesterSetup, change: CodeFault) {
    [this.#diagnosis, this.#setup, this.#change] = [diagnosis, setup, change];
    this.#tester = new Tester(diagnosis.project, setup, change.options);
  }

  /** `bad` is `head`, or the user's uncommitted changes on it. `whole` is a run of the user's build. */
  async run(good: string, head: string, bad: string, whole: Tape): Promise<boolean> {
    const diagnosis = this.#diagnosis;
    const { worktree } = this.#setup;
    const isUncommitted = bad !== head && (good === head || (await this.#test(head, 'HEAD')) === 'passes');
    const commit = isUncommitted ? bad : await this.#firstBad(good, head);
    if (commit === undefined) return false;
    const parent = await git(worktree.path, 'rev-parse', `${commit}^`);
    const name = isUncommitted ? 'the uncommitted changes' : shortHash(commit);
    const outcomes = [await this.#test(commit, name), await this.#test(parent, isUncommitted ? 'HEAD' : 'its parent')];
    if (outcomes.join() !== 'fails,passes') {
      diagnosis.addLimitation(
        `The history does not show this fault: built from source, ${outcomes[0] === 'fails' ? `the commit before ${name} does not pass` : `it does not come with ${name}`}.`,
      );
      return false;
    }
    const guilty = await this.#guiltyHunks(parent, commit);
    if (!isUncommitted) {
      const next = await nextTouching(worktree, guilty.fewest, commit, head);
      if (next && (await this.#test(next, shortHash(next))) === 'passes') return this.run(next, head, bad, whole);
    }
    if (commit !== bad && (await isUndone(worktree, guilty.fewest, parent, bad))) {
      const since = `the changes since ${shortHash(parent)}`;
      diagnosis.addLimitation(`No commit is named. ${name} fails on the same step, but what it did has been undone.`);
      if ((await this.#test(bad, since)) !== 'fails') return false;
      await this.#conclude(`${since} make`, parent, await this.#guiltyHunks(parent, bad), whole);
      return true;
    }
    const subject = isUncommitted
      ? 'the uncommitted changes make'
      : `commit ${name}, "${await subjectOf(worktree.path, commit)}", makes`;
    diagnosis.known.commit = isUncommitted ? null : commit;
    await this.#conclude(subject, parent, guilty, whole);
    return true;
  }

  async #guiltyHunks(parent: string, commit: string): Promise<GuiltyHunks> {
    const { worktree } = this.#setup;
    const hunks = await hunksBetween(worktree, parent, commit);
    const what = `sets of its ${plural(hunks.length, 'hunk')}`;
    return findGuiltyHunks(hunks, async (some) => this.#test(await commitWith(worktree, parent, some), what));
  }

  async #conclude(subject: string, parent: string, guilty: GuiltyHunks, whole: Tape): Promise<void> {
    const [diagnosis, summary] = [this.#diagnosis, `${subject} the difference${guilty.summary}`];
    const proved = diagnosis.found('code-change', summary, this.#change.fault.step, diagnosis.known.firstDivergence);
    [proved.sites, diagnosis.known.hunks] = [guilty.sites, guilty.hunks];
    await this.#compare(proved, parent, await commitWith(this.#setup.worktree, parent, guilty.fewest), whole);
  }

  async #firstBad(good: string, head: string): Promise<string | undefined> {
    const diagnosis = this.#diagnosis;
    if (good === head) {
      diagnosis.addLimitation(
        'The good build comes from this very commit, as far as is known. Name an older one with --good.',
      );
      return undefined;
    }
    if ((await git(this.#setup.worktree.repository, 'rev-parse', `${head}^@`)) === good) return head;
    const { commit, reason, runs, tested } = await bisect(diagnosis.project, this.#setup, {
      ...this.#change.options,
      good,
      bad: head,
    });
    diagnosis.count(`a bisect, over ${plural(tested.length, 'commit')}`, undefined, { runs, isSearch: true });
    if (commit === null) diagnosis.addLimitation(`The bisect names no commit: ${reason}`);
    return commit ?? undefined;
  }

  async #test(commit: string, what: string): Promise<SubsetResult> {
    const { fault } = this.#change;
    const plan = { stage: what, subject: what, isEnd: false, sureness: exactly(RUNS.repeat) };
    const { trials } = await this.#tester.visit(commit, { ...plan, stepsAfter: () => fault.step + 1 });
    const fails = trials.map((trial) => trial.fault !== undefined && isSameFault(fault, trial.fault, 'step'));
    for (const isHit of fails) this.#diagnosis.count(what, isHit ? fault.step : undefined);
    if (trials.length > 0 && fails.every(Boolean)) return 'fails';
    return trials.length > 0 && trials.every((trial) => !trial.fault && !trial.obstacle) ? 'passes' : 'unknown';
  }

  /** The build with the guilty hunks is compared with the one before by its log, and with the user's by its snapshots. */
  async #compare(proved: ProvedCause, before: string, after: string, whole: Tape): Promise<void> {
    const [{ project }, { worktree, recipe, tape }] = [this.#diagnosis, this.#setup];
    const runnerOf = async (commit: string): Promise<Runner> => {
      const build = await buildRevision(worktree, commit, shortHash(commit), recipe, project.reporter.signal);
      return new Runner(build, project, this.#change.options, tape);
    };
    await using older = await runnerOf(before);
    const expected = await loudRun(this.#diagnosis, older, this.#change.fault);
    await using newer = await runnerOf(after);
    proved.hiddenDivergence = await compareLoudRuns(this.#diagnosis, expected, newer, this.#change.fault);
    const { tape: own } = await newer.run({ script: this.#diagnosis.script, purpose: 'Looking for another change' });
    const { firstDivergence, steps } = (
      await compareTapes(own, whole, { criteria: newer.criteria, stopsAtFirst: true })
    ).result;
    if (!firstDivergence && own.steps === whole.steps) return;
    const path = firstDivergence?.changes[0]?.path;
    this.#diagnosis.known.moreRemain = true;
    this.#diagnosis.addLimitation(
      `With these hunks alone, a run parts from this build's at step ${firstDivergence?.step ?? steps}${path ? `, in ${path}` : ''}.`,
    );
  }
}
