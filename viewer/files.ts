// Writes the pages that need no server. A failure is only reported, so that it never costs the verdict.
import { messageOf } from '../base/error.ts';
import type { Warn } from '../base/reporter.ts';
import { writeFileWhole } from '../store/outputs.ts';
import type { PageWriter } from '../verdict/result.ts';
import type { HuntPage, SuitePage } from './model.ts';

async function write(path: string, warn: Warn, make: () => Promise<string>): Promise<string[]> {
  try {
    await writeFileWhole(path, await make());
    return [];
  } catch (error) {
    const message = `${path} was not written. ${messageOf(error)}`;
    warn(message);
    return [message];
  }
}

export const writePage: PageWriter = (path, { summary, expected, actual, criteria }, warn) =>
  write(path, warn, async () => {
    const [{ offlineDocument }, { Pair }] = await Promise.all([import('./offline.ts'), import('./pair.ts')]);
    const tapes = actual ? [expected ?? [], actual].flat() : [];
    return offlineDocument(new Pair(tapes, criteria, summary));
  });

export function writeSummaryPage(
  path: string,
  page: { suite: SuitePage } | { hunt: HuntPage },
  warn: Warn,
): Promise<string[]> {
  return write(path, warn, async () => {
    const [{ pack }, { pageDocument }] = await Promise.all([import('./offline.ts'), import('./document.ts')]);
    return pageDocument('suite' in page ? pack('suite', page.suite) : pack('hunt', page.hunt));
  });
}
