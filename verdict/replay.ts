import { SrTapeError } from '../base/error.ts';
import { maskedWords } from '../base/secrets.ts';
import { printable } from '../base/wording.ts';
import { type Binary, isSameProgram } from '../builds/binary.ts';
import { type Build, requireRestartable } from '../builds/build.ts';
import { isRecordedBuild } from '../builds/origin.ts';
import { BuildResolver } from '../builds/resolver.ts';
import { invariantsOf } from '../config/invariants.ts';
import { criteriaOf, type Project, rulesOf } from '../config/project.ts';
import { RunComparison } from '../differ/runs.ts';
import { compareTapes } from '../differ/tapes.ts';
import { checkTape, notesOnUnapplied } from '../invariants/checker.ts';
import type { ReplayOptions, RunOptions } from '../replayer/options.ts';
import { Runner } from '../replayer/runner.ts';
import { openSource, type ReplaySource } from '../replayer/source.ts';
import { endingOf } from '../store/ending.ts';
import { checkedName } from '../store/names.ts';
import { describeExit } from '../store/note.ts';
import type { StoredResult } from '../store/result.ts';
import { savesIn, startStateOf } from '../store/start-state.ts';
import { stepsUntil } from '../store/steps.ts';
import type { Tape } from '../store/tape.ts';
import { quoteWriters } from '../world/result.ts';
import { worldsOf } from '../world/select.ts';
import { type Assumptions, type Decision, decide } from './decide.ts';
import type { Subject } from './experiment.ts';
import { TimeBudget } from './extra-runs.ts';
import { keepRuns, settleInputs } from './keep.ts';
import { goodBuildOf, referenceOf } from './network.ts';
import { compareRuns, describeContext } from './report/context.ts';
import { hiddenDivergenceOf, mayBeNoise } from './report/hidden.ts';
import { commandsAfter } from './report/next.ts';
import { findUnmatchedActions, notesOnReversedActions, notesOnRules } from './report/protocol.ts';
import { notesOnRuntime } from './report/runtime.ts';
import { pageContentOf, summaryOf } from './report/summary.ts';
import { checkTracedBuilds, describeWorld, notesOnWorld } from './report/world.ts';
import type { PageWriter, ReplayResult } from './result.ts';
import { delaysBefore } from './timing/checks.ts';

export interface Replay extends ReplaySource {
  build: Build;
  good?: Build;
  /** Stores the runs that the report names. */
  keepsRuns?: boolean;
  /** The commands that the stored result and the page end with. */
  suggest?(result: ReplayResult): string[];
  /** Looks for a hidden divergence, which can take more runs. */
  comparesLogs?: boolean;
  spareTime?: TimeBudget;
  assumptions?: Assumptions;
  writePage?: PageWriter;
  /** Gets the runs, while they are still at hand. */
  onDecision?(decision: Decision, subject: Subject): Promise<void>;
}

/** The `replay` command. `reference` is a tape, or a JSONL file. */
export async function replayTape(
  project: Project,
  reference: string,
  options: ReplayOptions,
  writePage?: PageWriter,
): Promise<ReplayResult> {
  checkedName(options.name);
  // A wrong rule is reported before anything is built.
  criteriaOf(project, options);
  const spareTime = new TimeBudget();
  await using source = await openSource(project, reference, options.saves);
  await using resolver = new BuildResolver(project, options);
  const build = await resolver.resolve(options.against);
  const good = options.good === undefined ? undefined : await resolver.resolve(options.good);
  // A name or `latest` can mean another tape by the time that these are read.
  const suggest = (result: ReplayResult): string[] =>
    commandsAfter(result, source.tape?.label ?? reference, options, project);
  const request = { ...source, build, good, keepsRuns: true, comparesLogs: true, spareTime, suggest, writePage };
  return await replay(project, request, options);
}

