import { plural } from '../../base/units.ts';
import { clip, fold, printable, type TextStyle, table } from '../../base/wording.ts';
import type { Place } from '../../coverage/changes.ts';
import { allUntested, type SuiteCoverage, type Untested } from './coverage.ts';

const SHOWN = { files: 10, places: 10, width: 116 };

export const nameOfPlace = ({ file, line }: Place): string => printable(line === null ? file : `${file}:${line}`);

const countsOf = (lines: number, files: number): string =>
  [lines > 0 && plural(lines, 'changed line'), files > 0 && plural(files, 'changed content file')]
    .filter(Boolean)
    .join(' and ');

/** One sentence, for a suite that had a revision to compare with. */
export function describeUntested(result: Untested): string {
  const { lines = 0, contentFiles = 0 } = result.changed ?? {};
  const places = allUntested(result);
  const unread = places.filter(({ line }) => line === null).length;
  if (lines + contentFiles === 0)
    return result.unmeasured?.length
      ? 'none that could be measured.'
      : 'none. No code that runs has changed, and no content.';
  if (places.length === 0) return `none. The tapes reached ${countsOf(lines, contentFiles)}.`;
  const shares = [
    places.length > unread && `${places.length - unread} of ${countsOf(lines, 0)}`,
    unread > 0 && `${unread} of ${countsOf(0, contentFiles)}`,
  ];
  return `${shares.filter(Boolean).join(', and ')}.`;
}

export function describePlace(place: Place, { untestedParts }: Untested): string {
  const why =
    place.line === null ? ' (no run read it)' : untestedParts?.includes(place) ? ' (only its change never ran)' : '';
  return `${nameOfPlace(place)}${why}`;
}

export function describeUnmeasured({ unmeasured }: Untested, style: TextStyle): string[] {
  const line = `Changed, and not measured: ${unmeasured?.map(nameOfPlace).join(', ')}`;
  return unmeasured?.length ? [style.showsAll ? line : clip(line, SHOWN.width)] : [];
}

export function formatUntested(result: Untested, style: TextStyle): string[] {
  if (!result.changed) return [];
  const lines = allUntested(result).map((place) =>
    clip(`  ${describePlace(place, result)}  ${printable(place.source ?? '')}`.trimEnd(), SHOWN.width),
  );
  return [
    `Untested: ${describeUntested(result)}`,
    ...fold(lines, SHOWN.places, style),
    ...describeUnmeasured(result, style),
  ];
}

/** The files that the tapes leave the most of come first. */
export function formatCoverage(coverage: SuiteCoverage | null, style: TextStyle): string[] {
  if (!coverage) return [];
  const { files, needless } = coverage;
  const sumOf = (key: 'lines' | 'ran'): number => files.reduce((sum, file) => sum + file[key], 0);
  const rows = files
    .toSorted((left, right) => right.lines - right.ran - (left.lines - left.ran))
    .map(({ file, ran, lines, tapes }) =>
      [
        file,
        `${ran} of ${lines}`,
        tapes.length > 2 && !style.showsAll ? plural(tapes.length, 'tape') : tapes.join(', ') || 'no tape',
      ].map(printable),
    );
  return [
    `The tapes ran ${sumOf('ran')} of ${plural(sumOf('lines'), 'line')}:`,
    ...fold(table(rows, '  '), SHOWN.files, style),
    ...(needless.length > 0
      ? [
          'These run no code that the others do not:',
          ...fold(
            needless.map((file) => `  ${printable(file)}`),
            SHOWN.files,
            style,
          ),
        ]
      : []),
  ];
}
