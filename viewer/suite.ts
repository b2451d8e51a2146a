import { basename } from 'node:path';
import { maskedLine } from '../base/secrets.ts';
import { plural } from '../base/units.ts';
import { printable } from '../base/wording.ts';
import { passes } from '../corpus/suite/entry.ts';
import { closingLines, outcomeOf, reportOf, type SuiteResult, summarise, tallyOf } from '../corpus/suite/report.ts';
import { describeChange } from '../corpus/suite/review.ts';
import type { Profile } from '../wire/profile.ts';
import type { SuitePage } from './model.ts';

export function suitePage(suite: SuiteResult, build: string, profile: Profile): SuitePage {
  const { ok, tapes, changes } = suite;
  return {
    title: `${plural(tapes.length, 'tape')} against ${printable(maskedLine(build))}: ${tallyOf(suite)}`,
    ok,
    summary: suite.summary ?? [],
    changes: changes.map((change) => ({ text: describeChange(change), files: change.files })),
    tapes: [...tapes.filter((entry) => !passes(entry)), ...tapes.filter(passes)].map((entry) => ({
      file: entry.file,
      outcome: outcomeOf(entry),
      where: summarise(entry),
      page: entry.html && basename(entry.html),
      report: reportOf(entry, profile),
    })),
    notes: closingLines(suite, { showsAll: true }).join('\n'),
  };
}
