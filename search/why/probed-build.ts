// Runs one program under the probe, with chosen conditions.

import { SrTapeError } from '../../base/error.ts';
import { CALM } from '../../builds/entropy.ts';
import { isGames } from '../../builds/frames.ts';
import { type Conditions, Probe, type ProbeReport } from '../../builds/probe/probe.ts';
import type { Program } from '../../builds/symbols.ts';
import type { Network } from '../../replayer/network.ts';
import type { Trial } from '../../replayer/run.ts';
import { STALL_MS } from '../../replayer/stall.ts';
import type { Script } from '../../store/script.ts';
import { findHidden } from '../../verdict/report/hidden.ts';
import { sample, untilSeen } from '../../verdict/sample.ts';
import { BATCH, type Diagnosis, LOUD, reachesSnapshots } from './diagnosis.ts';
import type { ProvedCause } from './result.ts';
import { Suspects } from './suspects.ts';

export const NOT_PROBED = 'not-probed';

/** A step whose every atomic operation is followed takes far longer. */
const FOLLOWED_SLOWDOWN = 10;

export interface ProbedTrial {
  run: Trial;
  conditions: Conditions;
  report: ProbeReport;
  script: Script;
  /** The step on which it crashed or stalled. */
  failsAt: number | undefined;
  /** The first step on which it is unlike its baseline. */
  differsAt: number | undefined;
  /** The shim's clock at each snapshot. */
  clock: number[];
}

export interface ProbedPlan {
  /** The experiment that it counts for. */
  what: string;
  steps: number;
  baseline?: ProbedTrial;
  /** By default the baseline's, or the diagnosis's. */
  script?: Script;
  network?: Network;
  isLoud?: boolean;
  isSearch?: boolean;
}

export interface ProbeSetup {
  /** The file that the build starts. */
  started: string;
  program: Program;
  /** It was built from source that has changed since the user's binary was. */
  isOfNewerSource?: boolean;
}

export const differs = (trial: ProbedTrial): boolean => trial.differsAt !== undefined;

export function earliestOf(trials: ProbedTrial[]): ProbedTrial | undefined {
  return trials.toSorted((one, other) => (one.differsAt ?? 0) - (other.differsAt ?? 0))[0];
}

export class ProbedBuild {
  readonly diagnosis: Diagnosis;
  readonly setup: ProbeSetup;
  readonly suspects: Suspects;
  /** For each run that agreed with its baseline: for how many steps. */
  readonly agreements: number[] = [];
  #hasLineTables = false;
  #seeds = 0;

  private constructor(diagnosis: Diagnosis, setup: ProbeSetup) {
    [this.diagnosis, this.setup, this.suspects] = [diagnosis, setup, new Suspects(setup.program)];
  }

  static async open(diagnosis: Diagnosis, setup: ProbeSetup): Promise<ProbedBuild> {
    const [probed, { program }] = [new ProbedBuild(diagnosis, setup), setup];
    const mains = program.functions.filter(({ name }) => /^(\w+::)?main$/.test(name)).map(({ address }) => address);
    probed.#hasLineTables = !program.isOptimisedRust && mains.flatMap(await program.framesAt(mains)).some(isGames);
    return probed;
  }

  /** Its stacks can be trusted to name a line of the source as that is now. */
  get hasLines(): boolean {
    return this.#hasLineTables && this.suspects.staleFile === undefined;
  }

  newSeed(): number {
    return ++this.#seeds;
  }

