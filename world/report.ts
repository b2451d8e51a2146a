import { plural } from '../base/units.ts';
import { clip, describeMoment, fold, printable, type TextStyle } from '../base/wording.ts';
import { describeValues } from '../differ/report.ts';
import type { WorldChange, WorldCoverage, WorldDivergence } from './result.ts';
import { shortName } from './types.ts';
import type { Writer } from './writers/writer.ts';

const ON_ONE_SCREEN = { changes: 3, width: 116 };

const NO_LINE = '    no one line could be proved to write it: "sr-tape show --history" lists all that do';

const fit = (line: string, { showsAll }: TextStyle): string =>
  printable(showsAll ? line : clip(line, ON_ONE_SCREEN.width));

export function describeWriter({ file, line, function: name, system }: Writer): string {
  const [own, outer] = [name, system].map((whole) => whole && shortName(whole));
  const where = [own && own !== outer && `in ${own}`, outer && `in the system ${outer}`];
  return [`${file}:${line}`, ...where.filter(Boolean)].join(', ');
}

function writerLines(lead: string, writer: Writer, style: TextStyle): string[] {
  const others = writer.calls.filter(({ file, line }) => file !== writer.file || line !== writer.line);
  return [
    `    ${lead} ${describeWriter(writer)}`,
    ...(writer.source ? [`      | ${writer.source}`] : []),
    ...(others.length > 0 ? [`      by way of ${others.map(({ file, line }) => `${file}:${line}`).join(', ')}`] : []),
  ].map((line) => fit(line, style));
}

function formatWorldChange(change: WorldChange, isFirst: boolean, style: TextStyle): string[] {
  const { path, kind, writtenAt, expectedWrittenAt } = change;
  const isSameLine = writtenAt?.source === expectedWrittenAt?.source;
  const lead = writtenAt ? 'the other run wrote it at' : 'only the other run changes it at';
  return [
    `  ${clip(path, 200)}  ${kind}  ${describeValues(change, style)}`,
    ...(writtenAt ? writerLines('written at', writtenAt, style) : []),
    ...(isFirst && !writtenAt && !expectedWrittenAt ? [NO_LINE] : []),
    ...(expectedWrittenAt && !isSameLine ? writerLines(lead, expectedWrittenAt, style) : []),
  ];
}

export const worldHeadline = ({ step, tick }: WorldDivergence): string =>
  `the world first differs at ${describeMoment(step, tick)}`;

export function formatWorldChanges({ changes, omittedChanges }: WorldDivergence, style: TextStyle): string[] {
  const shown = style.showsAll ? changes : changes.slice(0, ON_ONE_SCREEN.changes);
  return [
    ...shown.flatMap((change, index) => formatWorldChange(change, index === 0, style)),
    ...fold([], 0, style, changes.length - shown.length + omittedChanges),
  ];
}

export function formatWorldDivergence(divergence: WorldDivergence | null | undefined, style: TextStyle): string[] {
  return divergence ? [worldHeadline(divergence).replace('t', 'T'), ...formatWorldChanges(divergence, style)] : [];
}

/** What a verdict rests on. */
export function describeCompared(world: WorldCoverage | null): string {
  if (!world) return 'snapshots alone';
  return world.comparedWith === 'itself'
    ? "snapshots, and the world between this build's runs"
    : 'snapshots and the world';
}

export function formatLeftOut(worlds: WorldCoverage[], style: TextStyle): string[] {
  const all = (key: 'unread' | 'onlyActual' | 'onlyExpected' | 'retyped'): string[] => [
    ...new Set(worlds.flatMap((world) => world[key])),
  ];
  const lists: [string, string[]][] = [
    ['Not read', worlds.length > 0 ? [...all('unread'), 'Locals', 'statics'] : []],
    ['Not compared, since only this build has it', all('onlyActual')],
    ['Not compared, since only the other has it', all('onlyExpected')],
    ['Not compared, since its type has changed', all('retyped')],
  ];
  return lists.flatMap(([label, names]) => {
    const line = printable(`  ${label}: ${names.join('; ')}`);
    const shown = fit(line, style);
    return names.length === 0 ? [] : [shown === line ? line : `${shown} (${names.length} in all; --all shows them)`];
  });
}

export function formatCoverage(world: WorldCoverage | null | undefined, style: TextStyle): string[] {
  if (!world) return [];
  const ids = world.hasIds ? '' : ' Entities were matched by what they hold: profile.world.id can name their id.';
  return [
    `World: ${plural(world.types, 'type')} compared on ${plural(world.steps, 'step')}.${ids}`,
    ...formatLeftOut([world], style),
  ];
}
