// Stores the verdict's run with its cause, and writes its page.

import { resolve } from 'node:path';
import { masked } from '../../base/secrets.ts';
import { readTextFile } from '../../base/text-file.ts';
import { git } from '../../builds/git.ts';
import { rulesOf } from '../../config/project.ts';
import type { Quote, StoredResult } from '../../store/result.ts';
import { keepRuns } from '../../verdict/keep.ts';
import { clipLines, pageContentOf, summaryOf } from '../../verdict/report/summary.ts';
import type { PageWriter } from '../../verdict/result.ts';
import type { Diagnosis } from './diagnosis.ts';
import { commandsAfterWhy, formatWhy, placeOf } from './report.ts';
import type { Site, WhyResult } from './result.ts';

const LINES_AROUND = 4;
const QUOTED_MAX = { sites: 12, lines: 40 };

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
    quotes: await Promise.all(sites.slice(0, QUOTED_MAX.sites).map(quoteOf)),
  };
  const context = { ...project, rules: rulesOf(project, options), next: commandsAfterWhy(why, tape, options, project) };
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

/** The build may be of another revision than the checkout, so the lines around are shown only where the line itself is the same. */
async function quoteOf(site: Site): Promise<Quote> {
  const { file, line, lastLine = line, source } = site;
  const top = await git('.', 'rev-parse', '--show-toplevel').catch(() => '.');
  const all = (await readTextFile(resolve(top, file)).catch(() => '')).split(/\r?\n/);
  const first = Math.max(1, line - LINES_AROUND);
  const around = all.slice(first - 1, Math.min(lastLine + LINES_AROUND, first + QUOTED_MAX.lines));
  const [from, texts] = all[line - 1]?.trim() === source ? [first, around] : [line, source === null ? [] : [source]];
  const lines = texts.map((text, index) => ({
    number: from + index,
    text: clipLines(masked(text)),
    isGuilty: from + index >= line && from + index <= lastLine,
  }));
  return { title: placeOf(site), lines };
}
