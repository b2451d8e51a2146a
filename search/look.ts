import type { Fault } from '../replayer/fault.ts';
import type { Runner } from '../replayer/runner.ts';
import type { Script } from '../store/script.ts';
import { decide } from '../verdict/decide.ts';
import { RUNS } from '../verdict/sample.ts';
import { faultOf } from './fault.ts';

/** Looks for a crash or a stall; and, unless only that is `wanted`, for a difference from `good` or from itself. */
export async function lookForFault(
  runner: Runner,
  good: Runner | undefined,
  script: Script,
  wanted: Fault['kind'] | undefined,
  selfRuns: number = RUNS.self,
): Promise<Fault | undefined> {
  const needsOneRun = wanted === 'crashed' || wanted === 'stalled';
  const subject = { runner, script, good: needsOneRun ? undefined : good };
  await using decision = await decide(subject, {
    runs: good || needsOneRun ? 1 : selfRuns,
    first: true,
    inSearch: true,
  });
  return await faultOf(decision, runner);
}
