import { resolve } from 'node:path';
import { messageOf } from '../base/error.ts';
import { isRecordedBuild } from '../builds/origin.ts';
import type { Trial } from '../replayer/run.ts';
import { digestOf, type StoredResult } from '../store/result.ts';
import type { Workspace } from '../store/store.ts';
import type { Tape } from '../store/tape.ts';
import type { Decision } from './decide.ts';
import type { Subject } from './experiment.ts';
import type { ReplayResult } from './result.ts';

export interface Keeping {
  subject: Subject;
  decision: Decision;
  result: ReplayResult;
  /** Called once the result has the ids of its runs. */
  summarise(): StoredResult;
}

/** Stores the runs that a report names with its result, and puts their ids in it. A failure does not cost the verdict. */
export async function keepRuns({ store, reporter }: Workspace, keeping: Keeping): Promise<void> {
  const { subject, decision, result } = keeping;
  const { run, otherRun, goodRun, reference } = decision;
  if (!run) return;
  const others = result.verdict === 'identical' ? [] : [goodRun, otherRun].flatMap((other) => other ?? []);
  const kept: string[] = [];
  // Each names the one before it, so that `prune` keeps them together.
  const keep = async ({ tape, pace }: Trial, name: string | null): Promise<void> => {
    await store.add(tape, { ...tape.header, name, timing: pace, comparedWith: kept.at(-1) });
    kept.push(tape.header.id);
  };
  try {
    await store.prepare();
    for (const other of new Set(others)) if (other !== run) await keep(other, null);
    result.otherRun = kept.at(-1) ?? null;
    await keep(run, subject.runner.options.name ?? null);
    result.run = run.tape.header.id;
    const stored = kept.find((id) => id === reference?.header.id);
    const expected = stored
      ? { reference: stored, digest: null }
      : reference && reference === subject.tape
        ? placeOf(reference)
        : null;
    await store.annotate(result.run, { ...run.tape.annotations, result: { ...keeping.summarise(), expected } });
  } catch (error) {
    const message = `${result.run ? "The run's result was not" : 'Nothing was'} saved. ${messageOf(error)}`;
    result.unsaved.push(message);
    reporter.warn(message);
  }
}

/** Where a tape that the user named can be found again. */
function placeOf(tape: Tape): StoredResult['expected'] {
  const isStored = tape.label === tape.header.id;
  return isStored
    ? { reference: tape.label, digest: null }
    : { reference: resolve(tape.label), digest: digestOf(tape) };
}

/** After an identical replay on the recorded binary, the tape's inputs are certain. */
export async function settleInputs(
  { store, reporter }: Workspace,
  { tape, good, script, runner }: Subject,
  result: ReplayResult,
): Promise<void> {
  if (!tape || good || script.source.uncertain.size === 0) return;
  if (result.verdict !== 'identical' || !isRecordedBuild(runner.build, tape.header.server)) return;
  const isStored = tape.label === tape.header.id && (await store.has(tape.label));
  // A rule may have hidden just what a misplaced input changed.
  const isExact = result.hidden.every(({ count }) => count === 0);
  const settledSteps = Math.max(isExact ? result.steps : 0, tape.annotations.settledSteps);
  const moves = result.moves.map(({ input, to }) => ({ input, step: to }));
  const isNews = settledSteps > tape.annotations.settledSteps || moves.length > tape.annotations.moves.length;
  if (!isStored || !isNews) return;
  // A later replay can work this out again, so nothing is lost without it.
  await store
    .annotate(tape.label, { ...tape.annotations, moves, settledSteps })
    .catch((error: unknown) => reporter.warn(`The steps of the tape's inputs were not saved. ${messageOf(error)}`));
}
