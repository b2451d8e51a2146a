import { createReadStream } from 'node:fs';
import { realPathOf } from '../../base/paths.ts';
import { describeChanged, type SeenFiles } from '../../base/seen-files.ts';
import { exportTape } from '../../store/care/share.ts';
import { writeFileWhole } from '../../store/outputs.ts';
import type { Workspace } from '../../store/store.ts';
import { keepOld } from '../keep-old.ts';
import type { SuiteEntry } from './entry.ts';

/** Puts each entry's draft in place of its file, unless the file is no longer the one that was replayed. */
export async function replaceTapes(
  workspace: Workspace,
  entries: SuiteEntry[],
  draftOf: (file: string) => string,
  seen: SeenFiles,
): Promise<void> {
  // Links can give one file several entries.
  const replaced = new Map<string, SuiteEntry>();
  for (const entry of entries) {
    const { file } = entry;
    const twin = replaced.get(realPathOf(file));
    if (twin) {
      [entry.updated, entry.kept] = [true, twin.kept];
      continue;
    }
    // Packing and keeping take long, so they come before the last look at the file.
    const { out } = await exportTape(workspace, draftOf(file), `${draftOf(file)}.packed`);
    const kept = await keepOld(file, workspace.store);
    if (await seen.hasChanged(file)) {
      entry.refusal = describeChanged('its file');
      continue;
    }
    await writeFileWhole(file, createReadStream(out), true);
    [entry.updated, entry.kept] = [true, kept];
    replaced.set(realPathOf(file), entry);
  }
}
