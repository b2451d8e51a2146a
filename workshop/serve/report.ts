import { plural } from '../../base/units.ts';
import { clip, fold } from '../../base/wording.ts';
import type { SentInput, Served } from './serve.ts';

const DIFFERENCES_SHOWN = 15;

export function formatServed({ firstStep, steps, differences }: Served): string {
  const describe = (input: SentInput | null): string =>
    input ? `${clip(input.action, 60)} for step ${input.step}` : 'nothing';
  const lines = differences.map(
    ({ recorded, sent }) => `  recorded ${describe(recorded)}; the client sent ${describe(sent)}`,
  );
  const outcome =
    differences.length === 0
      ? 'match the recorded ones'
      : `differ from the recorded ones in ${plural(differences.length, 'place')}`;
  const listed = fold(lines, DIFFERENCES_SHOWN, { flagForAll: '--json' });
  return `${[`Played ${plural(steps, 'step')} from step ${firstStep}. The client's inputs ${outcome}.`, ...listed].join('\n')}\n`;
}
