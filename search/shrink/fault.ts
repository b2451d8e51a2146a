import { generalPath } from '../../differ/path.ts';
import { compareTapes } from '../../differ/tapes.ts';
import type { Runner } from '../../replayer/runner.ts';
import { describeExit } from '../../store/note.ts';
import type { Script } from '../../store/script.ts';
import { type Decision, decide } from '../../verdict/decide.ts';

/** A fault as shrinking follows it. Two are the same fault if their descriptions are equal. */
export interface FailureSignature {
  kind: 'failure' | 'difference';
  description: string;
  step: number;
}

/** A build that disagrees with itself only now and then gets this many runs to do so. */
const SELF_RUNS = 6;

/** Looks for a crash or a stall; and, unless only that is `wanted`, for a difference from `good` or from itself. */
export async function lookForFault(
  runner: Runner,
  good: Runner | undefined,
  script: Script,
  wanted: FailureSignature['kind'] | undefined,
): Promise<FailureSignature | undefined> {
  try {
    const subject = { runner, script, good: wanted === 'failure' ? undefined : good };
    const runs = good || wanted === 'failure' ? 1 : SELF_RUNS;
    return await signatureOf(await decide(subject, { runs, first: true, inSearch: true }), runner);
  } finally {
    await runner.discardAll();
    await good?.discardAll();
  }
}

async function signatureOf(
  { verdict, run, reference }: Decision,
  runner: Runner,
): Promise<FailureSignature | undefined> {
  const failure = run?.failure;
  if (failure && verdict === 'stalled')
    return { kind: 'failure', description: 'the server stalls', step: failure.step };
  if (failure && verdict === 'crashed') {
    const { exitCode: code, signal, step, stderr } = failure;
    const how = code === null && signal === null ? 'closed the connection' : describeExit({ code, signal });
    // Every Rust panic exits with 101, so only its place tells two apart.
    const place = /panicked at (?:'.*', )?(\S+:\d+)/.exec(stderr.join('\n'))?.[1];
    return { kind: 'failure', description: `the server ${how}${place ? ` at ${place}` : ''}`, step };
  }
  if (!run || !reference || (verdict !== 'diverged' && verdict !== 'nondeterministic')) return undefined;
  const comparison = await compareTapes(reference, run.tape, {
    criteria: runner.criteria,
    stopsAtFirst: true,
  });
  const [[first], step] = [comparison.firstDifferences, comparison.result.firstDivergence?.step];
  if (!first || step === undefined) return undefined;
  return {
    kind: 'difference',
    description: `${generalPath(first.path) || 'the snapshot'} is the first to differ`,
    step,
  };
}
