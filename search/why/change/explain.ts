// Whether a fault that no condition explains is down to the code.

import { clip } from '../../../base/wording.ts';
import { isSameProgram } from '../../../builds/binary.ts';
import { isRecordedBuild, startsAlike } from '../../../builds/origin.ts';
import type { BuildResolver } from '../../../builds/resolver.ts';
import type { Fault } from '../../../replayer/fault.ts';
import { Runner } from '../../../replayer/runner.ts';
import { type Decision, decide } from '../../../verdict/decide.ts';
import { faultOf } from '../../fault.ts';
import type { Diagnosis } from '../diagnosis.ts';
import type { ProbedBuilds } from '../probed-builds.ts';
import type { WhyOptions } from '../result.ts';
import { findChange } from './change.ts';
import { compareLoudRuns, loudRun } from './logs.ts';

interface SteadyFault {
  resolver: BuildResolver;
  probedBuilds: ProbedBuilds;
  good: Runner | undefined;
  decision: Decision;
  fault: Fault;
  /** It fails with the recording's clock and entropy too. */
  repeatsRecording?: boolean;
  options?: WhyOptions;
}

export async function explainChange(diagnosis: Diagnosis, steady: SteadyFault): Promise<void> {
  const { resolver, probedBuilds, good, decision, fault, repeatsRecording, options = diagnosis.options } = steady;
  const { runner, tape } = diagnosis;
  const { run, goodRun, confirmed, starts } = decision;
  const reference = goodRun?.tape ?? tape;
  if (!reference || (!good && starts?.isControl)) return;
  const older = reference.header.server;
  const isOtherBuild = good
    ? !isSameProgram(run?.binary, goodRun?.binary)
    : repeatsRecording && diagnosis.holdsClock && startsAlike(older, runner.build.origin);
  // With nothing else left, two builds that each agree with themselves differ by their code.
  if (
    isOtherBuild &&
    !starts?.isSameBinary &&
    !diagnosis.hasOtherStart &&
    confirmed &&
    decision.verdict === 'diverged' &&
    diagnosis.doubt === undefined &&
    !diagnosis.isExplained
  ) {
    const proved = diagnosis.found(
      'code-change',
      'a change of the code makes the difference',
      fault.step,
      diagnosis.known.firstDivergence,
    );
    diagnosis.count('this build, as it is', fault.step, { runs: decision.ownRuns.length });
    if (good?.canRestart)
      proved.hiddenDivergence = await compareLoudRuns(diagnosis, await loudRun(diagnosis, good, fault), runner, fault);
  }
  const change = { fault, reference, goodCommit: older.gitCommit, cargo: await probedBuilds.cargo(), options };
  const isFound = await findChange(diagnosis, resolver, change);
  if (!isFound && diagnosis.isExplained && decision.verdict !== 'crashed') diagnosis.known.moreRemain = true;
}

/** With the paths that the causes change left out, the build should agree with its reference. */
export async function checkForMore(
  diagnosis: Diagnosis,
  resolver: BuildResolver,
  probedBuilds: ProbedBuilds,
  good: Runner | undefined,
): Promise<void> {
  const { project, script, tape, explainedPaths } = diagnosis;
  if (!good && (!tape || diagnosis.start?.decision.starts?.isSameBinary)) return;
  if (!good && tape && isRecordedBuild(diagnosis.runner.build, tape.header.server)) return;
  const paths = [...explainedPaths].map((path) => path || 'the snapshot');
  if (paths.length > 0)
    diagnosis.addLimitation(`A change of the code could hide in ${clip(paths.join(', '), 60)} until this is mended.`);
  if (explainedPaths.has('')) return;
  const options = { ...diagnosis.options, ignore: [...(diagnosis.options.ignore ?? []), ...explainedPaths] };
  await using runner = new Runner(diagnosis.runner.build, project, { ...options, runs: undefined, first: true }, tape);
  await using sound = good && new Runner(good.build, project, runner.options, tape);
  const decision = await decide({ runner, script, tape, good: sound });
  const fault =
    decision.verdict === 'diverged' || decision.verdict === 'crashed' ? await faultOf(decision, runner) : undefined;
  if (!fault) return;
  diagnosis.addLimitation(`Besides, in every run ${fault.description}, at step ${fault.step}.`);
  await explainChange(diagnosis, { resolver, probedBuilds, good: sound, decision, fault, options });
}
