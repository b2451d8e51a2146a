// The commit behind a change of content. The code may have changed with it, so only the history can say which is to blame.

import { isInside, realPathOf } from '../../../base/paths.ts';
import { checkoutOf, pathOf, rootsAt } from '../../../builds/files/roots.ts';
import { hasProgramName } from '../../../builds/files/saves.ts';
import { git } from '../../../builds/git.ts';
import type { BuildResolver } from '../../../builds/resolver.ts';
import type { Fault } from '../../../replayer/fault.ts';
import { startStateOf } from '../../../store/start-state.ts';
import type { Decision } from '../../../verdict/decide.ts';
import type { StartDifference } from '../../../verdict/start.ts';
import type { Diagnosis } from '../diagnosis.ts';
import type { ProbedBuilds } from '../probed-builds.ts';
import { shownPathOf } from '../restorations.ts';
import { findChange } from './change.ts';

interface ContentFault {
  probedBuilds: ProbedBuilds;
  decision: Decision;
  fault: Fault;
  /** The differences that the cause `file` names. */
  guilty: StartDifference[];
}

export async function traceContentChange(
  diagnosis: Diagnosis,
  resolver: BuildResolver,
  { probedBuilds, decision: { reference }, fault, guilty }: ContentFault,
): Promise<void> {
  const { causes, known, options } = diagnosis;
  const [byFile, goodCommit] = [causes.find(({ cause }) => cause === 'file'), reference?.header.server.gitCommit];
  if (!byFile || !reference || !goodCommit || guilty.some(({ kind }) => kind !== 'file')) return;
  if (!(await Promise.all(guilty.map(({ path }) => isChangedSince(goodCommit, path)))).includes(true)) return;
  const before = { moreRemain: known.moreRemain, missing: [...known.missing], hunks: known.hunks };
  known.moreRemain = false;
  await findChange(diagnosis, resolver, { fault, reference, goodCommit, cargo: await probedBuilds.cargo(), options });
  const byCommit = causes.find(({ cause }) => cause === 'code-change');
  const paths = guilty.flatMap(({ path }) => path ?? []);
  if (!byCommit) known.moreRemain = before.moreRemain;
  // The old file only made up for another change.
  else if (!holdsAllHunks(diagnosis, paths)) causes.splice(causes.indexOf(byFile), 1);
  else {
    // The lines were proved on the user's own build, so of the history only the commit is needed.
    Object.assign(known, before);
    causes.splice(causes.indexOf(byCommit), 1);
    if (known.commit) byFile.summary += `; ${byCommit.summary}`;
  }
}

/** A change that the history shows is one of content if the run reads or looks for all of its files. */
export async function nameContentChange(diagnosis: Diagnosis): Promise<void> {
  const byCommit = diagnosis.causes.find(({ cause }) => cause === 'code-change');
  const { run, starts } = diagnosis.start?.decision ?? {};
  if (!byCommit || !run) return;
  const { start, files } = await startStateOf(run.tape);
  const read = [...files.values()].filter(({ name, kind }) => kind === 'file' && !hasProgramName(name));
  const differing = starts?.differences ?? [];
  const paths = [...read.map(({ name }) => pathOf(name, rootsAt(start))), ...differing.map(({ path }) => path)];
  const known = paths.filter((path) => path !== undefined);
  if (!holdsAllHunks(diagnosis, known)) return;
  byCommit.cause = 'file';
  diagnosis.explainedFrom = Math.min(diagnosis.explainedFrom, diagnosis.failsAt ?? 0);
}

/** `paths` are files or folders. */
function holdsAllHunks({ known: { hunks }, runner }: Diagnosis, paths: string[]): boolean {
  const names = paths.map((path) => shownPathOf(path, runner.build));
  return hunks.length > 0 && hunks.every(({ file }) => names.some((name) => isInside(name, file)));
}

async function isChangedSince(commit: string, path: string | undefined): Promise<boolean> {
  const real = path && realPathOf(path);
  const top = real && checkoutOf(real);
  if (!real || !top || !/^[0-9a-f]+$/.test(commit)) return false;
  const words = ['--literal-pathspecs', 'diff-tree', '-r', '--name-only', commit, 'HEAD', '--', real];
  return (await git(top, ...words).catch(() => '')) !== '';
}
