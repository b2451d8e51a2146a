// From a verdict to its cause. docs/why.md has the steps.

import { withoutRepeats } from '../../base/reporter.ts';
import { prepareLibrary } from '../../builds/compile.ts';
import { BuildResolver } from '../../builds/resolver.ts';
import { criteriaOf, type Project } from '../../config/project.ts';
import type { Run } from '../../replayer/run.ts';
import { Runner } from '../../replayer/runner.ts';
import { openSource } from '../../replayer/source.ts';
import { refuseTapeAsOut } from '../../store/input-lines.ts';
import { stepsUntil } from '../../store/steps.ts';
import { type Decision, decide } from '../../verdict/decide.ts';
import { type Fault, faultOf } from '../../verdict/fault.ts';
import { panicSteps } from '../../verdict/panics.ts';
import { describeDecision, shownBinary } from '../../verdict/replay.ts';
import { hiddenDivergenceOf } from '../../verdict/report/hidden.ts';
import type { PageWriter } from '../../verdict/result.ts';
import { nameContentChange, traceContentChange } from './change/content.ts';
import { checkForMore, explainChange } from './change/explain.ts';
import { varyConditions } from './conditions.ts';
import { explainCrash } from './crash.ts';
import { Inquiry } from './diagnosis.ts';
import { varyEntropy } from './entropy.ts';
import { varyFolderOrder } from './folder-order.ts';
import { keepCause } from './keep.ts';
import { Labs } from './probed-builds.ts';
import type { ProvedCause, WhyOptions, WhyResult } from './result.ts';
import { explainByStart } from './start.ts';

/** The `why` command. After an interrupt it gives what is known so far. */
export async function whyTape(
  given: Project,
  reference: string,
  options: WhyOptions,
  writePage: PageWriter,
): Promise<WhyResult> {
  const project = { ...given, reporter: { ...given.reporter, warn: withoutRepeats(given.reporter.warn) } };
  criteriaOf(project, options);
  refuseTapeAsOut(options.out);
  await using source = await openSource(project, reference, options.saves);
  const { tape } = source;
  const script = source.script.cutTo(await stepsUntil(options.until, tape));
  await using resolver = new BuildResolver(project, options);
  const runnerOf = async (build: string): Promise<Runner> =>
    new Runner(await resolver.resolve(build), project, { ...options, runs: undefined }, tape);
  await using runner = await runnerOf(options.against);
  await using good = options.good === undefined ? undefined : await runnerOf(options.good);
  const inquiry = new Inquiry(project, options, { runner, script, tape });
  try {
    await inquire(inquiry, resolver, good);
    await nameContentChange(inquiry);
  } catch (error) {
    if (!project.reporter.signal?.aborted) throw error;
    inquiry.known.isInterrupted = true;
  }
  const result = resultOf(inquiry);
  await keepCause(inquiry, result, source.tape?.label ?? reference, writePage);
  return result;
}

async function inquire(inquiry: Inquiry, resolver: BuildResolver, good: Runner | undefined): Promise<void> {
  const { runner, tape, known } = inquiry;
  const subject = { runner, script: inquiry.script, tape, good };
  let decision = await decide(subject);
  const { verdict, run } = decision;
  const result = await describeDecision(decision, subject);
  const { firstDivergence, selfDivergence, entropy } = result;
  inquiry.start = { subject, decision, result };
  Object.assign(known, {
    verdict,
    entropy,
    binary: result.binary && run?.binary,
    canDebug: !!run?.usedShim,
    firstDivergence: firstDivergence ?? selfDivergence,
  });
  let fault = await takeIn(inquiry, decision);
  result.hiddenDivergence = known.hiddenDivergence;
  if (!runner.canRestart) {
    inquiry.lacks(
      `Every experiment starts the server again, and ${runner.build.origin.build} is already running. Name its binary.`,
    );
    if (verdict === 'recorded') inquiry.doubt = 'one run has nothing to be compared with';
  }
  const cannotTell =
    verdict === 'inconclusive' &&
    (inquiry.failsAt === undefined ||
      decision.reasonCode === 'different-start' ||
      decision.reasonCode === 'missing-save');
  if (!run || cannotTell) return;
  await notePanics(inquiry, run, fault);
  const guilty = runner.canRestart && !inquiry.comesAndGoes ? await explainByStart(inquiry, decision) : [];
  using labs = new Labs(inquiry);
  if (fault && verdict === 'crashed') await explainCrash(inquiry, labs, fault, run.usedShim);
  if (fault && guilty.length > 0 && (good || verdict !== 'crashed'))
    await traceContentChange(inquiry, resolver, { labs, decision, fault, guilty });
  if (!runner.canRestart || guilty.length > 0) return;
  if (fault && verdict === 'crashed' && !inquiry.comesAndGoes && run.divergedAt !== undefined) {
    // What goes wrong before the crash is a question of its own.
    inquiry.script = inquiry.script.cutTo(fault.step);
    decision = await decide({ ...subject, script: inquiry.script });
    fault = await takeIn(inquiry, decision);
  }
  const isSteady = !inquiry.comesAndGoes && decision.verdict !== 'inconclusive';
  const repeatsRecording = decision.verdict === 'diverged' && !good && (await failsAsRecorded(inquiry));
  if (verdict !== 'stalled') await vary(inquiry, labs, run, !(fault && isSteady && inquiry.holdsClock));
  if (!fault || (decision.verdict === 'crashed' && !(good && isSteady))) return;
  if (inquiry.isExplained && decision.verdict !== 'crashed') await checkForMore(inquiry, resolver, labs, good);
  else if (isSteady) await explainChange(inquiry, { resolver, labs, good, decision, fault, repeatsRecording });
}

