import { plural } from '../../base/units.ts';
import { describeMoment, type TextStyle } from '../../base/wording.ts';
import { formatChanges } from '../../differ/report.ts';
import type { BisectResult } from './bisect.ts';

export function formatBisect(result: BisectResult, next: string[], style: TextStyle): string {
  const { commit, reason, candidates, firstDivergence, replay, tested } = result;
  const subjectOf = (hash: string): string => tested.find((known) => known.commit === hash)?.subject ?? '';
  const lines = commit ? [`first bad commit: ${commit}`, `  ${subjectOf(commit)}`] : [`inconclusive: ${reason}`];
  if (!commit) lines.push(...candidates.map((hash) => `  ${hash} ${subjectOf(hash)}`));
  if (firstDivergence) {
    lines.push(
      `${replay?.verdict}: first visible divergence at ${describeMoment(firstDivergence.step, firstDivergence.tick)}`,
    );
    lines.push(...formatChanges(firstDivergence, style));
  } else if (replay?.reason) {
    lines.push(`${replay.verdict}: ${replay.reason}`, ...(replay.failure?.stderr ?? []).map((line) => `  | ${line}`));
  }
  lines.push(...(replay?.hints ?? []).map(({ message }) => `Hint: ${message}`));
  const skipped = tested.filter(({ outcome }) => outcome === 'skipped').length;
  lines.push(
    `Tested ${plural(tested.length, 'commit')}${skipped > 0 ? `, of which ${skipped} could not be judged` : ''}.`,
  );
  return `${[...lines, ...next.map((command) => `Next: ${command}`)].join('\n')}\n`;
}
