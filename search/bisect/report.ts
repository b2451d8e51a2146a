import { plural } from '../../base/units.ts';
import { describeInput, describeMoment, fold, type TextStyle } from '../../base/wording.ts';
import { formatChanges } from '../../verdict/report.ts';
import type { BisectResult, ShrinkResult } from './result.ts';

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

export function formatShrink(result: ShrinkResult, next: string, style: TextStyle): string {
  const { before, after, isMinimal, verified, out, fault, tries } = result;
  const sizeOf = ({ inputs, steps }: ShrinkResult['after']): string =>
    `${plural(inputs, 'input')} in ${plural(steps, 'step')}`;
  const inputs = result.inputs.map(
    ({ step, inputs: batch }) => `  step ${step}  ${batch.map(describeInput).join(', ')}`,
  );
  const check = verified
    ? 'Read back, it shows the fault again.'
    : 'Read back, it did not show the fault, which may come only now and then.';
  return `${[
    `${isMinimal ? 'shrunk' : 'interrupted, with the best so far'}: ${sizeOf(after)}, from ${sizeOf(before)}`,
    `The fault: ${fault}.`,
    ...fold(inputs, 12, style),
    `Wrote ${out} after ${plural(tries, 'try', 'tries')}.${isMinimal ? ` ${check}` : ''}`,
    `Next: ${next}`,
  ].join('\n')}\n`;
}
