import { markdownTable } from '../../base/markdown.ts';
import { formatDuration } from '../../base/units.ts';
import { printable } from '../../base/wording.ts';
import { overlapZone } from '../../wire/inspect.ts';
import { markerOf } from '../../wire/markers.ts';
import { actionShape, type Direction, type Profile } from '../../wire/profile.ts';
import type { Integer } from '../../wire/value.ts';
import { integerMarker } from '../../wire/write.ts';
import { BOUNDARY_VALUES } from './boundary-values.ts';
import type { Traits } from './traits.ts';

export interface CoverageGroup {
  group: 'actions' | 'markers' | 'overlap zones' | 'boundary values';
  covered: string[];
  missing: { items: string[]; play: string }[];
}

/** Something to cover, and what to play for it. */
type Wanted = [item: string, play: string];

/** About a day of play. Later ticks are for `fixtures boundaries` to cover. */
const TICKS_WITHIN_REACH = 2_000_000;

export function coverageOf(all: Traits[], direction: Direction, profile: Profile): CoverageGroup[] {
  const seen = (key: 'actions' | 'markers' | 'zones' | 'boundaries'): string[] =>
    all.flatMap((traits) => [...traits[key]].map(String));
  const values = [...BOUNDARY_VALUES];
  const reach = (value: Integer, how: string): string => {
    if (value < 0 || value > TICKS_WITHIN_REACH) return 'out of reach in play: "sr-tape fixtures boundaries" covers it';
    const when = `${formatDuration(Number(value) * profile.sleepMs)} into a session`;
    return direction === 'client'
      ? `hold a key down ${how} tick ${value}, ${when}`
      : `play past tick ${value}, ${when}`;
  };
  // Each is wanted for the first value that has it.
  const firstWith = (nameOf: (value: Integer) => string | undefined): Wanted[] =>
    values.flatMap((value, index) => {
      const name = nameOf(value);
      return name && values.findIndex((other) => nameOf(other) === name) === index
        ? [[name, reach(value, 'after')]]
        : [];
    });
  const nearestEdge = (value: Integer): Integer => {
    if (value < 0 || value > TICKS_WITHIN_REACH) return value;
    return value > 1 ? 2 ** Math.round(Math.log2(Number(value))) : 0;
  };
  const action = actionShape(profile);
  const actions = action.kind === 'enum' ? [...action.variants.keys()] : [];
  const dialect = direction === 'client' ? 'godot' : 'rust';
  const wantedActions = actions.map((name): Wanted => [name, 'use each once']);
  const wantedMarkers = firstWith((value) => markerOf(integerMarker(value, dialect)).name);
  const wantedValues = values.map((value): Wanted => [String(value), reach(nearestEdge(value), 'around')]);
  return [
    ...(direction === 'client' ? [group('actions', seen('actions'), wantedActions)] : []),
    group('markers', seen('markers'), wantedMarkers),
    group('overlap zones', seen('zones'), firstWith(overlapZone)),
    group('boundary values', seen('boundaries'), wantedValues),
  ];
}

function group(name: CoverageGroup['group'], seen: string[], wanted: Wanted[]): CoverageGroup {
  const covered = new Set(seen);
  const missing = new Map<string, string[]>();
  for (const [item, play] of wanted) if (!covered.has(item)) missing.set(play, [...(missing.get(play) ?? []), item]);
  const inOrder = new Set([
    ...wanted.map(([item]) => item).filter((item) => covered.has(item)),
    ...[...covered].sort(),
  ]);
  return { group: name, covered: [...inOrder], missing: [...missing].map(([play, items]) => ({ items, play })) };
}

export function coverageRows(coverage: CoverageGroup[]): string[][] {
  return coverage.flatMap(({ group: name, covered, missing }) => [
    [name, 'covered', covered.map((item) => printable(item.slice(0, 40))).join(', ') || 'none', ''],
    ...missing.map(({ items, play }) => ['', 'missing', items.join(', '), play]),
  ]);
}

export function formatCoverageMarkdown(coverage: CoverageGroup[]): string {
  return `# What these fixtures cover\n\n${markdownTable(['Group', 'State', 'Items', 'What to play'], coverageRows(coverage))}`;
}