  async run(conditions: Conditions, plan: ProbedPlan): Promise<ProbedTrial> {
    const { diagnosis, setup } = this;
    const { what, steps, baseline, isLoud } = plan;
    const whole = plan.script ?? baseline?.script ?? diagnosis.script;
    const script = steps < whole.steps ? whole.cutTo(steps) : whole;
    const clock: number[] = [];
    const probing = (async () => {
      using probe = new Probe();
      await probe.writePlan(setup.started, setup.program, conditions);
      const run = await diagnosis.runner.run({
        script,
        purpose: what,
        reference: baseline?.run.tape,
        stepsAfterDivergence: 0,
        entropy: 'held',
        orderSeed: null,
        library: 'probe',
        schedule: conditions.schedule ?? CALM,
        network: plan.network,
        stallMs: conditions.cut && FOLLOWED_SLOWDOWN * (diagnosis.options.stallTimeout ?? STALL_MS),
        env: { ...probe.environment, ...(isLoud && LOUD) },
        onReport: (_, { clockUs }) => clock.push(clockUs),
      });
      return { run, report: await probe.readReport() };
    })();
    await this.suspects.learn(
      probing.then(
        ({ report }) => report?.stacks ?? [],
        () => [],
      ),
    );
    const { run, report } = await probing;
    if (!report || !run.usedShim) throw new SrTapeError(NOT_PROBED, 'the probe did not reach the server');
    const failsAt = run.fault?.failure?.step;
    const endsApart = baseline && failsAt !== baseline.failsAt;
    const ends = endsApart ? [failsAt, baseline.failsAt].filter((step) => step !== undefined) : [];
    const differsAt = run.divergedAt ?? ends.sort((left, right) => left - right).find((step) => step < steps);
    if (baseline && !isLoud) diagnosis.count(what, differsAt, plan);
    if (baseline && differsAt === undefined) this.agreements.push(steps);
    return { run, conditions, report, script: whole, failsAt, differsAt, clock };
  }

  runAll(all: Conditions[], plan: ProbedPlan): Promise<ProbedTrial[]> {
    return this.diagnosis.pool.all(all, (conditions) => this.run(conditions, plan));
  }

  /** Makes up to `tries` runs, and gives the first that `counts`. */
  async look(
    tries: number,
    conditions: () => Conditions,
    plan: ProbedPlan,
    counts = differs,
  ): Promise<ProbedTrial | undefined> {
    const draw = async (): Promise<ProbedTrial> => {
      const trial = await this.run(conditions(), plan);
      if (!counts(trial)) await trial.run[Symbol.asyncDispose]();
      return trial;
    };
    return earliestOf((await sample(draw, counts, untilSeen(tries, { batch: BATCH }), this.diagnosis.pool)).hits);
  }

  /** Lists a cause that `proof` has shown, with where its snapshots and its log part from the baseline's. `what` is the summary's subject. */
  async conclude(
    cause: ProvedCause['cause'],
    what: string,
    baseline: ProbedTrial,
    proof: ProbedTrial,
    alike: Conditions = baseline.conditions,
  ): Promise<ProvedCause> {
    const { diagnosis } = this;
    const step = proof.differsAt ?? 0;
    const comparison = await diagnosis.compare(baseline.run.tape, proof.run.tape);
    const { run } = [proof, baseline].find(({ failsAt }) => failsAt === step) ?? {};
    const said = run?.fault
      ? `${what} decides whether, on step ${step}, ${run.fault.description}`
      : reachesSnapshots(what);
    const proved = diagnosis.found(cause, said, step, comparison.result.firstDivergence);
    if (cause !== 'clock' || !diagnosis.holdsClock) diagnosis.explainedFrom = Math.min(diagnosis.explainedFrom, step);
    diagnosis.addExplainedPaths(comparison);
    // Where innocent lines were varied too, they could be what the logs show.
    const variesMany = proof.conditions.watched?.includes('thread keys') || (proof.conditions.varied && !this.hasLines);
    if (proved.hiddenDivergence || variesMany) return proved;
    const plan = { what: 'Comparing logs', steps: step + 1, baseline, isLoud: true };
    const unwatched = { watched: [] };
    const loud = await this.runAll(
      [{ ...baseline.conditions, ...unwatched }, { ...alike, ...unwatched }, proof.conditions],
      plan,
    );
    const [expected, again, actual] = loud as [ProbedTrial, ProbedTrial, ProbedTrial];
    // A louder log can change a run, as by moving its memory.
    if (differs(expected) || differs(again) || actual.differsAt === undefined) return proved;
    const runs = { expected: expected.run.tape, actual: actual.run.tape, visibleAt: actual.differsAt };
    const logs = { haveSameStatements: true, ignoresDurations: cause === 'clock' };
    proved.hiddenDivergence = await findHidden(
      { ...runs, ...logs, alike: [[runs.expected, again.run.tape]] },
      diagnosis.runner.criteria,
    );
    return proved;
  }
}