/** Makes a verdict's fault the one to explain. */
async function takeIn(inquiry: Inquiry, decision: Decision): Promise<Fault | undefined> {
  const [{ runner, known }, { verdict, run, reference, failedRuns, ownRuns }] = [inquiry, decision];
  known.hiddenDivergence = await hiddenDivergenceOf(decision, runner.criteria);
  const fault = await faultOf(decision, runner);
  inquiry.failsAt = fault?.step ?? known.firstDivergence?.step;
  inquiry.comesAndGoes =
    verdict === 'nondeterministic' || (verdict === 'crashed' && (failedRuns ?? 0) < ownRuns.length);
  inquiry.holdsClock =
    inquiry.failsAt !== undefined && !!run?.usedShim && inquiry.failsAt < (reference?.summary.clockSteps ?? 0);
  if (verdict === 'inconclusive' || verdict === 'stalled') inquiry.doubt = decision.reason;
  return fault;
}

async function notePanics(inquiry: Inquiry, run: Run, fault: Fault | undefined): Promise<void> {
  const [earlier] = [...(await panicSteps(run))].filter(
    ([place, { first }]) => place !== fault?.panic?.place && first < (run.failure?.step ?? Number.POSITIVE_INFINITY),
  );
  if (earlier && !run.failure?.panic)
    inquiry.lacks(`On step ${earlier[1].first} something panicked at ${earlier[0]}, and the server went on.`);
}

/** The recording itself may have had a rare hash order, which all our runs lacked. */
async function failsAsRecorded(inquiry: Inquiry): Promise<boolean> {
  const { runner, script, tape, failsAt = 0 } = inquiry;
  const entropy = tape?.header.entropy;
  if (!tape || !entropy) return false;
  const what = "the tape's own entropy";
  const { divergedAt } = await runner.run(script.cutTo(failsAt + 1), { purpose: what, reference: tape, entropy });
  inquiry.count(what, divergedAt);
  inquiry.comesAndGoes = divergedAt !== failsAt;
  return !inquiry.comesAndGoes;
}

async function vary(inquiry: Inquiry, labs: Labs, run: Run, triesClock: boolean): Promise<void> {
  if (run.usedShim && (await varyConditions(inquiry, labs, triesClock))) return;
  if (inquiry.known.crash && !inquiry.comesAndGoes) return;
  if (!run.usedShim) inquiry.lacks(await whyNoShim(inquiry));
  if (!(await varyFolderOrder(inquiry, run))) await varyEntropy(inquiry, run);
}

async function whyNoShim({ options }: Inquiry): Promise<string> {
  const shim = await prepareLibrary('shim');
  const reason =
    'missing' in shim
      ? shim.missing
      : options.pace === 'realtime'
        ? 'of --pace realtime'
        : 'the server does not run under the shim';
  return `The clock, single maps and threads were not varied, since ${reason}.`;
}

function resultOf(inquiry: Inquiry): WhyResult {
  const { causes, known, failsAt, holdsClock, doubt } = inquiry;
  const rankOf = ({ cause, step }: ProvedCause): number =>
    cause === 'crash' ? -1 : cause === 'clock' && holdsClock ? Number.MAX_VALUE : (step ?? 0);
  const [first, ...otherCauses] = causes.toSorted((left, right) => rankOf(left) - rankOf(right));
  const isSettled =
    inquiry.isExplained ||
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
    summary: isNone ? 'nothing that was varied changes the snapshots' : unexplained,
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
