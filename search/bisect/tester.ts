import { codeOf, messageOf } from '../../base/error.ts';
import { withoutRepeats } from '../../base/reporter.ts';
import { printable } from '../../base/wording.ts';
import type { Binary } from '../../builds/binary.ts';
import { BUILD_FAILED } from '../../builds/command-line.ts';
import { DID_NOT_START } from '../../builds/launch.ts';
import { buildRevision, type Recipe } from '../../builds/revision/build.ts';
import { CANNOT_CHECK_OUT } from '../../builds/revision/checkout.ts';
import type { Worktree } from '../../builds/revision/worktree.ts';
import type { Project } from '../../config/project.ts';
import type { RunOptions } from '../../replayer/options.ts';
import { Runner } from '../../replayer/runner.ts';
import type { Script } from '../../store/script.ts';
import type { Tape } from '../../store/tape.ts';
import { decide } from '../../verdict/decide.ts';
import type { Subject } from '../../verdict/experiment.ts';
import { describeDecision, shownBinary } from '../../verdict/replay.ts';
import type { ReplayResult } from '../../verdict/result.ts';
import { type Sample, type Sureness, sample } from '../../verdict/sample.ts';
import { NO_WORLD } from '../../world/missing.ts';
import { faultOf, isSameFault } from '../fault.ts';
import { shortHash, subjectOf } from './history.ts';
import type { CommitRun } from './target.ts';

/** What one commit showed while it was built. */
export interface Visit {
  subject: string;
  trials: CommitRun[];
  /** The report of each trial that was the first of its kind. */
  reports: Map<CommitRun, ReplayResult>;
  runs: number;
  binary: Binary | null;
  /** Why it could not be built or started. */
  obstacle?: string;
}

export interface VisitPlan {
  stage: string;
  /** For a commit that the user's repository does not have. */
  subject?: string;
  /** Its first verdict is a whole one, which also checks that stepping does not disturb the game. */
  isEnd: boolean;
  sureness: Sureness<CommitRun>;
  /** How many steps the next run needs. */
  stepsAfter(trials: CommitRun[]): number;
}

export interface TesterSetup {
  worktree: Worktree;
  recipe: Recipe;
  tape: Tape;
  script: Script;
  madeTape?: Subject['madeTape'];
}

const CANNOT_TEST = [BUILD_FAILED, NO_WORLD, CANNOT_CHECK_OUT, 'no-recipe', 'cannot-start', ...DID_NOT_START];
const REPORTS_MAX = 8;

/** Builds a commit, and runs it for as long as a plan asks. */
export class Tester {
  /** Of the last build and the last run, in ms. */
  readonly costs = { build: 0, run: 0 };
  pace: RunOptions['pace'];
  readonly #project: Project;
  readonly #setup: TesterSetup;
  readonly #options: RunOptions;

  constructor(project: Project, setup: TesterSetup, options: RunOptions) {
    this.#project = { ...project, reporter: { ...project.reporter, warn: withoutRepeats(project.reporter.warn) } };
    this.#setup = setup;
    this.#options = options;
    this.pace = options.pace;
  }

  async visit(commit: string, plan: VisitPlan): Promise<Visit> {
    const [{ worktree, recipe, tape }, { reporter }] = [this.#setup, this.#project];
    const label = shortHash(commit);
    const subject = printable(plan.subject ?? (await subjectOf(worktree.repository, commit)));
    const visit: Visit = { subject, trials: [], reports: new Map(), runs: 0, binary: null };
    try {
      reporter.progress(`Building ${label} (${plan.stage})`);
      const startedAt = performance.now();
      const build = await buildRevision(worktree, commit, label, recipe, reporter.signal);
      this.costs.build = performance.now() - startedAt;
      const progress = (text: string): void => reporter.progress(`${label}, run ${visit.runs + 1}. ${text}`);
      const project = { ...this.#project, reporter: { ...reporter, progress } };
      const options = { ...this.#options, pace: this.pace, runs: 1, first: true };
      await using runner = new Runner(build, project, options, tape);
      const draw = (number: number, { all }: Sample<CommitRun>): Promise<CommitRun> =>
        this.#runOnce(runner, visit, plan.stepsAfter(all), plan.isEnd && number === 0).catch((error: unknown) => {
          // A server that has started before may only fail to now and then.
          if (number === 0 || !CANNOT_TEST.includes(codeOf(error) ?? '')) throw error;
          return { obstacle: messageOf(error) };
        });
      visit.trials = (await sample(draw, ({ fault }) => !!fault, plan.sureness)).all;
    } catch (error) {
      if (!CANNOT_TEST.includes(codeOf(error) ?? '')) throw error;
      visit.obstacle = messageOf(error);
    }
    return visit;
  }

  async #runOnce(runner: Runner, visit: Visit, steps: number, isWhole: boolean): Promise<CommitRun> {
    const { tape, script, madeTape } = this.#setup;
    const [subject, startedAt] = [{ runner, tape, madeTape, script: script.cutTo(steps) }, performance.now()];
    await using decision = await decide(subject, isWhole ? {} : { inSearch: true, takesOneRun: true });
    this.costs.run = performance.now() - startedAt;
    const fault = await faultOf(decision, runner);
    const { verdict, reason, run } = decision;
    const trial: CommitRun = fault || verdict === 'identical' ? { fault } : { obstacle: reason ?? verdict };
    const isNew = [...visit.reports.keys()].every(({ fault: other }) =>
      fault && other ? !isSameFault(other, fault, 'value') : fault !== other,
    );
    if (isNew && visit.reports.size < REPORTS_MAX) visit.reports.set(trial, await describeDecision(decision, subject));
    visit.runs = runner.count;
    visit.binary ??= shownBinary(run?.binary);
    // If an end needs real time, so does every commit.
    if (isWhole && run?.pace === 'realtime') this.pace = 'realtime';
    return trial;
  }
}
