import { messageOf, SrTapeError } from '../base/error.ts';
import { printable } from '../base/wording.ts';
import { changesValues } from '../differ/hints.ts';
import { RunComparison } from '../differ/runs.ts';
import { compareTapes } from '../differ/tapes.ts';
import type { Run } from '../replayer/run.ts';
import { Runner, type RunnerSettings } from '../replayer/runner.ts';
import type { ReplaySource } from '../replayer/source.ts';
import type { Build } from '../runtime/build.ts';
import { isRecordedBuild, serverArgsFor, startOf, startsAlike } from '../runtime/origin.ts';
import type { Script } from '../store/script.ts';
import { stepsUntil } from '../store/steps.ts';
import type { Store } from '../store/store.ts';
import type { Tape } from '../store/tape.ts';
import { compareRuns, describeScene } from './compare.ts';
import { againstBuild, againstItself, againstRecording, type Decision } from './decide.ts';
import type { ReplayResult } from './result.ts';

export interface ReplayRequest extends RunnerSettings, ReplaySource {
  build: Build;
  good?: Build;
  runs?: number;
  first?: boolean;
  until?: string | number;
  name?: string;
  trustsStepping?: boolean;
  believesStalls?: boolean;
  /** Called while the two compared runs can still be read. `expected` is absent if there was nothing to compare with. */
  onRuns?(result: ReplayResult, expected: Tape | undefined, actual: Tape): Promise<void>;
  /** Where runs are kept. Without it, nothing is saved. */
  store?: Store;
}

export async function replay(request: ReplayRequest): Promise<ReplayResult> {
  const { tape, build, runs = 1, first = false, trustsStepping, believesStalls } = request;
  const steps = await stepsUntil(request.until, tape);
  const script = request.script.cutTo(steps);
  if (runs > 1 && build.kind === 'running') {
    throw new SrTapeError(
      'cannot-restart',
      `--runs needs a build that can be started again, and ${build.origin.build} is already running.`,
    );
  }
  const obstacle = tape && obstacleIn(tape, script);
  if (obstacle) return resultWithoutRun(request, obstacle);
  await using runner = new Runner(build, request);
  await using good = request.good && new Runner(request.good, request);
  const options = { runs, stopsAtFirst: first, trustsStepping, believesStalls };
  const decision = good
    ? await againstBuild(runner, script, good, options)
    : await (tape ? againstRecording(runner, script, tape, options) : againstItself(runner, script, options));
  const result = await describe(decision, request, runner);
  result.runs = runner.count + (good?.count ?? 0);
  if (request.store) await save(result, decision, request, request.store);
  await request.onRuns?.(result, decision.reference, decision.run.tape);
  return result;
}

function obstacleIn({ label, summary }: Tape, script: Script): string | undefined {
  if (summary.unframed)
    return `${label} cannot be replayed, because it lost the frames of ${printable(summary.unframed)}.`;
  return script.steps === 0 ? `${label} has no snapshots, so there is nothing to compare.` : undefined;
}

function resultWithoutRun(request: ReplayRequest, reason: string): ReplayResult {
  return {
    verdict: 'inconclusive',
    reason,
    ...new RunComparison(request.criteria).result,
    run: null,
    otherRun: null,
    pace: request.pace === 'step' ? 'step' : 'realtime',
    runs: 0,
    confirmed: false,
    expected: request.script.source.label,
    actual: request.build.origin.build,
    lastAgreed: null,
    inputsBefore: [],
    marks: [],
    hints: [],
    notes: [],
    selfDivergence: null,
    failure: null,
    moves: [],
  };
}

async function describe(decision: Decision, request: ReplayRequest, runner: Runner): Promise<ReplayResult> {
  const { criteria, reporter, tape } = request;
  const { run, rival, script, verdict } = decision;
  // With no reference, a run is compared with itself, which counts its steps and lets a crash be described.
  const expected = decision.reference ?? run.tape;
  const comparison = await compareTapes(expected, run.tape, { criteria, reporter, stopsAtFirst: request.first });
  const withItself = rival && (await compareRuns(rival.tape, run.tape, expected, criteria));
  const failure = verdict === 'identical' || verdict === 'recorded' ? undefined : run.failure;
  const isNondeterministic = verdict === 'nondeterministic';
  const scene = {
    comparison,
    expected,
    actual: run.tape,
    script,
    criteria,
    failedAt: failure?.step,
    isNondeterministic,
  };
  const result: ReplayResult = {
    verdict,
    reason: decision.reason ?? null,
    ...comparison.result,
    run: null,
    otherRun: null,
    pace: run.pace,
    runs: 0,
    confirmed: !decision.isUnconfirmed,
    expected: request.good?.origin.build ?? script.source.label,
    actual: request.build.origin.build,
    ...(await describeScene({ ...scene, agreesWithoutInput: (step) => agreesWithoutInput(runner, decision, step) })),
    marks: (await tape?.marks()) ?? [],
    notes: [...new Set(decision.notes)],
    selfDivergence: withItself?.result.firstDivergence ?? null,
    failure: failure ?? null,
    moves: [...script.moves].map(([input, to]) => ({
      input,
      from: script.source.uncertain.get(input)?.step ?? to - 1,
      to,
    })),
  };
  if (tape && decision.reference === tape) qualifyByRecording(result, comparison, decision, request);
  return result;
}

