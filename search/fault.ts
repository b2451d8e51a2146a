// What makes two failures the same fault. Every search goes by this.
import type { Difference } from '../differ/change.ts';
import { fieldsOf, generalPath } from '../differ/path.ts';
import { compareTapes } from '../differ/tapes.ts';
import type { ServerFailure } from '../replayer/fault.ts';
import type { Runner } from '../replayer/runner.ts';
import { describeExit } from '../store/note.ts';
import { fileOf, type Panic } from '../store/panics.ts';
import { formatJson } from '../wire/json-write.ts';
import { HIGHEST_LIMITS } from '../wire/limits.ts';
import { type Migration, migrationsBetween, renamedBy } from '../wire/migrations/rules.ts';
import { inLaterNames } from '../wire/migrations/snapshots.ts';
import type { Profile } from '../wire/profile.ts';
import { decode } from '../wire/read.ts';
import { type Value, WireMap } from '../wire/value.ts';
import { encode } from '../wire/write.ts';
import type { Decision } from '../verdict/decide.ts';
import { fatalPanicOf } from '../verdict/panics.ts';

export interface Fault {
  /** A failure is a crash or a stall. */
  kind: 'failure' | 'difference' | 'invariant';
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

/** For other inputs on one build. Each must have what the other shows first, or a wide fault would pass for a narrow one. */
export function areAlike(left: Fault, right: Fault): boolean {
  return isSameFault(left, right, 'subject') && isSameFault(right, left, 'subject');
}

const DIFFERENCES_KEPT = 64;

/** Nothing for a verdict that shows no fault. */
export async function faultOf(
  decision: Pick<Decision, 'verdict' | 'reasonCode' | 'run' | 'reference'>,
  runner: Runner,
): Promise<Fault | undefined> {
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
  if (step === undefined) {
    const description = 'the server goes on where it ended the session';
    const fault: Fault = {
      kind: 'difference',
      description,
      subjects: ['the ending'],
      step: run.tape.steps,
      values: [''],
    };
    const wentOn = run.ending.kind === 'finished' && run.tape.steps === reference.steps;
    return verdict === 'diverged' && wentOn && reference.summary.closedBy === 'server' ? fault : undefined;
  }
  const version = Math.max(...[reference, run.tape].map(({ summary }) => summary.protocolVersion ?? Number.NaN));
  const later = migrationsBetween(runner.criteria.profile.migrations, version, Number.POSITIVE_INFINITY);
  const named = differences.map((difference) => inNewestNames(difference, later, runner.criteria.profile));
  const [subjects, values] = [named.map(({ subject }) => subject), named.map(({ value }) => value)];
  return { kind: 'difference', description: `${subjects[0]} is the first to differ`, subjects, step, values };
}

/** A fault stays the same one when a later version renames its field or its value. */
function inNewestNames({ path, kind, values }: Difference, later: Migration[], profile: Profile) {
  const [fields, sides] = [fieldsOf(path), values()];
  const names = [...renamedBy(later, fields)];
  const renamed = path.map((segment) => ('field' in segment ? { field: names.shift() as string } : segment));
  const inPlace = (value: Value): Value => fields.reduceRight((inner, name) => WireMap.of({ [name]: inner }), value);
  const textOf = (value: Value | undefined): string =>
    value === undefined
      ? ''
      : formatJson(decode(inLaterNames(encode(inPlace(value)), later, profile), HIGHEST_LIMITS.depthMax));
  return {
    subject: generalPath(renamed) || 'the snapshot',
    // A wrong order is one fault, whichever order it is.
    value: kind === 'reordered' ? kind : `${textOf(sides.expected)} → ${textOf(sides.actual)}`,
  };
}

export function crashOf(
  { kind, exitCode: code, signal, step }: ServerFailure,
  panic: Panic | undefined,
  build: string,
): Fault {
  const ended = code === null && signal === null ? 'closed the connection' : describeExit({ code, signal });
  const how = kind === 'panicked' ? 'lived on after a panic' : ended;
  if (!panic) return { kind: 'failure', description: `the server ${how}`, subjects: [how], step, values: [''] };
  // Every Rust panic exits with 101.
  const { place, message } = panic;
  return {
    kind: 'failure',
    description: `the server ${how} at ${place}${message && `: ${message}`}`,
    subjects: [`${how} in ${fileOf(panic)}: ${message.replace(/\d+/g, '#')}`],
    step,
    values: [message],
    panic: { build, place },
  };
}
