// From a verdict to its cause. docs/why.md has the steps.
import { SrTapeError } from '../../base/error.ts';
import { withoutRepeats } from '../../base/reporter.ts';
import { criteriaOf, type Project } from '../../config/project.ts';
import { Runner } from '../../replayer/runner.ts';
import { openSource } from '../../replayer/source.ts';
import { isSameProgram } from '../../runtime/binary.ts';
import { prepareLibrary } from '../../runtime/compile.ts';
import { isRecordedBuild, startsAlike } from '../../runtime/origin.ts';
import { BuildResolver } from '../../runtime/resolver.ts';
import { stepsUntil } from '../../store/steps.ts';
import { type Decision, decide } from '../../verdict/decide.ts';
import { hiddenDivergenceOf } from '../../verdict/hidden.ts';
import { describeDecision } from '../../verdict/replay.ts';
import { type Fault, faultOf } from '../fault.ts';
import { compareLoudRuns, findChange, loudRun, SUMMARY } from './change/change.ts';
import { varyConditions } from './conditions.ts';
import { explainCrash } from './crash.ts';
import { varyEntropy } from './entropy.ts';
import { Inquiry } from './inquiry.ts';
import { Labs } from './labs.ts';
import type { ProvedCause, WhyOptions, WhyResult } from './result.ts';

/** The `why` command. After an interrupt it gives what is known so far. */
export async function whyTape(given: Project, reference: string, options: WhyOptions): Promise<WhyResult> {
  const project = { ...given, reporter: { ...given.reporter, warn: withoutRepeats(given.reporter.warn) } };
  criteriaOf(project, options);
  if (/\.srtape$/i.test(options.out ?? ''))
    throw new SrTapeError('bad-flag', `--out takes a .jsonl file, not ${options.out}.`);
  await using source = await openSource(project, reference);
  const { tape } = source;
  const script = source.script.cutTo(await stepsUntil(options.until, tape));
  await using resolver = new BuildResolver(project, options);
  const runnerOf = async (build: string): Promise<Runner> =>
    new Runner(await resolver.resolve(build), project, { ...options, runs: undefined, first: true }, tape);
  await using runner = await runnerOf(options.against);
  await using good = options.good === undefined ? undefined : await runnerOf(options.good);
  const inquiry = new Inquiry(project, options, { runner, script, tape });
  try {
    await inquire(inquiry, resolver, good);
  } catch (error) {
    if (!project.reporter.signal?.aborted) throw error;
    inquiry.known.isInterrupted = true;
  }
  return resultOf(inquiry);
}

