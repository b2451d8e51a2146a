import { JSONL_NAME, Script } from '../store/script.ts';
import { startStateOf, withoutTiming } from '../store/start-state.ts';
import type { Workspace } from '../store/store.ts';
import type { Tape } from '../store/tape.ts';
import { readJsonl } from '../wire/jsonl.ts';

/** Inputs to replay, and the recording that they come from, if they come from one. */
export interface ReplaySource {
  script: Script;
  tape: Tape | undefined;
}

/** Opens a tape, or reads a JSONL file. `saves` names another tape, whose saves its runs are to start from. */
export async function openSource(
  workspace: Workspace,
  reference: string,
  saves?: string,
): Promise<ReplaySource & AsyncDisposable> {
  await using other = saves === undefined ? undefined : await workspace.store.open(saves);
  const start = other && (await startStateOf(other));
  const source = await openInputs(workspace, reference);
  return start ? { ...source, script: source.script.startingFrom(withoutTiming(start)) } : source;
}

async function openInputs(
  { store, profile, reporter }: Workspace,
  reference: string,
): Promise<ReplaySource & AsyncDisposable> {
  if (JSONL_NAME.test(reference)) {
    return {
      script: Script.ofBatches(reference, await readJsonl(reference, profile, reporter.warn)),
      tape: undefined,
      [Symbol.asyncDispose]: async () => undefined,
    };
  }
  const tape = await store.open(reference);
  try {
    return { script: await Script.ofTape(tape), tape, [Symbol.asyncDispose]: () => tape.close() };
  } catch (error) {
    await tape.close();
    throw error;
  }
}
