// From a verdict to its cause. docs/why.md has the steps.

import { withoutRepeats } from '../../base/reporter.ts';
import { prepareLibrary } from '../../builds/compile.ts';
import { BuildResolver } from '../../builds/resolver.ts';
import { criteriaOf, type Project } from '../../config/project.ts';
import type { Fault } from '../../replayer/fault.ts';
import { panicSteps } from '../../replayer/last-words.ts';
import type { Trial } from '../../replayer/run.ts';
import { Runner } from '../../replayer/runner.ts';
import { openSource } from '../../replayer/source.ts';
import { refuseTapeAsOut } from '../../store/input-lines.ts';
import { stepsUntil } from '../../store/steps.ts';
import { type Decision, decide } from '../../verdict/decide.ts';
import { goodBuildOf, referenceOf } from '../../verdict/network.ts';
import { describeDecision, shownBinary } from '../../verdict/replay.ts';
import { hiddenDivergenceOf } from '../../verdict/report/hidden.ts';
import type { PageWriter } from '../../verdict/result.ts';
import { faultOf } from '../fault.ts';
import { nameContentChange, traceContentChange } from './change/content.ts';
import { checkForMore, explainChange } from './change/explain.ts';
import { varyConditions } from './conditions.ts';
import { explainCrash } from './crash.ts';
import { Diagnosis } from './diagnosis.ts';
import { keepCause } from './keep.ts';
import { explainByNetwork } from './network.ts';
import { ProbedBuilds } from './probed-builds.ts';
import type { ProvedCause, WhyOptions, WhyResult } from './result.ts';
import { explainByStart } from './start.ts';
import { varyEntropy, varyFolderOrder } from './unprobed.ts';
import { WorldLook } from './world.ts';

/** The `why` command. After an interrupt it gives what is known so far. */
export async function whyTape(
  given: Project,
  reference: string,
  { world: wantsWorld, ...options }: WhyOptions,
  writePage: PageWriter,
): Promise<WhyResult> {
  const project = { ...given, reporter: { ...given.reporter, warn: withoutRepeats(given.reporter.warn) } };
  criteriaOf(project, options);
  refuseTapeAsOut(options.out);
  await using source = await openSource(project, reference, options.saves);
  const { tape } = source;
  const script = source.script.cutTo(await stepsUntil(options.until, tape));
  await using resolver = new BuildResolver(project, options);
  const build = await resolver.resolve(options.against);
  const goodBuild = goodBuildOf(
    { build, tape, good: options.good === undefined ? undefined : await resolver.resolve(options.good) },
    options,
  );
  await using runner = new Runner(build, project, { ...options, runs: undefined }, tape);
  await using good =
    goodBuild && new Runner(goodBuild, project, { ...options, runs: undefined, network: undefined }, tape);
  const diagnosis = new Diagnosis(project, options, { runner, script, tape });
  using probedBuilds = new ProbedBuilds(diagnosis);
  await using world = new WorldLook(diagnosis, resolver, wantsWorld);
  try {
    await diagnose(diagnosis, { resolver, good, probedBuilds, world });
    await world.explainHidden(probedBuilds);
    await nameContentChange(diagnosis);
  } catch (error) {
    if (!project.reporter.signal?.aborted) throw error;
    diagnosis.known.isInterrupted = true;
  }
  const result = resultOf(diagnosis);
  await keepCause(diagnosis, result, source.tape?.label ?? reference, writePage);
  return result;
}

interface Means {
  resolver: BuildResolver;
  good: Runner | undefined;
  probedBuilds: ProbedBuilds;
  world: WorldLook;
}

