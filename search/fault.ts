// What makes two failures the same fault. Every search goes by this.

import { hashOfText } from '../base/random.ts';
import { printable } from '../base/wording.ts';
import type { Build } from '../builds/build.ts';
import { framesOfCrash } from '../builds/frames.ts';
import { Program } from '../builds/symbols.ts';
import type { Difference } from '../differ/change.ts';
import { fieldsOf, generalPath } from '../differ/path.ts';
import { compareTapes } from '../differ/tapes.ts';
import type { Crash, Fault } from '../replayer/fault.ts';
import type { Trial } from '../replayer/run.ts';
import type { Runner } from '../replayer/runner.ts';
import { gistOf } from '../store/panics.ts';
import type { Tape } from '../store/tape.ts';
import type { Decision } from '../verdict/decide.ts';
import { formatJson } from '../wire/json-write.ts';
import { HIGHEST_LIMITS } from '../wire/limits.ts';
import { type Migration, migrationsBetween, renamedBy } from '../wire/migrations/rules.ts';
import { inLaterNames } from '../wire/migrations/snapshots.ts';
import type { Profile } from '../wire/profile.ts';
import { decode } from '../wire/read.ts';
import { type Value, WireMap } from '../wire/value.ts';
import { encode } from '../wire/write.ts';
import { compareWorlds, type FirstWorldDifference } from '../world/first.ts';

/** How much must agree. Each takes in those before it. */
export type Likeness = 'subject' | 'step' | 'value';

export function isSameFault(meant: Fault, seen: Fault, likeness: Likeness): boolean {
  const [subject] = meant.subjects;
  if (likeness !== 'subject' && seen.step !== meant.step) return false;
  if (meant.crash && seen.crash && !mayBeSameCrash(meant.crash, seen.crash)) return false;
  return seen.subjects.some(
    (other, index) => other === subject && (likeness !== 'value' || seen.values[index] === meant.values[0]),
  );
}

/** A panic's message is in the subject. Lines move from commit to commit, so places count only within one build. */
function mayBeSameCrash(left: Crash, right: Crash): boolean {
  const [one, other] = [left, right].map(({ lastWords }) => gistOf(lastWords?.text ?? ''));
  const hasTold = [left, right].some(({ lastWords }) => lastWords?.isRoutine === false);
  if (hasTold && one !== other) return false;
  if (left.lastWords?.before.some((line, index) => line !== (right.lastWords?.before[index] ?? line))) return false;
  if (left.build !== right.build) return !callsOtherwise(left, right) && !callsOtherwise(right, left);
  const areKnown = left.frames?.length && right.frames?.length;
  const isAtOnePlace = left.panic?.place === right.panic?.place && left.column === right.column;
  return isAtOnePlace && (!areKnown || left.frames?.join() === right.frames?.join());
}

/** It went through a function that the other's program has too, and that the other did not. A renamed one says nothing. */
function callsOtherwise({ functions: own }: Crash, { functions: other }: Crash): boolean {
  return (
    !!other?.called.length && !!own?.called.some((name) => !other.called.includes(name) && other.all.includes(name))
  );
}

/** For other inputs on one build. Each must have what the other shows first, or a wide fault would pass for a narrow one. */
export function areAlike(left: Fault, right: Fault): boolean {
  return isSameFault(left, right, 'subject') && isSameFault(right, left, 'subject');
}

const DIFFERENCES_KEPT = 64;

/** A verdict's fault, with all that tells it from others. Nothing for a verdict that shows none. */
export async function faultOf(decision: Decision, runner: Runner): Promise<Fault | undefined> {
  const { verdict, reasonCode, run, reference } = decision;
  if (run && (verdict === 'stalled' || verdict === 'crashed')) return failureOf(run, runner);
  // A search compares builds that were started alike, so another start cannot be why they differ.
  const differs = verdict === 'diverged' || verdict === 'nondeterministic' || reasonCode === 'different-start';
  return run && reference && differs ? differenceOf(reference, run, runner, verdict === 'diverged') : undefined;
}

/** Reading a program's symbols can take seconds, so it is done once, and only for a search. */
const programs = new WeakMap<Build, Map<string, ReturnType<typeof readSymbols>>>();

/** A closure counts as the function around it, since closures are numbered. */
const hashOfFunction = (name: string): number => hashOfText(name.replace(/::\{.*/, '')) | 0;

async function readSymbols(path: string) {
  const program = await Program.read(path, undefined);
  return { program, all: Int32Array.from(program.functions, ({ name }) => hashOfFunction(name)) };
}

/** A run's crash, with its frames looked up, or its stall. */
export async function failureOf({ fault }: Trial, runner: Runner): Promise<Fault | undefined> {
  if (!fault?.crash?.program || fault.crash.stack.length === 0) return fault?.failure && fault;
  const { crash } = fault;
  const known = programs.get(runner.build) ?? new Map<string, ReturnType<typeof readSymbols>>();
  const reading = known.get(fault.crash.program) ?? readSymbols(fault.crash.program);
  programs.set(runner.build, known.set(fault.crash.program, reading));
  const { program, all } = await reading;
  const frames = await framesOfCrash(program, crash.stack);
  const places = frames.map(({ function: name, file, line, address }) =>
    file ? `${name} ${file}:${line}` : `${address}`,
  );
  // What is inlined where changes from build to build.
  const called = program.isOptimisedRust ? [] : frames.map((frame) => hashOfFunction(frame.function));
  const names = crash.panic ? [] : [...new Set(frames.flatMap((frame) => frame.function || []))].slice(0, 2);
  const description = fault.description + (names.length > 0 ? ` (in ${printable(names.join(', from '))})` : '');
  return { ...fault, description, crash: { ...crash, frames: [...new Set(places)], functions: { called, all } } };
}

/** With `countsEnding`, a run also differs if it goes on where the reference's server ended the session. */
export async function differenceOf(
  reference: Tape,
  run: Trial,
  runner: Runner,
  countsEnding: boolean,
): Promise<Fault | undefined> {
  const comparison = await compareTapes(reference, run.tape, { criteria: runner.criteria, stopsAtFirst: true });
  const [differences, step] = [
    comparison.firstDifferences.slice(0, DIFFERENCES_KEPT),
    comparison.result.firstDivergence?.step,
  ];
  const inWorld = await compareWorlds(reference, run.tape, runner.criteria);
  if (inWorld?.differences.length && inWorld.comparison.step <= (step ?? Number.POSITIVE_INFINITY))
    return faultInWorld(inWorld);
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
    return countsEnding && wentOn && reference.summary.closedBy === 'server' ? fault : undefined;
  }
  const version = Math.max(...[reference, run.tape].map(({ summary }) => summary.protocolVersion ?? Number.NaN));
  const later = migrationsBetween(runner.criteria.profile.migrations, version, Number.POSITIVE_INFINITY);
  const named = differences.map((difference) => inNewestNames(difference, later, runner.criteria.profile));
  const [subjects, values] = [named.map(({ subject }) => subject), named.map(({ value }) => value)];
  return { kind: 'difference', description: `${subjects[0]} is the first to differ`, subjects, step, values };
}

/** A type has no migrations, so its paths are taken as they are. */
function faultInWorld({ comparison: { step }, differences }: FirstWorldDifference): Fault {
  const named = differences
    .slice(0, DIFFERENCES_KEPT)
    .map(({ path, values }) => [generalPath(path), formatJson(values())] as const);
  // Which entity comes first depends on how Bevy stores them.
  named.sort(([left], [right]) => (left < right ? -1 : Number(left > right)));
  const [subjects, values] = [named.map(([subject]) => subject), named.map(([, value]) => value)];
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
