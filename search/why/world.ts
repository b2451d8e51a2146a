// Where the world first goes wrong. That may be long before a snapshot shows it, and is not called the cause.

import { codeOf, messageOf } from '../../base/error.ts';
import type { Build } from '../../builds/build.ts';
import { BUILD_FAILED } from '../../builds/command-line.ts';
import { commitOf } from '../../builds/git.ts';
import { DID_NOT_START } from '../../builds/launch.ts';
import type { BuildResolver } from '../../builds/resolver.ts';
import { buildRevision } from '../../builds/revision/build.ts';
import { Runner } from '../../replayer/runner.ts';
import { type Decision, decide } from '../../verdict/decide.ts';
import type { Subject } from '../../verdict/experiment.ts';
import type { Keeping } from '../../verdict/keep.ts';
import { describeDecision } from '../../verdict/replay.ts';
import { listDifferences } from '../../verdict/report/start.ts';
import { checkTracedBuilds } from '../../verdict/report/world.ts';
import { RUNS } from '../../verdict/sample.ts';
import { NO_WORLD } from '../../world/missing.ts';
import { hasWorld } from '../../world/state.ts';
import { shortHash } from '../bisect/history.ts';
import { faultOf } from '../fault.ts';
import { recipeOf } from './change/change.ts';
import { explainChange } from './change/explain.ts';
import type { Diagnosis } from './diagnosis.ts';
import type { ProbedBuilds } from './probed-builds.ts';

const NEEDS_GOOD = 'To see where the world first goes wrong, name a sound build with --good.';

export class WorldLook implements AsyncDisposable {
  readonly #diagnosis: Diagnosis;
  readonly #resolver: BuildResolver;
  /** With true it must be looked at, and with false it is not. */
  readonly #isWanted: boolean | undefined;
  readonly #runners: Runner[] = [];
  /** The verdict, if the snapshots agree and the worlds do not. */
  #hidden: Omit<Keeping, 'summarise'> | undefined;

  constructor(diagnosis: Diagnosis, resolver: BuildResolver, isWanted: boolean | undefined) {
    [this.#diagnosis, this.#resolver, this.#isWanted] = [diagnosis, resolver, isWanted];
  }

  /** `visible` is the verdict on the snapshots alone. */
  async look(visible: Decision, good: Runner | undefined, probedBuilds: ProbedBuilds): Promise<void> {
    if (!(this.#isWanted ?? this.#diagnosis.runner.canRestart)) return;
    try {
      await this.#look(visible, good, probedBuilds);
    } catch (error) {
      if (codeOf(error) !== NO_WORLD || this.#isWanted) throw error;
      this.#diagnosis.addLimitation(messageOf(error).split('\n')[0] as string);
    }
  }

  /** For a fault that only the world shows. The experiments that vary a run see snapshots alone. */
  async explainHidden(probedBuilds: ProbedBuilds): Promise<void> {
    const diagnosis = this.#diagnosis;
    if (!this.#hidden || diagnosis.causes.length > 0) return;
    const [{ subject, decision, result }, { known }] = [this.#hidden, diagnosis];
    [diagnosis.start, known.verdict, known.entropy] = [this.#hidden, decision.verdict, result.entropy];
    known.experiments = [];
    diagnosis.failsAt = result.worldDivergence?.step;
    diagnosis.hasOtherStart = result.startDifferences.length > 0;
    const fault = decision.verdict === 'diverged' && subject.good && (await faultOf(decision, subject.runner));
    if (fault && !diagnosis.hasOtherStart) {
      const options = { ...diagnosis.options, world: true };
      await explainChange(diagnosis, {
        resolver: this.#resolver,
        probedBuilds,
        good: subject.good,
        decision,
        fault,
        options,
      });
    }
    const how = decision.verdict === 'diverged' ? 'from its reference' : 'from one run to another';
    if (diagnosis.causes.length === 0) diagnosis.doubt ??= `the world differs ${how}, and no snapshot shows it`;
    if (decision.verdict === 'nondeterministic')
      diagnosis.addLimitation(
        'Maps, clocks and threads are varied only where they reach a snapshot. Look at what the line above reads.',
      );
    if (diagnosis.hasOtherStart)
      diagnosis.addLimitation(`Also different: ${listDifferences(result.startDifferences)}.`);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    for (const runner of this.#runners) await runner[Symbol.asyncDispose]();
  }

  async #look(visible: Decision, good: Runner | undefined, probedBuilds: ProbedBuilds): Promise<void> {
    const diagnosis = this.#diagnosis;
    const { tape, failsAt, comesAndGoes, known } = diagnosis;
    const [runner, script] = [
      this.#runnerOf(diagnosis.runner.build),
      diagnosis.script.cutTo((failsAt ?? Number.POSITIVE_INFINITY) + 2),
    ];
    const subject: Subject = { runner, script, tape, good: good && this.#runnerOf(good.build) };
    if (!good && !hasWorld(tape) && failsAt !== undefined && !comesAndGoes) {
      // This shows what is missing before an older commit is built in vain.
      await runner.run({ script: script.cutTo(2), purpose: 'Looking for the world' });
      subject.madeTape = visible.verdict === 'diverged' ? await this.#recordedRun(subject, probedBuilds) : undefined;
      if (!subject.madeTape) return diagnosis.addLimitation(NEEDS_GOOD);
      subject.tape = subject.madeTape.run.tape;
    }
    const runs = comesAndGoes ? RUNS.rare : failsAt === undefined ? RUNS.self : 1;
    const decision = await checkTracedBuilds(await decide(subject, { runs, first: true }), subject);
    const result = await describeDecision(decision, subject);
    if (decision.verdict === 'inconclusive')
      return diagnosis.addLimitation(`The world was not compared. ${decision.reason}`);
    [known.world, known.worldDivergence] = [result.world, result.worldDivergence];
    if (failsAt === undefined && result.worldDivergence) this.#hidden = { subject, decision, result };
  }

  /** A run of the commit that the tape was recorded on, if that still replays it. */
  async #recordedRun({ script, tape }: Subject, probedBuilds: ProbedBuilds): Promise<Subject['madeTape']> {
    const recorded = tape?.header.server.gitCommit;
    const commit =
      recorded && /^[\da-f]{40,64}$/.test(recorded) && (await commitOf(process.cwd(), recorded).catch(() => undefined));
    if (!commit) return undefined;
    const [{ project }, resolver] = [this.#diagnosis, this.#resolver];
    const recipe = recipeOf(this.#diagnosis, resolver, await probedBuilds.cargo());
    try {
      const runner = this.#runnerOf(
        await buildRevision(await resolver.openWorktree(), commit, shortHash(commit), recipe, project.reporter.signal),
      );
      const { verdict, run } = await decide({ runner, script, tape }, { first: true });
      return verdict === 'identical' && run ? { runner, run } : undefined;
    } catch (error) {
      if (![NO_WORLD, BUILD_FAILED, 'no-recipe', 'cannot-start', ...DID_NOT_START].includes(codeOf(error) ?? ''))
        throw error;
      return undefined;
    }
  }

  #runnerOf(build: Build): Runner {
    const { project, options, tape } = this.#diagnosis;
    const runner = new Runner(build, project, { ...options, runs: undefined, world: true }, tape);
    this.#runners.push(runner);
    return runner;
  }
}
