// Whether a fault that no condition explains is down to the code.
import { clip } from '../../../base/wording.ts';
import { isSameProgram } from '../../../builds/binary.ts';
import { isRecordedBuild, startsAlike } from '../../../builds/origin.ts';
import type { BuildResolver } from '../../../builds/resolver.ts';
import { Runner } from '../../../replayer/runner.ts';
import { type Decision, decide } from '../../../verdict/decide.ts';
import { type Fault, faultOf } from '../../../verdict/fault.ts';
import type { Inquiry } from '../diagnosis.ts';
import type { Labs } from '../probed-builds.ts';
import type { WhyOptions } from '../result.ts';
import { findChange } from './change.ts';
import { compareLoudRuns, loudRun } from './logs.ts';

interface SteadyFault {
  resolver: BuildResolver;
  labs: Labs;
  good: Runner | undefined;
  decision: Decision;
  fault: Fault;
  /** It fails with the recording's clock and entropy too. */
  repeatsRecording?: boolean;
  options?: WhyOptions;
}

export async function explainChange(inquiry: Inquiry, steady: SteadyFault): Promise<void> {
  const { resolver, labs, good, decision, fault, repeatsRecording, options = inquiry.options } = steady;
  const { runner, tape } = inquiry;
  const { run, goodRun, confirmed, starts } = decision;
  const reference = goodRun?.tape ?? tape;
  if (!reference || (!good && starts?.isControl)) return;
  const older = reference.header.server;
  const isOtherBuild = good
    ? !isSameProgram(run?.binary, goodRun?.binary)
    : repeatsRecording && inquiry.holdsClock && startsAlike(older, runner.build.origin);
  // With nothing else left, two builds that each agree with themselves differ by their code.
  if (
    isOtherBuild &&
    !starts?.isSameBinary &&
    !inquiry.hasOtherStart &&
    confirmed &&
    decision.verdict === 'diverged' &&
    inquiry.doubt === undefined &&
    !inquiry.isExplained
  ) {
    const proved = inquiry.found(
      'code-change',
      'a change of the code makes the difference',
      fault.step,
      inquiry.known.firstDivergence,
    );
    inquiry.count('this build, as it is', fault.step, { runs: decision.ownRuns.length });
    if (good?.canRestart)
      proved.hiddenDivergence = await compareLoudRuns(inquiry, await loudRun(inquiry, good, fault), runner, fault);
  }
  const change = { fault, reference, goodCommit: older.gitCommit, cargo: await labs.cargo(), options };
  const isFound = await findChange(inquiry, resolver, change);
  if (!isFound && inquiry.isExplained && decision.verdict !== 'crashed') inquiry.known.moreRemain = true;
}

/** With the paths that the causes change left out, the build should agree with its reference. */
export async function checkForMore(
  inquiry: Inquiry,
  resolver: BuildResolver,
  labs: Labs,
  good: Runner | undefined,
): Promise<void> {
  const { project, script, tape, explainedPaths } = inquiry;
  if (!good && (!tape || inquiry.start?.decision.starts?.isSameBinary)) return;
  if (!good && tape && isRecordedBuild(inquiry.runner.build, tape.header.server)) return;
  const paths = [...explainedPaths].map((path) => path || 'the snapshot');
  if (paths.length > 0)
    inquiry.lacks(`A change of the code could hide in ${clip(paths.join(', '), 60)} until this is mended.`);
  if (explainedPaths.has('')) return;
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
