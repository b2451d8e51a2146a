// Stores the verdict's run with its cause, and writes its page.

import type { Site } from '../../builds/sites.ts';
import { quoteOf } from '../../builds/sites.ts';
import { rulesOf } from '../../config/project.ts';
import type { StoredResult } from '../../store/result.ts';
import { keepRuns } from '../../verdict/keep.ts';
import { clipLines, pageContentOf, summaryOf } from '../../verdict/report/summary.ts';
import type { PageWriter } from '../../verdict/result.ts';
import { quoteWriters } from '../../world/result.ts';
import type { Diagnosis } from './diagnosis.ts';
import { commandsAfterWhy, formatWhy } from './report.ts';
import type { WhyResult } from './result.ts';

const QUOTED_MAX = 12;

export async function keepCause(
  diagnosis: Diagnosis,
  why: WhyResult,
  tape: string,
  writePage: PageWriter,
): Promise<void> {
  const { project, options, start } = diagnosis;
  if (!start) return;
  const sites = [why, ...why.otherCauses].flatMap((proved) => proved.sites.flatMap(withCallers));
  const cause = {
    kind: why.cause,
    text: clipLines(formatWhy(why, project.profile, [], {})),
    quotes: await Promise.all(sites.slice(0, QUOTED_MAX).map(quoteOf)),
  };
  const context = {
    ...project,
    writers: await quoteWriters(why.worldDivergence),
    rules: rulesOf(project, options),
    next: commandsAfterWhy(why, tape, options, project),
  };
  const summarise = (): StoredResult => ({ ...summaryOf(start.result, context), cause });
  if (why.cause !== 'none') await keepRuns(project, { ...start, summarise });
  [why.run, why.unsaved] = [start.result.run, start.result.unsaved];
  if (options.html === undefined) return;
  const content = pageContentOf(start.decision, start.subject, summarise());
  why.unsaved.push(...(await writePage(options.html, content, project.reporter.warn)));
}

function withCallers(site: Site): Site[] {
  return [site, ...(site.calledFrom ? withCallers(site.calledFrom) : [])];
}
