import type { Warn } from '../base/reporter.ts';
import { readTextFile } from '../base/text-file.ts';
import { JSONL_NAME, Script } from '../store/script.ts';
import type { Workspace } from '../store/store.ts';
import type { Tape } from '../store/tape.ts';
import { parseJsonl } from '../wire/jsonl.ts';
import type { Profile } from '../wire/profile.ts';

/** Inputs to replay, and the recording that they come from, if they come from one. */
export interface ReplaySource {
  script: Script;
  tape: Tape | undefined;
}

async function readJsonlScript(path: string, profile: Profile, warn: Warn): Promise<Script> {
  return Script.ofBatches(path, parseJsonl(await readTextFile(path, warn), path, profile, warn));
}

/** Opens a tape, or reads a JSONL file. */
export async function openSource(
  { store, profile, reporter }: Workspace,
  reference: string,
): Promise<ReplaySource & AsyncDisposable> {
  if (JSONL_NAME.test(reference)) {
    return {
      script: await readJsonlScript(reference, profile, reporter.warn),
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
