import type { Runner } from '../replayer/runner.ts';
import type { Script } from '../store/script.ts';
import { decide } from '../verdict/decide.ts';
import { type Fault, faultOf } from './fault.ts';

/** A build that disagrees with itself only now and then gets this many runs to do so. */
export const SELF_RUNS = 6;

/**
 * Looks for a crash or a stall; and, unless only that is `wanted`, for a difference from `good` or from itself.
 * The caller discards the runs, once no other look is using the runners.
 */
export async function lookForFault(
  runner: Runner,
  good: Runner | undefined,
  script: Script,
  wanted: Fault['kind'] | undefined,
  selfRuns: number = SELF_RUNS,
): Promise<Fault | undefined> {
  const subject = { runner, script, good: wanted === 'failure' ? undefined : good };
  const runs = good || wanted === 'failure' ? 1 : selfRuns;
  return faultOf(await decide(subject, { runs, first: true, inSearch: true }), runner);
}