export async function replay(project: Project, request: Replay, options: RunOptions): Promise<ReplayResult> {
  const { tape, build, spareTime, writePage } = request;
  const script = request.script.cutTo(await stepsUntil(options.until, tape));
  if ((options.runs ?? 1) > 1) requireRestartable(build, '--runs starts a build several times');
  await using runner = new Runner(build, project, options, tape);
  const goodBuild = goodBuildOf(request, options);
  const asUsual = { ...options, seesLines: false, network: undefined };
  await using good = goodBuild && new Runner(goodBuild, project, asUsual, tape);
  const needsAnotherRun = request.comparesLogs && options.runs !== 1 && !options.world ? mayBeNoise : undefined;
  const subject = { runner, script, ...referenceOf(tape, options), good, spareTime, needsAnotherRun };
  const decision = await checkTracedBuilds(await decide(subject, request.assumptions), subject);
  const result = await describeDecision(decision, subject);
  // Logs only hint at what the world shows, and reading them means unpacking all of it again.
  if (request.comparesLogs && !(options.world && decision.verdict === 'identical'))
    result.hiddenDivergence = await hiddenDivergenceOf(decision, runner.criteria);
  if (options.invariants && decision.run) {
    const invariants = invariantsOf(project);
    const { breaches, applied } = await checkTape(decision.run.tape, {
      ...project,
      invariants,
      worlds: worldsOf(decision.run.tape, project.profile),
    });
    result.brokenInvariants = breaches;
    result.unappliedInvariants = notesOnUnapplied(invariants, applied, !!options.world);
    result.notes.push(...result.unappliedInvariants);
  }
  const writers = await quoteWriters(result.worldDivergence);
  const summarise = (): StoredResult =>
    summaryOf(result, { ...project, writers, rules: rulesOf(project, options), next: request.suggest?.(result) ?? [] });
  if (request.keepsRuns) {
    if (result.verdict !== 'identical' || options.name !== undefined)
      await keepRuns(project, { subject, decision, result, summarise });
    await settleInputs(project, subject, result);
  }
  if (options.html !== undefined && writePage) {
    const content = pageContentOf(decision, subject, summarise());
    result.unsaved.push(...(await writePage(options.html, content, project.reporter.warn)));
  }
  await request.onDecision?.(decision, subject);
  return result;
}

export async function describeDecision(decision: Decision, subject: Subject): Promise<ReplayResult> {
  const { runner, good, tape } = subject;
  const { criteria, reporter, options } = runner;
  const { run, rival, script, verdict, reference } = decision;
  const goodBinary = good ? decision.goodRun?.binary : undefined;
  // If the good build failed, its run is the one that is shown.
  const binary = run === decision.goodRun ? undefined : run?.binary;
  if (rival?.binary && rival.binary.path === run?.binary?.path && rival.binary.sha256 !== run.binary.sha256)
    throw new SrTapeError(
      'binary-changed',
      `${run.binary.path} was rebuilt between two runs, which disagree. Replay again.`,
    );
  const failure = verdict === 'identical' || verdict === 'recorded' ? undefined : run?.fault?.failure;
  // With no reference, a run is compared with itself, which counts its steps and lets a crash be described.
  const pair = run && { expected: reference ?? run.tape, actual: run.tape };
  const comparison = pair
    ? await compareTapes(pair.expected, pair.actual, { criteria, reporter, stopsAtFirst: options.first })
    : new RunComparison(criteria);
  if (run) await findUnmatchedActions(comparison, script, run.tape, criteria.profile);
  const context = pair && {
    ...pair,
    comparison,
    script,
    criteria,
    failedAt: failure?.step,
    isNondeterministic: verdict === 'nondeterministic',
    agreesWithoutInput: (step: number) => agreesWithoutInput(runner, decision, step),
  };
  const withItself = run && rival && (await compareRuns(rival.tape, run.tape, reference, criteria, decision.step));
  const around = context ? await describeContext(context) : { lastAgreed: null, inputsBefore: [], hints: [] };
  const inWorld = await describeWorld(decision, subject, comparison.result.hidden);
  const wentOn = verdict === 'identical' && run?.goesOn;
  const ending = wentOn && tape ? await endingOf(tape) : undefined;
  const gotPastCrash = ending?.kind === 'crash';
  return {
    verdict,
    reason: gotPastCrash
      ? `This build got past the crash: the recorded server ${printable(ending.description)}.`
      : (decision.reason ?? null),
    reasonCode: decision.reasonCode ?? null,
    ...comparison.result,
    run: null,
    otherRun: null,
    pace: run?.pace ?? (options.pace === 'step' ? 'step' : 'realtime'),
    entropy: run?.entropy ?? null,
    repeats:
      run?.entropy !== undefined &&
      !run.unrepeatable &&
      !(decision.verdict === 'nondeterministic' && run.entropy === rival?.entropy),
    network: options.network ?? null,
    binary: shownBinary(binary),
    goodBinary: shownBinary(goodBinary),
    runs: runner.count + (good?.count ?? 0),
    agreedRuns: decision.agreedRuns,
    failedRuns: decision.failedRuns ?? 0,
    confirmed: decision.confirmed,
    expected: good?.build.origin.build ?? script.source.label,
    actual: runner.build.origin.build,
    ...around,
    marks: (await tape?.marks()) ?? [],
    notes: [
      ...decision.notes,
      ...notesOnRules(comparison, criteria.profile),
      ...(pair ? await notesOnReversedActions(comparison, script, [pair.expected, pair.actual], criteria.profile) : []),
      ...(good && !options.network && isSameProgram(binary, goodBinary)
        ? [sameProgramNote(good.build, runner.build)]
        : []),
      ...notesOnRuntime(decision, options),
      ...notesOnWorld(inWorld, comparison.result.steps),
      ...(tape && reference === tape ? notesOnRecording(tape, decision, runner.build) : []),
      ...(await notesOnUnknownSaves(decision)),
      ...(wentOn && !gotPastCrash && reference === tape ? [script.source.broke ? STAYED_WHOLE : WENT_ON] : []),
      ...(verdict === 'identical' && run ? notesOnSharedFailures(run.tape, reference) : []),
    ],
    unsaved: [],
    selfDivergence: withItself?.result.firstDivergence ?? null,
    hiddenDivergence: null,
    ...inWorld,
    brokenInvariants: null,
    unappliedInvariants: [],
    failure: failure ?? null,
    gotPastCrash,
    saves: script.source.start && runner.canRestart ? savesIn(script.source.start) : [],
    startDifferences: decision.starts?.differences ?? [],
    moves: [...script.moves].map(([input, to]) => ({
      input,
      from: script.source.uncertain.get(input)?.step ?? to - 1,
      to,
    })),
  };
}

