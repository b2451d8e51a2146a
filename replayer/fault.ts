// What went wrong in a run, as one value. This file finds the faults that are in how a run ended.

import { formatDuration } from '../base/units.ts';
import { printable } from '../base/wording.ts';
import type { CrashStack } from '../builds/shim/crashes.ts';
import { panicsOf } from '../store/log.ts';
import { describeExit, type Exit } from '../store/note.ts';
import { fileOf, gistOf, type LoggedPanic, type Panic, panicsBeyond } from '../store/panics.ts';
import { hasInputs } from '../store/script.ts';
import type { Tape } from '../store/tape.ts';
import type { Ending } from './driver.ts';
import { fatalPanicIn, type LastWords, lastWordsIn } from './last-words.ts';
import type { RunSpec } from './spec.ts';

export interface Fault {
  /** With `exit-unknown`, the server closed where the recorded one did, and gave no exit code. */
  kind: 'crashed' | 'stalled' | 'unframed' | 'exit-unknown' | 'difference' | 'invariant';
  step: number;
  /** A clause, as a search names it. */
  description: string;
  /** What goes wrong, in words that outlast a change of inputs or of code: how it crashes, or each path that differs. */
  subjects: string[];
  /** For each subject: the wrong value, or the panic's whole message. */
  values: string[];
  /** For a run that broke off: a verdict's sentence, and its `failure`. */
  reason?: string;
  failure?: ServerFailure;
  crash?: Crash;
}

/** What tells two crashes of one build apart. Lines move from commit to commit. */
export interface Crash {
  build: string;
  panic: Panic | undefined;
  /** The panic's, on its line. */
  column: string | undefined;
  lastWords: LastWords | undefined;
  /** The file that ran, and the addresses in it of the calls that led there, innermost first. */
  program: string | undefined;
  stack: number[];
  /** The game's own among those calls, once a search has looked them up. */
  frames?: string[];
  /** As hashes of their names: the functions of those frames, and all that the program has. */
  functions?: { called: number[]; all: Int32Array };
}

/** How a build failed in a run. */
export interface ServerFailure {
  /** It closed the connection, hung, lived on after a panic, failed once its client had gone, or broke its stream on a full socket. */
  kind: 'closed' | 'stalled' | 'panicked' | 'at-exit' | 'broken-stream';
  /** The first step whose snapshot never came, or that of the panic. */
  step: number;
  exitCode: number | null;
  signal: string | null;
  /** The end of its stderr. */
  stderr: string[];
  /** The one that it lived on after. */
  panic: Panic | null;
}

export interface RunEnd {
  spec: RunSpec;
  tape: Tape;
  ending: Ending;
  /** The file that ran. */
  program: string | undefined;
  ranUnprompted: boolean;
  goesOn: boolean;
  exit: Exit | undefined;
  /** The first step whose snapshot never came. */
  step: number;
  stderr: string[];
  stacks: CrashStack[];
  /** It ran as far as its reference, whose server then exited with 0. */
  comparesExit: boolean;
  /** Its socket was closed under it before it exited. */
  isCutOff: boolean;
  /** It could see the start of a frame whose rest the tape lacks. */
  endsInMidFrame: boolean;
  /** A write of its was cut short. */
  wasFull: boolean;
}

/** A thread that unwraps the end of its socket or its channel races with the exit, so that panic shows only now and then. */
const OF_THE_CLOSE = /UnexpectedEof|BrokenPipe|ConnectionReset|NotConnected|RecvError|SendError|Disconnected|Closed/;

/** Nothing if the run ended as its script does. The first case that fits is its fault. */
export async function faultAtEnd(end: RunEnd): Promise<Fault | undefined> {
  const { ending, exit, comparesExit } = end;
  if (ending.kind === 'stepping-lost') return undefined;
  if (ending.kind === 'unframed' && end.wasFull) return brokenStream(end, ending.reason);
  if (ending.kind === 'unframed') {
    const reason = `The server's stream is not framed as expected: ${ending.reason}.`;
    return {
      kind: 'unframed',
      step: end.step,
      description: 'the stream is not framed',
      subjects: [],
      values: [],
      reason,
    };
  }
  if (ending.kind === 'stalled') {
    // A server that waits for input has not stalled if none was sent.
    const wasSentNothing =
      isAtEnd(end) &&
      !end.goesOn &&
      (end.endsInMidFrame || !(end.ranUnprompted || (await trailingInputsOf(end)).length > 0));
    const reason = `The server sent no snapshot for ${formatDuration(ending.waitedMs)} ${whenOf(end)}.`;
    return wasSentNothing ? undefined : stall(end, reason);
  }
  if (ending.kind === 'closed' && exit?.code !== 0) return faultOfClose(end);
  const isOurDoing =
    end.isCutOff && (exit?.signal === 'SIGPIPE' || exit?.code === 141 || OF_THE_CLOSE.test(end.stderr.join()));
  if (comparesExit && exit && exit.code !== 0 && !isOurDoing)
    return crash(end, 'at-exit', `The server ${describeExit(exit)} once its client had gone, and did not before.`);
  const panic = await newPanicIn(end);
  // An update whose world is read is finished after its snapshot, also the last.
  if (panic?.step === end.step - 1 && exit && exit.code !== 0)
    return crash(end, 'closed', `The server ${describeExit(exit)} ${whenOf(end)}.`);
  if (panic) {
    const text = `A thread panicked on step ${panic.step}, and the server went on: ${panic.place}: ${panic.message}`;
    const livedOn = { ...end, step: panic.step, exit: undefined, stderr: [] };
    return crash(livedOn, 'panicked', `${printable(text).replace(/[.:\s]+$/, '')}.`, panic);
  }
  if (ending.kind === 'closed') return faultOfClose(end);
  if (comparesExit && !exit) return stall(end, 'The server did not exit once its client had gone, and did before.');
  return undefined;
}