/** A hint is not worth a longer wait in real time. */
const HINT_STEPS_MAX = 100;

async function agreesWithoutInput(runner: Runner, { verdict, run, script }: Decision, step: number): Promise<boolean> {
  if (verdict !== 'diverged' || !runner.canRestart || (run.pace === 'realtime' && step > HINT_STEPS_MAX)) return false;
  const options = { purpose: 'Looking for a cause', reference: run.tape };
  const probe = await runner.run((await script.delayed(step)).cutTo(step + 1), options);
  return probe.tape.steps > step && probe.divergedAt === undefined;
}

/** Takes into account what the recording does not show: how its server was started, and how it ended. */
function qualifyByRecording(
  result: ReplayResult,
  comparison: RunComparison,
  decision: Decision,
  request: ReplayRequest,
): void {
  const { header, summary, label } = decision.reference as Tape;
  const { origin } = request.build;
  if (!summary.complete) result.notes.push(`${label} is incomplete, so it was replayed as far as it goes.`);
  if (result.verdict === 'identical' && decision.script.expectsExtraSnapshot && !decision.run.failure) {
    result.notes.push('The recorded server closed or hung after its last step. This one went on.');
  }
  if (result.verdict !== 'diverged') return;
  if (result.moves.length >= Math.max(3, summary.inputs / 2) && !isRecordedBuild(request.build, header.server)) {
    result.notes.push('Most inputs had to move, so the recorded build may itself apply inputs a step late.');
  }
  if (startsAlike(header.server, origin)) return;
  const recordedArgs = serverArgsFor(header.server);
  const flag = `--server-args "${printable(recordedArgs ?? '--port 0').replaceAll('"', "'")}"`;
  const note =
    startOf(origin) === undefined
      ? `How the server at ${origin.build} was started is unknown${recordedArgs ? `; the recorded one had ${flag}` : ''}.`
      : recordedArgs === undefined
        ? `How the recorded server was started is unknown. If that was not in test mode, try ${flag}.`
        : `The recorded server was started another way. Try ${flag}.`;
  const versionField = request.criteria.profile.fieldNames.version;
  if (result.firstDivergence?.step === 0 && changesValues(comparison.firstDifferences, versionField)) {
    [result.verdict, result.reason] = [
      'inconclusive',
      `Values differ from step 0 on, as with another seed or content. ${note}`,
    ];
  } else {
    result.notes.push(note);
  }
}

async function save(result: ReplayResult, decision: Decision, request: ReplayRequest, store: Store): Promise<void> {
  const keep = async ({ tape, pace }: Run, name: string | null): Promise<string> => {
    await store.add(tape, { ...tape.header, name, timing: pace });
    return tape.header.id;
  };
  const other = decision.rival ?? decision.baseline;
  try {
    if (result.verdict !== 'identical' || request.name !== undefined) {
      await store.prepare();
      if (other && result.verdict !== 'identical') result.otherRun = await keep(other, null);
      result.run = await keep(decision.run, request.name ?? null);
    }
    await settleInputs(result, decision, request, store);
  } catch (error) {
    request.reporter.warn(`Nothing was saved. ${messageOf(error)}`);
  }
}

/** What the recorded build itself has confirmed need not be doubted again. */
async function settleInputs(
  result: ReplayResult,
  decision: Decision,
  { tape, build }: ReplayRequest,
  store: Store,
): Promise<void> {
  if (!tape || decision.reference !== tape || decision.script.source.uncertain.size === 0) return;
  if (result.verdict !== 'identical' || !isRecordedBuild(build, tape.header.server)) return;
  const isStored = tape.label === tape.header.id && (await store.has(tape.label));
  // A rule may have hidden just what a misplaced input changed.
  const isExact = result.hidden.every(({ count }) => count === 0);
  const settledSteps = Math.max(isExact ? result.steps : 0, tape.annotations.settledSteps);
  const moves = [...decision.script.moves].map(([input, step]) => ({ input, step }));
  const isNews = settledSteps > tape.annotations.settledSteps || moves.length > tape.annotations.moves.length;
  if (isStored && isNews) await store.annotate(tape.label, { moves, settledSteps });
}
