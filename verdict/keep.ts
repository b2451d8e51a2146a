import { messageOf } from '../base/error.ts';
import type { Run } from '../replayer/run.ts';
import { isRecordedBuild } from '../runtime/origin.ts';
import type { Store, Workspace } from '../store/store.ts';
import type { Decision } from './decide.ts';
import type { Subject } from './experiment.ts';
import type { ReplayResult } from './result.ts';

/** Stores the runs that a report names, and puts their ids in it. A failure does not cost the verdict. */
export async function keepRuns(
  { store, reporter }: Workspace,
  subject: Subject,
  { run, otherRun }: Decision,
  result: ReplayResult,
): Promise<void> {
  const { name = null } = subject.runner.options;
  const keep = async ({ tape, pace }: Run, label: string | null): Promise<string> => {
    const comparedWith = result.otherRun ?? undefined;
    await store.add(tape, { ...tape.header, name: label, timing: pace, comparedWith });
    return tape.header.id;
  };
  try {
    if (run && (result.verdict !== 'identical' || name !== null)) {
      await store.prepare();
      if (otherRun && result.verdict !== 'identical') result.otherRun = await keep(otherRun, null);
      result.run = await keep(run, name);
    }
  } catch (error) {
    const message = `Nothing was saved. ${messageOf(error)}`;
    result.unsaved.push(message);
    reporter.warn(message);
  }
  // A later replay can work this out again, so nothing is lost without it.
  await settleInputs(store, subject, result).catch((error: unknown) =>
    reporter.warn(`The steps of the tape's inputs were not saved. ${messageOf(error)}`),
  );
}

/** After an identical replay on the recorded binary, the tape's inputs are certain. */
async function settleInputs(
  store: Store,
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
  if (isStored && isNews) await store.annotate(tape.label, { moves, settledSteps });
}
