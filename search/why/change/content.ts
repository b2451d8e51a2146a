// The commit behind a change of content. The code may have changed with it, so only the history can say which is to blame.
import { realPathOf } from '../../../base/paths.ts';
import { checkoutOf } from '../../../runtime/files/roots.ts';
import { git } from '../../../runtime/git.ts';
import type { BuildResolver } from '../../../runtime/resolver.ts';
import type { Decision } from '../../../verdict/decide.ts';
import type { StartDifference } from '../../../verdict/start.ts';
import type { Fault } from '../../fault.ts';
import type { Inquiry } from '../inquiry.ts';
import type { Labs } from '../labs.ts';
import { shownPathOf } from '../restorations.ts';
import { findChange } from './change.ts';

interface ContentFault {
  labs: Labs;
  decision: Decision;
  fault: Fault;
  /** The differences that the cause `file` names. */
  guilty: StartDifference[];
}

export async function traceContentChange(
  inquiry: Inquiry,
  resolver: BuildResolver,
  { labs, decision: { reference, starts }, fault, guilty }: ContentFault,
): Promise<void> {
  const { causes, known, runner, options } = inquiry;
  const [byFile, goodCommit] = [causes.find(({ cause }) => cause === 'file'), reference?.header.server.gitCommit];
  if (!byFile || !reference || !goodCommit || guilty.some(({ kind }) => kind !== 'file')) return;
  if (!(await Promise.all(guilty.map(({ path }) => isChangedSince(goodCommit, path)))).includes(true)) return;
  const { moreRemain } = known;
  known.moreRemain = false;
  await findChange(inquiry, resolver, { fault, reference, goodCommit, cargo: await labs.cargo(), options });
  const byCommit = causes.find(({ cause }) => cause === 'code-change');
  const holdsAllHunks = (files: StartDifference[]): boolean =>
    known.hunks.length > 0 &&
    known.hunks.every(({ file }) => files.some(({ path }) => path && shownPathOf(path, runner.build) === file));
  if (byCommit && !holdsAllHunks(guilty)) {
    // The old file only made up for another change.
    causes.splice(causes.indexOf(byFile), 1);
    if (holdsAllHunks(starts?.differences ?? [])) byCommit.cause = 'file';
    return;
  }
  known.moreRemain ||= moreRemain;
  if (!byCommit) return;
  causes.splice(causes.indexOf(byCommit), 1);
  byFile.summary += `; ${byCommit.summary}`;
}

async function isChangedSince(commit: string, path: string | undefined): Promise<boolean> {
  const real = path && realPathOf(path);
  const top = real && checkoutOf(real);
  if (!real || !top || !/^[0-9a-f]+$/.test(commit)) return false;
  const words = ['--literal-pathspecs', 'diff-tree', '-r', '--name-only', commit, 'HEAD', '--', real];
  return (await git(top, ...words).catch(() => '')) !== '';
}
