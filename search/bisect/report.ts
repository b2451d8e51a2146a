import { plural } from '../../base/units.ts';
import { describeMoment, fold, nextLines, type TextStyle } from '../../base/wording.ts';
import { formatChanges } from '../../differ/report.ts';
import { formatHint } from '../../verdict/report/text.ts';
import { formatWorldDivergence } from '../../world/report.ts';
import type { BisectResult } from './bisect.ts';
import { shortHash } from './history.ts';

const CANDIDATES_SHOWN = 12;
const OTHER_FAULTS_SHOWN = 3;

export function formatBisect(result: BisectResult, next: string[], style: TextStyle): string {
  const { commit, reason, candidates, firstDivergence, replay, tested } = result;
  const subjectOf = (hash: string): string => tested.find((known) => known.commit === hash)?.subject ?? '';
  const listed = candidates.map((hash) => `  ${hash} ${subjectOf(hash)}`.trimEnd());
  const lines = commit
    ? [`first bad commit: ${commit}`, `  ${subjectOf(commit)}`]
    : [`inconclusive: ${reason}`, ...fold(listed, CANDIDATES_SHOWN, style)];
  if (firstDivergence) {
    lines.push(
      `${replay?.verdict}: first visible divergence at ${describeMoment(firstDivergence.step, firstDivergence.tick)}`,
    );
    lines.push(...formatChanges(firstDivergence, style));
  } else if (replay?.reason) {
    lines.push(`${replay.verdict}: ${replay.reason}`, ...(replay.failure?.stderr ?? []).map((line) => `  | ${line}`));
  }
  lines.push(...formatWorldDivergence(result.worldDivergence, style));
  lines.push(...(replay?.hints ?? []).flatMap(formatHint));
  lines.push(...fold(result.otherFaults.map(describeOther), OTHER_FAULTS_SHOWN, style));
  lines.push(...result.notes.map((note) => `Note: ${note}`));
  const skipped = tested.filter(({ outcome }) => outcome === 'skipped').length;
  const unjudged = skipped > 0 ? `, of which ${skipped} could not be judged` : '';
  lines.push(
    `Tested ${plural(tested.length, 'commit')}${unjudged}, in ${plural(result.runs, 'run')}.${certainty(result)}`,
  );
  return `${[...lines, ...nextLines(next)].join('\n')}\n`;
}

function describeOther({
  description,
  step,
  commits: [first = '', ...others],
}: BisectResult['otherFaults'][number]): string {
  const where = `${shortHash(first)}${others.length > 0 ? ` and ${others.length} more` : ''}`;
  return `Another failure, at ${where}: ${description}, at step ${step}.`;
}

function certainty({ fault, confidence }: BisectResult): string {
  if (!fault || confidence === null) return '';
  const rate = fault.rate === 1 ? 'every run' : `about ${Math.round(100 * fault.rate)} % of runs`;
  return ` The fault shows in ${rate}. Confidence: ${Math.floor(Math.min(confidence, 0.9999) * 10_000) / 100} %.`;
}
