// What makes two failures the same fault. Bisecting and shrinking both go by this.
import { generalPath } from '../differ/path.ts';
import { compareTapes } from '../differ/tapes.ts';
import type { ServerFailure } from '../replayer/run.ts';
import type { Runner } from '../replayer/runner.ts';
import { describeExit } from '../store/note.ts';
import type { Decision } from '../verdict/decide.ts';
import { formatJson } from '../wire/json-write.ts';
import { fatalPanicOf, type Panic } from './panics.ts';

export interface Fault {
  /** A failure is a crash or a stall. */
  kind: 'failure' | 'difference';
  description: string;
  /** What goes wrong, in words that outlast a change of inputs or of code: how it crashes, or each path that differs. */
  subjects: string[];
  step: number;
  /** For each subject: the wrong value, or the panic's whole message. */
  values: string[];
  /** Lines move from commit to commit, so the place of a panic holds only within one build. */
  panic?: { build: string; place: string };
}

/** How much must agree. Each takes in those before it. */
export type Likeness = 'subject' | 'step' | 'value';

export function isSameFault(meant: Fault, seen: Fault, likeness: Likeness): boolean {
  const [subject] = meant.subjects;
  if (likeness !== 'subject' && seen.step !== meant.step) return false;
  if (meant.panic && meant.panic.build === seen.panic?.build) {
    if (meant.panic.place !== seen.panic.place) return false;
    if (likeness !== 'value') return true;
  }
  return seen.subjects.some(
    (other, index) => other === subject && (likeness !== 'value' || seen.values[index] === meant.values[0]),
  );
}

const DIFFERENCES_KEPT = 64;

/** Nothing for a verdict that shows no fault. */
export async function faultOf(decision: Decision, runner: Runner): Promise<Fault | undefined> {
  const { verdict, reasonCode, run, reference } = decision;
  if (run?.failure && verdict === 'stalled')
    return {
      kind: 'failure',
      description: 'the server stalls',
      subjects: ['stall'],
      step: run.failure.step,
      values: [''],
    };
  if (run?.failure && verdict === 'crashed')
    return crashOf(run.failure, await fatalPanicOf(run), runner.build.origin.build);
  // A search compares builds that were started alike, so another start cannot be why they differ.
  const differs = verdict === 'diverged' || verdict === 'nondeterministic' || reasonCode === 'different-start';
  if (!run || !reference || !differs) return undefined;
  const comparison = await compareTapes(reference, run.tape, { criteria: runner.criteria, stopsAtFirst: true });
  const [differences, step] = [
    comparison.firstDifferences.slice(0, DIFFERENCES_KEPT),
    comparison.result.firstDivergence?.step,
  ];
  if (step === undefined) return undefined;
  const subjects = differences.map(({ path }) => generalPath(path) || 'the snapshot');
  // A wrong order is one fault, whichever order it is.
  const values = differences.map(({ kind, values }) => (kind === 'reordered' ? kind : formatJson(values())));
  return { kind: 'difference', description: `${subjects[0]} is the first to differ`, subjects, step, values };
}

export function crashOf(
  { exitCode: code, signal, step }: ServerFailure,
  panic: Panic | undefined,
  build: string,
): Fault {
  const how = code === null && signal === null ? 'closed the connection' : describeExit({ code, signal });
  if (!panic) return { kind: 'failure', description: `the server ${how}`, subjects: [how], step, values: [''] };
  // Every Rust panic exits with 101.
  const { file, place, message } = panic;
  return {
    kind: 'failure',
    description: `the server ${how} at ${place}${message && `: ${message}`}`,
    subjects: [`${how} in ${file}: ${message.replace(/\d+/g, '#')}`],
    step,
    values: [message],
    panic: { build, place },
  };
}
