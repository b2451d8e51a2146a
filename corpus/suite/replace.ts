import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { describeChanged, type SeenFiles } from '../../base/seen-files.ts';
import { exportTape } from '../../store/care/share.ts';
import { writeFileWhole } from '../../store/outputs.ts';
import type { Store, Workspace } from '../../store/store.ts';
import { keepOld } from '../keep-old.ts';
import type { SuiteEntry } from './entry.ts';

/** Puts a draft in place of its entry's file, unless the file is no longer the one that was replayed. */
export async function replaceTape(
  workspace: Workspace,
  entry: SuiteEntry,
  draft: string,
  seen: SeenFiles,
): Promise<void> {
  const [{ file }, { store }] = [entry, workspace];
  // Packing and keeping take long, so they come before the last look at the file.
  const { out } = await exportTape(workspace, draft, `${draft}.packed`);
  const kept = (await seen.hasChanged(file)) ? null : await keepOld(file, store);
  if (!(await seen.hasChanged(file))) await writeFileWhole(file, createReadStream(out), true);
  // Another update, or this one through a link, may have made the very same change.
  else if ((await digestOf(store, file).catch(() => undefined)) !== (await digestOf(store, draft))) {
    entry.refusal = describeChanged('its file');
    return;
  }
  [entry.updated, entry.kept] = [true, kept];
}

/** Of a tape's inputs, snapshots and world. Its id and times differ from run to run. */
async function digestOf(store: Store, path: string): Promise<string> {
  await using tape = await store.open(path);
  const hash = createHash('sha256').update(`${tape.summary.world?.startDigest} ${tape.summary.world?.digest}`);
  for await (const { kind, step, data } of tape.records())
    if (kind === 'input' || kind === 'snapshot') hash.update(`${kind} ${step} ${data.length} `).update(data);
  return hash.digest('hex');
}
