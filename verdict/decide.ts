import type { Run } from '../replayer/run.ts';
import type { Runner } from '../replayer/runner.ts';
import type { Script } from '../store/script.ts';
import type { Tape } from '../store/tape.ts';
import { recordBaseline } from './baseline.ts';
import { Judge, type JudgeOptions } from './judge.ts';
import type { Ruling } from './ruling.ts';

export interface Decision extends Ruling {
  /** What the run was compared with, if anything. */
  reference: Tape | undefined;
  /** The run that the reference is, where it is not the recording. */
  baseline?: Run;
  notes: string[];
}

type Options = Omit<JudgeOptions, 'isRecording'>;

export async function againstRecording(
  runner: Runner,
  script: Script,
  recording: Tape,
  options: Options,
): Promise<Decision> {
  const judge = new Judge(runner, recording, { ...options, isRecording: true });
  return { ...(await judge.rule(script)), reference: recording, notes: judge.notes };
}

/** Compares a build with the run of another, which must first stand up itself. */
export async function againstBuild(runner: Runner, script: Script, good: Runner, options: Options): Promise<Decision> {
  const name = `The --good build ${good.build.origin.build}`;
  const made = await recordBaseline(good, script, `Running ${good.build.origin.build}`);
  if (made.verdict !== 'recorded') {
    const reason = `${name} gives nothing to compare with. ${made.reason}`;
    return { ...made, verdict: 'inconclusive', reason, reference: undefined, notes: [] };
  }
  const reference = made.run.tape;
  const judge = new Judge(runner, reference, { ...options, isRecording: false });
  const decision = { ...(await judge.rule(script)), reference, baseline: made.run, notes: judge.notes };
  const step = decision.run.divergedAt;
  if (decision.verdict !== 'diverged' || step === undefined) return decision;
  if (!good.canRestart) return { ...decision, isUnconfirmed: true };
  const again = new Judge(good, reference, { runs: 1, stopsAtFirst: true, isRecording: false, trustsStepping: true });
  if ((await again.rule(script.cutTo(step + 1))).verdict === 'identical') return decision;
  return { ...decision, verdict: 'inconclusive', reason: `${name} does not agree with itself up to step ${step}.` };
}

/** With nothing to compare with, a build is recorded, and any further runs are compared with the first. */
export async function againstItself(runner: Runner, script: Script, options: Options): Promise<Decision> {
  const made = await recordBaseline(runner, script, options.runs > 1 ? 'First run' : 'Replaying');
  if (made.verdict !== 'recorded' || options.runs < 2) return { ...made, reference: undefined, notes: [] };
  const reference = made.run.tape;
  const judge = new Judge(runner, reference, {
    ...options,
    runs: options.runs - 1,
    isRecording: false,
    trustsStepping: true,
  });
  const decision = { ...(await judge.rule(script)), reference, baseline: made.run, notes: judge.notes };
  const disagrees = decision.verdict === 'diverged' || decision.verdict === 'nondeterministic';
  return disagrees ? { ...decision, verdict: 'nondeterministic', rival: made.run } : decision;
}