async function diagnose(diagnosis: Diagnosis, { resolver, good, probedBuilds, world }: Means): Promise<void> {
  const { runner, tape, known } = diagnosis;
  const subject = { runner, script: diagnosis.script, ...referenceOf(tape, diagnosis.options), good };
  let decision = await decide(subject);
  const { verdict, run } = decision;
  const result = await describeDecision(decision, subject);
  const { firstDivergence, selfDivergence, entropy } = result;
  diagnosis.start = { subject, decision, result };
  Object.assign(known, {
    verdict,
    entropy,
    binary: result.binary && run?.binary,
    canDebug: !!run?.usedShim,
    firstDivergence: firstDivergence ?? selfDivergence,
  });
  let fault = await adoptFault(diagnosis, decision);
  result.hiddenDivergence = known.hiddenDivergence;
  if (!runner.canRestart) {
    diagnosis.addLimitation(
      `Every experiment starts the server again, and ${runner.build.origin.build} is already running. Name its binary.`,
    );
    if (verdict === 'recorded') diagnosis.doubt = 'one run has nothing to be compared with';
  }
  const cannotTell =
    verdict === 'inconclusive' &&
    (diagnosis.failsAt === undefined ||
      decision.reasonCode === 'different-start' ||
      decision.reasonCode === 'missing-save');
  if (!run || cannotTell) return;
  if (fault && runner.canRestart && (await explainByNetwork(diagnosis, probedBuilds, decision, fault))) {
    if (fault.crash) await explainCrash(diagnosis, probedBuilds, fault, true);
    return;
  }
  await world.look(decision, good, probedBuilds);
  await notePanics(diagnosis, run, fault);
  const guilty = runner.canRestart && !diagnosis.comesAndGoes ? await explainByStart(diagnosis, decision) : [];
  if (fault && verdict === 'crashed') await explainCrash(diagnosis, probedBuilds, fault, run.usedShim);
  if (fault && guilty.length > 0 && (good || verdict !== 'crashed'))
    await traceContentChange(diagnosis, resolver, { probedBuilds, decision, fault, guilty });
  if (!runner.canRestart || guilty.length > 0) return;
  if (fault && verdict === 'crashed' && !diagnosis.comesAndGoes && run.divergedAt !== undefined) {
    // What goes wrong before the crash is a question of its own.
    diagnosis.script = diagnosis.script.cutTo(fault.step);
    decision = await decide({ ...subject, script: diagnosis.script });
    fault = await adoptFault(diagnosis, decision);
  }
  const isSteady = !diagnosis.comesAndGoes && decision.verdict !== 'inconclusive';
  const repeatsRecording = decision.verdict === 'diverged' && !good && (await failsAsRecorded(diagnosis));
  if (verdict !== 'stalled') await vary(diagnosis, probedBuilds, run, !(fault && isSteady && diagnosis.holdsClock));
  if (!fault || (decision.verdict === 'crashed' && !(good && isSteady))) return;
  if (diagnosis.isExplained && decision.verdict !== 'crashed')
    await checkForMore(diagnosis, resolver, probedBuilds, good);
  else if (isSteady)
    await explainChange(diagnosis, { resolver, probedBuilds, good, decision, fault, repeatsRecording });
}

/** Makes a verdict's fault the one to explain. */
async function adoptFault(diagnosis: Diagnosis, decision: Decision): Promise<Fault | undefined> {
  const [{ runner, known }, { verdict, run, reference, failedRuns, ownRuns }] = [diagnosis, decision];
  known.hiddenDivergence = await hiddenDivergenceOf(decision, runner.criteria);
  const fault = await faultOf(decision, runner);
  diagnosis.failsAt = fault?.step ?? known.firstDivergence?.step;
  diagnosis.comesAndGoes =
    verdict === 'nondeterministic' || (verdict === 'crashed' && (failedRuns ?? 0) < ownRuns.length);
  diagnosis.holdsClock =
    diagnosis.failsAt !== undefined && !!run?.usedShim && diagnosis.failsAt < (reference?.summary.clockSteps ?? 0);
  if (verdict === 'inconclusive' || verdict === 'stalled') diagnosis.doubt = decision.reason;
  return fault;
}