const isAtEnd = ({ step, spec }: RunEnd): boolean => step >= spec.script.steps;
const whenOf = ({ step }: RunEnd): string =>
  step === 0 ? 'right after the connection opened' : `after step ${step - 1}`;
const howEnded = ({ exit }: RunEnd): string => (exit ? describeExit(exit) : 'closed the connection');

/** The batches after the script's last snapshot, also the empty ones. */
async function trailingInputsOf({ spec: { script } }: RunEnd): Promise<Buffer[]> {
  for await (const { step, inputs } of script.plans())
    if (step === script.steps) return inputs.map(({ payload }) => payload);
  return [];
}

async function faultOfClose(end: RunEnd): Promise<Fault | undefined> {
  const text = `The server ${howEnded(end)} ${whenOf(end)}`;
  if (!isAtEnd(end)) return crash(end, 'closed', `${text}.`);
  // The recorded server closed here too. Only the exit code shows whether that is a crash.
  if (end.exit?.code === 0) return undefined;
  const place = end.goesOn ? 'just past where' : 'where';
  if (end.exit) return crash(end, 'closed', `${text}, ${place} the recorded one also ended.`);
  const recorded = end.spec.reference?.summary.serverExit;
  // Only of a server that sr-tape started is it known that it lives on.
  const livesOn = end.tape.header.server.command !== null && !recorded;
  if (recorded?.code === 0 || (livesOn && !(await trailingInputsOf(end)).some(hasInputs))) return undefined;
  const reason = `${text}, ${place} the recorded one did. Without its exit code, that may or may not be a crash.`;
  return { ...(await crash(end, 'closed', reason)), kind: 'exit-unknown' };
}

/** One that the server lived on after, and that its reference lacks. */
async function newPanicIn({ tape, spec, step, comparesExit }: RunEnd): Promise<LoggedPanic | undefined> {
  const counts = (panic: LoggedPanic): boolean =>
    panic.step < step || (comparesExit && !OF_THE_CLOSE.test(panic.message));
  const panics = spec.allowsPanics ? [] : (tape.summary.panics ?? []).filter(counts);
  if (panics.length === 0) return undefined;
  const known = await (spec.reference ? panicsOf(spec.reference) : spec.script.source.knownPanics?.());
  return panicsBeyond(known ?? [], panics)[0];
}

function brokenStream(end: RunEnd, problem: string): Fault {
  const { step, stderr } = end;
  return {
    kind: 'crashed',
    step,
    description: "the server's stream breaks",
    subjects: ['a broken stream'],
    values: [''],
    reason: `The server's socket was full, and its stream broke ${whenOf(end)}: ${problem}.`,
    failure: { kind: 'broken-stream', step, exitCode: null, signal: null, stderr, panic: null },
  };
}

function stall({ step, stderr }: RunEnd, reason: string): Fault {
  const failure: ServerFailure = { kind: 'stalled', step, exitCode: null, signal: null, stderr, panic: null };
  return {
    kind: 'stalled',
    step,
    description: 'the server stalls',
    subjects: ['stall'],
    values: [''],
    reason,
    failure,
  };
}

async function crash(end: RunEnd, kind: ServerFailure['kind'], reason: string, survived?: Panic): Promise<Fault> {
  const { step, exit, stderr, tape } = end;
  const livedOn = survived && { place: printable(survived.place), message: printable(survived.message) };
  const panic = livedOn ?? (await fatalPanicIn(end));
  const lastWords = panic ? undefined : await lastWordsIn(end);
  const how = livedOn ? 'lived on after a panic' : howEnded(end);
  const said = panic?.message ?? (lastWords?.isRoutine === false ? lastWords.text : '');
  // A panic is passed on from thread to thread, so its first stack is its own. Without one, the last is the end.
  const stack = end.stacks
    .filter((one) => one.step >= step - 1 && (one.step <= step + 1 || !livedOn))
    .at(panic ? 0 : -1);
  return {
    kind: 'crashed',
    step,
    description: `the server ${how}${panic ? ` at ${shortPlaceOf(panic)}` : ''}${said && `: ${said}`}`,
    subjects: [panic ? `${how} in ${fileOf(panic)}: ${gistOf(panic.message)}` : how],
    values: [panic?.message ?? ''],
    reason,
    failure: { kind, step, exitCode: exit?.code ?? null, signal: exit?.signal ?? null, stderr, panic: livedOn ?? null },
    crash: {
      build: tape.header.server.build,
      panic,
      column: panic && stderr.join('\n').split(`${panic.place}:`)[1]?.match(/^\d+/)?.[0],
      lastWords,
      program: end.program,
      stack: stack?.addresses ?? [],
    },
  };
}

/** A dependency's file is named from its crate on. */
const shortPlaceOf = ({ place }: Panic): string => place.replace(/^\/\S*\/(?=[^/]+\/src\/)/, '');
