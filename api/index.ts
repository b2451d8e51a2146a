/// <reference types="node" preserve="true" />
// All that `import … from 'sr-tape'` gives. Every later release must keep it working, so it stays small.

import { SILENT } from '../base/reporter.ts';
import { inputsOf, openProject, type Project, type ProjectOptions } from '../config/project.ts';
import { diffTapesOrGolden } from '../corpus/golden/diff.ts';
import { type RecordedTape, startRecording } from '../recorder/record.ts';
import type { ReplayOptions } from '../replayer/options.ts';
import type * as Why from '../search/why/result.ts';
import { whyTape } from '../search/why/why.ts';
import { checkOutputs } from '../store/outputs.ts';
import type { DiffOptions } from '../verdict/diff.ts';
import { replayTape } from '../verdict/replay.ts';
import type * as Verdicts from '../verdict/result.ts';
import { writePage } from '../viewer/files.ts';
import type { PlayOptions } from '../workshop/resume/options.ts';
import { Resumer } from '../workshop/resume/resumer.ts';
import { checkedOptions, checkedReference, OPTIONS } from './arguments.ts';
import { type Plain, toPlain } from './plain.ts';
import { readerOf, type TapeReader } from './reader.ts';

export type { ReasonCode } from '../verdict/reasons.ts';
export type { Verdict } from '../verdict/result.ts';
export type { Step } from './reader.ts';
export type { DiffOptions, RecordedTape, ReplayOptions, TapeReader };
export type RecordOptions = Omit<PlayOptions, 'build'>;

/** The same keys as `replay --json`. */
export type ReplayResult = Plain<Verdicts.ReplayResult>;
/** The same keys as `diff --json`. */
export type DiffResult = Plain<Verdicts.DiffResult>;
/** The same keys as `why --json`. */
export type WhyResult = Plain<Why.WhyResult>;
export type WhyOptions = Why.WhyOptions;

/** What every function takes. A failure is an `Error` whose `code` is stable, and whose message names the cause. */
export interface CommonOptions extends ProjectOptions {
  /** Gets what the command would print on stderr, but for progress. */
  onNotice?(message: string): void;
  /** Ends the work, with every process that it started. */
  signal?: AbortSignal;
}

/** A listening recorder. */
export interface RecorderHandle extends AsyncDisposable {
  port: number;
  /** Resolves with the tapes once it has stopped: after the first connection with `once`, and otherwise after `stop`. */
  finished: Promise<RecordedTape[]>;
  /** Ends every connection, and seals its tape. */
  stop(): Promise<RecordedTape[]>;
}

async function projectOf(options: CommonOptions, inputs: string[] = [], writesTape = false): Promise<Project> {
  const warn = (message: string): void => options.onNotice?.(message);
  const project = await openProject(options, { ...SILENT, warn, signal: options.signal });
  await checkOutputs([...inputs, ...inputsOf(project)], options, writesTape);
  return project;
}

/** Starts the proxy, as `sr-tape record` does, and resolves once it listens. */
export async function record(given: RecordOptions & CommonOptions): Promise<RecorderHandle> {
  const options = checkedOptions(OPTIONS.record, given);
  const tapes: RecordedTape[] = [];
  const onTape = (outcome: RecordedTape | Error): void => {
    if (outcome instanceof Error) options.onNotice?.(outcome.message);
    else tapes.push(outcome);
    options.onTape?.(outcome);
  };
  const project = await projectOf(options, [], true);
  const { recorder, finished: ended } = await startRecording(project, { ...options, onTape }, (played) =>
    Resumer.open(project, played, options),
  );
  const finished = ended.then(() => tapes);
  const stop = (): Promise<RecordedTape[]> => recorder.stop().then(() => finished);
  return { port: recorder.port, finished, stop, [Symbol.asyncDispose]: () => stop().then(() => undefined) };
}

/** Opens a tape by id, start of id, name, `latest` or path. Close it when you are done. */
export async function openTape(tape: string, options: CommonOptions = {}): Promise<TapeReader> {
  const { store, profile } = await projectOf(checkedOptions(OPTIONS.openTape, options));
  return readerOf(await store.open(checkedReference(tape)), profile);
}

/** Replays a tape or a JSONL file against a build, as `sr-tape replay` does. A difference is a verdict, and not an error. */
export async function replay(tape: string, options: ReplayOptions & CommonOptions): Promise<ReplayResult> {
  const checked = checkedOptions(OPTIONS.replay, options);
  return toPlain(await replayTape(await projectOf(checked, [tape]), checkedReference(tape), checked, writePage));
}

/** Finds what causes a divergence, as `sr-tape why` does. If `signal` aborts it, the result has what was known. */
export async function why(tape: string, options: WhyOptions & CommonOptions): Promise<WhyResult> {
  const checked = checkedOptions(OPTIONS.why, options);
  return toPlain(await whyTape(await projectOf(checked, [tape]), checkedReference(tape), checked, writePage));
}

/** Compares two tapes, as `sr-tape diff` does. */
export async function diff(
  expected: string,
  actual: string,
  options: DiffOptions & CommonOptions = {},
): Promise<DiffResult> {
  const checked = checkedOptions(OPTIONS.diff, options);
  const project = await projectOf(checked, [expected, actual]);
  const references: [string, string] = [checkedReference(expected), checkedReference(actual)];
  return toPlain(await diffTapesOrGolden(project, references, checked, writePage));
}