async function notePanics(diagnosis: Diagnosis, run: Trial, fault: Fault | undefined): Promise<void> {
  const [earlier] = [...(await panicSteps(run.tape))].filter(
    ([place, { first }]) =>
      place !== fault?.crash?.panic?.place && first < (run.fault?.step ?? Number.POSITIVE_INFINITY),
  );
  if (earlier && !run.fault?.failure?.panic)
    diagnosis.addLimitation(`On step ${earlier[1].first} something panicked at ${earlier[0]}, and the server went on.`);
}

/** The recording itself may have had a rare hash order, which all our runs lacked. */
async function failsAsRecorded(diagnosis: Diagnosis): Promise<boolean> {
  const { runner, script, tape, failsAt = 0 } = diagnosis;
  const entropy = tape?.header.entropy;
  if (!tape || !entropy) return false;
  const what = "the tape's own entropy";
  const { divergedAt } = await runner.run({
    script: script.cutTo(failsAt + 1),
    purpose: what,
    reference: tape,
    entropy,
  });
  diagnosis.count(what, divergedAt);
  diagnosis.comesAndGoes = divergedAt !== failsAt;
  return !diagnosis.comesAndGoes;
}

async function vary(diagnosis: Diagnosis, probedBuilds: ProbedBuilds, run: Trial, triesClock: boolean): Promise<void> {
  if (run.usedShim && (await varyConditions(diagnosis, probedBuilds, triesClock))) return;
  if (diagnosis.known.crash && !diagnosis.comesAndGoes) return;
  if (!run.usedShim) diagnosis.addLimitation(await whyNoShim(diagnosis));
  if (!(await varyFolderOrder(diagnosis, run))) await varyEntropy(diagnosis, run);
}

async function whyNoShim({ options }: Diagnosis): Promise<string> {
  const shim = await prepareLibrary('shim');
  const reason =
    'missing' in shim
      ? shim.missing
      : options.pace === 'realtime'
        ? 'of --pace realtime'
        : 'the server does not run under the shim';
  return `The clock, single maps and threads were not varied, since ${reason}.`;
}

function resultOf(diagnosis: Diagnosis): WhyResult {
  const { causes, known, failsAt, holdsClock, doubt } = diagnosis;
  const rankOf = ({ cause, step }: ProvedCause): number =>
    cause === 'network'
      ? -2
      : cause === 'crash'
        ? -1
        : cause === 'clock' && holdsClock
          ? Number.MAX_VALUE
          : (step ?? 0);
  const [first, ...otherCauses] = causes.toSorted((left, right) => rankOf(left) - rankOf(right));
  const isSettled =
    diagnosis.isExplained ||
    causes.some(({ cause, step }) => (cause === 'crash' && step === failsAt) || cause === 'code-change');
  const firstDivergence = known.firstDivergence ?? first?.firstDivergence ?? null;
  const [hiddenDivergence = null] = [first?.hiddenDivergence, known.hiddenDivergence].filter(
    (hidden) => hidden && hidden.step <= (firstDivergence?.step ?? hidden.step),
  );
  const moreRemain =
    !!first &&
    (known.moreRemain || known.isInterrupted || doubt !== undefined || (failsAt !== undefined && !isSettled));
  const isNone = failsAt === undefined && doubt === undefined && !known.isInterrupted;
  const unexplained = known.isInterrupted
    ? 'it was interrupted before a cause was proved'
    : (doubt ?? 'no experiment explains it');
  const binary = shownBinary(known.binary ?? undefined);
  const nothing = {
    cause: isNone ? 'none' : 'unknown',
    summary: isNone
      ? `nothing that was varied changes the snapshots${known.world ? ', and the world is the same in each run' : ''}`
      : unexplained,
    step: failsAt ?? null,
    mend: null,
  } as const;
  return {
    ...nothing,
    sites: [],
    ...first,
    otherCauses,
    ...known,
    binary,
    firstDivergence,
    hiddenDivergence,
    moreRemain,
  };
}
