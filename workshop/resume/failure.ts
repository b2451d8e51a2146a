// A server that crashes or stalls on its way to a moment.
import { SrTapeError } from '../../base/error.ts';
import { withOutput } from '../../builds/launch.ts';
import { lastLines } from '../../builds/output-tail.ts';
import { replay } from '../../verdict/replay.ts';
import { commandsAfter } from '../../verdict/report/next.ts';
import { formatVerdict } from '../../verdict/report/text.ts';
import type { ReplayResult } from '../../verdict/result.ts';
import { BrokenOff, type Reached, type ReachSetup, reach } from './reach.ts';

const STDERR_LINES = 6;

/** Its code is the verdict of `replay`, and its message that report. */
export class FailedOnTheWay extends SrTapeError {
  readonly result: ReplayResult;

  constructor(result: ReplayResult, report: string) {
    super(result.verdict, report.trimEnd());
    this.result = result;
  }
}

/** One run proves no stall, so a run that breaks off is judged by `replay`. If that gets through, the moment is tried once more. */
export async function reachOrJudge(setup: ReachSetup): Promise<Reached> {
  try {
    return await reach(setup);
  } catch (error) {
    if (!(error instanceof BrokenOff)) throw error;
    setup.reporter.warn(`${error.message} Replaying, to be sure.`);
    const failure = await judge(setup);
    if (failure) throw failure;
    const stderr = lastLines(error.fault.failure?.stderr ?? [], STDERR_LINES);
    setup.reporter.warn(withOutput('That did not happen again, so it comes only now and then.', stderr));
    return reach(setup);
  }
}

async function judge({ project, options, reporter, lease, moment }: ReachSetup): Promise<FailedOnTheWay | undefined> {
  await using source = await moment.open();
  const { serverArgs, startTimeout, saves, pace, stallTimeout, server: against = '' } = options;
  const flags = {
    serverArgs,
    startTimeout,
    saves,
    pace,
    stallTimeout,
    against,
    until: moment.step,
    entropy: source.entropy,
  };
  const suggest = (result: ReplayResult): string[] => commandsAfter(result, source.script.source.label, flags, project);
  const result = await replay(
    { ...project, reporter },
    { ...source, build: lease.build, keepsRuns: true, suggest },
    flags,
  );
  const hasBrokenOff = result.verdict === 'crashed' || result.verdict === 'stalled' || result.steps <= moment.step;
  return hasBrokenOff ? new FailedOnTheWay(result, formatVerdict(result, project.profile, suggest(result))) : undefined;
}