async function inquire(inquiry: Inquiry, resolver: BuildResolver, good: Runner | undefined): Promise<void> {
  const { runner, script, tape, known } = inquiry;
  const subject = { runner, script, tape, good };
  const decision = await decide(subject);
  const { verdict, run, reference } = decision;
  const { firstDivergence, selfDivergence, entropy, binary, runs } = await describeDecision(decision, subject);
  Object.assign(known, {
    verdict,
    entropy,
    binary,
    canDebug: !!run?.usedShim,
    firstDivergence: firstDivergence ?? selfDivergence,
  });
  known.hiddenDivergence = await hiddenDivergenceOf(decision, runner.criteria);
  const fault = await faultOf(decision, runner);
  inquiry.failsAt = fault?.step ?? known.firstDivergence?.step;
  inquiry.comesAndGoes = verdict === 'nondeterministic' || (decision.failedRuns ?? runs) < decision.ownRuns.length;
  inquiry.holdsClock =
    inquiry.failsAt !== undefined && !!run?.usedShim && inquiry.failsAt < (reference?.summary.clockSteps ?? 0);
  if (verdict === 'inconclusive' || verdict === 'stalled') inquiry.doubt = decision.reason;
  if (
    !run ||
    (verdict === 'inconclusive' && inquiry.failsAt === undefined) ||
    decision.reasonCode === 'different-start'
  )
    return;
  using labs = new Labs(inquiry);
  if (fault && verdict === 'crashed') await explainCrash(inquiry, labs, fault, run.usedShim);
  if (verdict === 'crashed' && !inquiry.comesAndGoes) return;
  if (!runner.canRestart) {
    inquiry.lacks(
      `Every experiment starts the server again, and ${runner.build.origin.build} is already running. Name its binary.`,
    );
    if (verdict === 'recorded') inquiry.doubt = 'one run has nothing to be compared with';
    return;
  }
  const isSteady = verdict === 'diverged' || verdict === 'stalled';
  const held =
    run.usedShim && verdict !== 'stalled'
      ? await varyConditions(inquiry, labs, !(isSteady && inquiry.holdsClock))
      : undefined;
  if (!held && verdict !== 'stalled') {
    if (!run.usedShim) inquiry.lacks(await whyNoShim(inquiry));
    await varyEntropy(inquiry, run);
  }
  if (!fault || verdict === 'crashed') return;
  if (inquiry.isExplained) await checkForMore(inquiry, resolver, labs, good);
  else if (isSteady) await explainChange(inquiry, { resolver, labs, good, decision, fault });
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

interface SteadyFault {
  resolver: BuildResolver;
  labs: Labs;
  good: Runner | undefined;
  decision: Decision;
  fault: Fault;
  options?: WhyOptions;
}

async function explainChange(inquiry: Inquiry, steady: SteadyFault): Promise<void> {
  const { resolver, labs, good, decision, fault, options = inquiry.options } = steady;
  const { runner, tape } = inquiry;
  const { run, goodRun, confirmed } = decision;
  const reference = goodRun?.tape ?? tape;
  if (!reference) return;
  const older = reference.header.server;
  const isOtherBuild = good
    ? !isSameProgram(run?.binary, goodRun?.binary)
    : older.command !== null &&
      startsAlike(older, runner.build.origin) &&
      !isRecordedBuild(runner.build, older) &&
      older.binaryHash !== run?.binary?.sha256;
  // With nothing else left, two builds that each agree with themselves differ by their code.
  if (
    isOtherBuild &&
    confirmed &&
    decision.verdict === 'diverged' &&
    inquiry.doubt === undefined &&
    inquiry.causes.length === 0
  ) {
    const proved = inquiry.found('code-change', SUMMARY, inquiry.known.firstDivergence);
    inquiry.count('this build, as it is', fault.step, { runs: decision.ownRuns.length });
    if (good?.canRestart)
      proved.hiddenDivergence = await compareLoudRuns(inquiry, await loudRun(inquiry, good, fault), runner, fault);
  }
  const change = { fault, reference, goodCommit: older.gitCommit, cargo: await labs.cargo(), options };
  const isFound = await findChange(inquiry, resolver, change);
  if (!isFound && inquiry.causes.some(({ cause }) => cause !== 'code-change')) inquiry.known.moreRemain = true;
}

/** With the paths that the causes change left out, the build should agree with its reference. */
async function checkForMore(
  inquiry: Inquiry,
  resolver: BuildResolver,
  labs: Labs,
  good: Runner | undefined,
): Promise<void> {
  const { project, script, tape, explainedPaths } = inquiry;
  if (explainedPaths.has('') || (!tape && !good)) return;
  const options = { ...inquiry.options, ignore: [...(inquiry.options.ignore ?? []), ...explainedPaths] };
  await using runner = new Runner(inquiry.runner.build, project, { ...options, runs: undefined, first: true }, tape);
  await using sound = good && new Runner(good.build, project, runner.options, tape);
  const decision = await decide({ runner, script, tape, good: sound });
  const fault =
    decision.verdict === 'diverged' || decision.verdict === 'crashed' ? await faultOf(decision, runner) : undefined;
  if (!fault) return;
  inquiry.lacks(`Besides, in every run ${fault.description}, at step ${fault.step}.`);
  await explainChange(inquiry, { resolver, labs, good: sound, decision, fault, options });
}

function resultOf(inquiry: Inquiry): WhyResult {
  const { causes, known, failsAt, holdsClock, doubt } = inquiry;
  const rankOf = ({ cause, firstDivergence }: ProvedCause): number =>
    cause === 'crash' ? -1 : cause === 'clock' && holdsClock ? Number.MAX_VALUE : (firstDivergence?.step ?? 0);
  const [first, ...otherCauses] = causes.toSorted((left, right) => rankOf(left) - rankOf(right));
  const isSettled = inquiry.isExplained || causes.some(({ cause }) => cause === 'crash' || cause === 'code-change');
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
  const nothing = {
    cause: isNone ? 'none' : 'unknown',
    summary: isNone ? 'nothing that was varied changes the snapshots' : unexplained,
    sites: [],
    mend: null,
  } as const;
  return { ...nothing, sites: [], ...first, otherCauses, ...known, firstDivergence, hiddenDivergence, moreRemain };
}
