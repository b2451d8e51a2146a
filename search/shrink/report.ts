import { plural } from '../../base/units.ts';
import { fold, type TextStyle } from '../../base/wording.ts';
import type { StepInputs } from '../../verdict/result.ts';
import { describeInput } from '../../wire/jsonl.ts';
import type { Profile } from '../../wire/profile.ts';
import type { ShrinkResult } from './shrink.ts';

export function formatShrink(result: ShrinkResult, profile: Profile, next: string, style: TextStyle): string {
  const { before, after, isMinimal, verified, out, fault, tries } = result;
  const sizeOf = ({ inputs, steps }: ShrinkResult['after']): string =>
    `${plural(inputs, 'input')} in ${plural(steps, 'step')}`;
  const inputs = formatStepInputs(result.inputs, profile);
  const check = verified
    ? 'Read back, it shows the fault again.'
    : (result.reason ?? 'Read back, it did not show the fault, which may come only now and then.');
  return `${[
    `${isMinimal ? 'shrunk' : 'interrupted, with the best so far'}: ${sizeOf(after)}, from ${sizeOf(before)}`,
    `The fault: ${fault}.`,
    ...fold(inputs, 12, style),
    `Wrote ${out} after ${plural(tries, 'try', 'tries')}.${isMinimal ? ` ${check}` : ''}`,
    `Next: ${next}`,
  ].join('\n')}\n`;
}

export function formatStepInputs(steps: StepInputs[], profile: Profile): string[] {
  return steps.map(
    ({ step, inputs }) => `  step ${step}  ${inputs.map((input) => describeInput(input, profile)).join(', ')}`,
  );
}