const STAYED_WHOLE = "The recorded server's stream broke after these steps, on a full socket. This one stayed whole.";
const WENT_ON = 'The recorded server closed or hung after its last step. This one went on.';

export function shownBinary(binary: Binary | undefined): Binary | null {
  return binary ? { ...binary, args: maskedWords(binary.args) } : null;
}

/** Where files were not seen, another save shows at once. */
async function notesOnUnknownSaves({ verdict, run, starts, goodRun }: Decision): Promise<string[]> {
  if (verdict !== 'diverged' || !run || goodRun || starts?.knowsFiles) return [];
  const state = await startStateOf(run.tape);
  const mayHaveRead = state.start?.seesFiles ? savesIn(state).length > 0 : !!state.start && run.divergedAt === 0;
  return mayHaveRead ? ['The tape does not say which saves its server read, and this run may have had others.'] : [];
}

/** What went wrong in the reference too does not fail a run, but a pass must not hide it. */
function notesOnSharedFailures({ summary }: Tape, reference: Tape | undefined): string[] {
  const { panics = [], serverExit, closedBy, steps } = summary;
  const notes = panics
    .filter(({ step }) => step < steps)
    .map(({ place, step }) => `A thread panicked at ${printable(place)} on step ${step}, as one did in the reference.`);
  const before = reference?.summary.closedBy === 'server' ? null : reference?.summary.serverExit;
  if (closedBy === 'client' && serverExit && serverExit.code !== 0 && serverExit.code === before?.code)
    notes.push(`The server ${describeExit(serverExit)} once its client had gone, as in the reference.`);
  return notes;
}

function sameProgramNote(good: Build, build: Build): string {
  return `${good.origin.build} and ${build.origin.build} are one and the same binary, so no change of code was tested.`;
}

/** The most steps to run in real time for the sake of a hint. */
const HINT_STEPS_MAX = 100;

async function agreesWithoutInput(runner: Runner, { verdict, run, script }: Decision, step: number): Promise<boolean> {
  const isSlow = run?.pace === 'realtime' && step > HINT_STEPS_MAX;
  if (verdict !== 'diverged' || !run || !runner.canRestart || isSlow) return false;
  const [delay = []] = await delaysBefore(script, step);
  const spec = { script: script.moved(delay).cutTo(step + 1), purpose: 'Looking for a cause', reference: run.tape };
  const probe = await runner.run(spec);
  return probe.tape.steps > step && probe.divergedAt === undefined;
}

function notesOnRecording({ header, summary, label }: Tape, { verdict, script }: Decision, build: Build): string[] {
  const notes = summary.complete ? [] : [`${label} is incomplete, so it was replayed as far as it goes.`];
  const movedMost = script.moves.size >= Math.max(3, summary.inputs / 2);
  if (verdict === 'diverged' && movedMost && !isRecordedBuild(build, header.server))
    notes.push('Most inputs had to move, so the recorded build may itself apply inputs a step late.');
  return notes;
}
