import { plural } from '../../base/units.ts';
import { clip, printable } from '../../base/wording.ts';
import type { Finding } from './findings.ts';
import type { HuntResult } from './hunt.ts';
import type { Reached } from './reach.ts';

const LINE_WIDTH = 116;

export function formatHunt(result: HuntResult, replayCommand: (finding: Finding) => string): string {
  const { findings, unconfirmed } = result;
  const describe = (finding: Finding): string[] => {
    const { kind, step, description, file, inputs, isMinimal } = finding;
    return [
      `${kind} at step ${step}: ${clip(printable(description), 200)}`,
      `  ${file}, ${plural(inputs, 'input')}${isMinimal ? '' : ', not shrunk to the end'}`,
      `  ${replayCommand(finding)}`,
    ];
  };
  const lines = [
    headlineOf(result),
    ...findings.flatMap(describe),
    ...(unconfirmed.length > 0 ? ['Seen, and not confirmed:', ...unconfirmed.flatMap(describe)] : []),
  ];
  return `${lines.join('\n')}\n${formatReach(result)}`;
}

export function headlineOf({ findings, steps, seed, jobs, interrupted }: HuntResult): string {
  const outcome = findings.length === 0 ? 'no findings' : plural(findings.length, 'finding');
  return `${outcome} in ${plural(steps, 'step')}${interrupted ? ', until it was interrupted' : ''} (--seed ${seed} --jobs ${jobs})`;
}

export function formatReach({ states, reached, beyondTapes, kept, notes }: HuntResult): string {
  const lines = [
    `Reached ${plural(states, 'state')} on ${plural(reached.tiles, 'tile')}:`,
    ...formatReached(reached),
    ...(beyondTapes
      ? [
          `The tapes never reached ${plural(beyondTapes.tiles, 'tile')} of those${formatReached(beyondTapes).length > 0 ? ', nor these:' : '.'}`,
          ...formatReached(beyondTapes),
        ]
      : []),
    ...(kept.length > 0 ? [`Kept ${kept.join(', ')}`] : []),
    ...notes.map((note) => `Note: ${note}`),
  ];
  return `${lines.join('\n')}\n`;
}

function formatReached({ tiles: _tiles, ...lists }: Reached): string[] {
  return Object.entries(lists)
    .filter(([, names]) => names.length > 0)
    .map(([kind, names]) => clip(`  ${kind} (${names.length}): ${printable(names.join(', '))}`, LINE_WIDTH));
}
