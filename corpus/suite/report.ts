import { markdownTable, markdownText } from '../../base/markdown.ts';
import { formatDuration, plural } from '../../base/units.ts';
import { clip, describeMoment, printable, type TextStyle, table } from '../../base/wording.ts';
import { formatChanges } from '../../differ/report.ts';
import { formatVerdict } from '../../verdict/report.ts';
import type { ReplayResult, Verdict } from '../../verdict/result.ts';
import type { Profile } from '../../wire/profile.ts';

export interface SuiteEntry {
  file: string;
  /** `error` is for a tape that could not be replayed at all. */
  verdict: Verdict | 'error';
  durationMs: number;
  error: string | null;
  result: ReplayResult | null;
  /** The report that was written for it. */
  html: string | null;
  updated: boolean;
}

export const passes = ({ verdict, updated }: SuiteEntry): boolean => verdict === 'identical' || updated;
export const isUndecided = ({ verdict, updated }: SuiteEntry): boolean =>
  !updated && (verdict === 'inconclusive' || verdict === 'error');

function summarise({ result, error }: SuiteEntry): string {
  const divergence = result?.firstDivergence;
  if (divergence && result.verdict !== 'inconclusive')
    return `${describeMoment(divergence.step, divergence.tick)}, ${divergence.changes[0]?.path}`;
  return (error ?? result?.reason ?? '').split('\n')[0] ?? '';
}

function tally(entries: SuiteEntry[]): string {
  const [undecided, updated] = [entries.filter(isUndecided).length, entries.filter((entry) => entry.updated).length];
  const passed = entries.filter(passes).length;
  const parts = [`${passed - updated} passed`, `${entries.length - passed - undecided} failed`];
  return [
    ...parts,
    ...(undecided > 0 ? [`${undecided} undecided`] : []),
    ...(updated > 0 ? [`${updated} updated`] : []),
  ].join(', ');
}

const rowOf = (entry: SuiteEntry): string[] => [
  printable(entry.file),
  entry.updated ? 'updated' : entry.verdict,
  String(entry.result?.steps ?? ''),
  formatDuration(entry.durationMs),
  clip(summarise(entry), 100),
];

const HEADING = ['Tape', 'Verdict', 'Steps', 'Time', 'Where'];

export function formatSuite(entries: SuiteEntry[], style: TextStyle): string {
  const details = entries.flatMap(({ file, result, html }) => {
    const lines = [
      ...(result?.firstDivergence ? formatChanges(result.firstDivergence, style) : []),
      ...(html ? [`  See ${html}`] : []),
    ];
    return lines.length > 0 ? ['', printable(file), ...lines] : [];
  });
  return `${[...table([HEADING, ...entries.map(rowOf)]), ...details, '', tally(entries)].join('\n')}\n`;
}

const MARKDOWN_DETAILS_MAX = 20;

export function formatSuiteMarkdown(entries: SuiteEntry[], build: string, profile: Profile): string {
  const failures = entries.filter((entry) => !passes(entry));
  // An indented block cannot be ended by anything in it.
  const details = failures
    .slice(0, MARKDOWN_DETAILS_MAX)
    .map((entry) => `#### ${markdownText(entry.file)}\n\n${reportOf(entry, profile).replace(/^(?=.)/gm, '    ')}`);
  const title = `### ${plural(entries.length, 'tape')} against ${markdownText(build)}: ${tally(entries)}\n`;
  return [title, markdownTable(HEADING, [...failures, ...entries.filter(passes)].map(rowOf)), ...details].join('\n');
}

function reportOf({ result, error }: SuiteEntry, profile: Profile): string {
  return result ? formatVerdict(result, profile) : `${error}\n`;
}

function xml(text: string): string {
  const allowed = text.replace(/[^\n]+/g, printable).replace(/[\ufffe\uffff]|\p{Cs}/gu, '\ufffd');
  return allowed.replace(/[<>&"]/g, (character) => `&#${character.charCodeAt(0)};`);
}

export function formatJunit(entries: SuiteEntry[], build: string, profile: Profile): string {
  const seconds = (ms: number): string => (ms / 1000).toFixed(3);
  const cases = entries.map((entry) => {
    const start = `    <testcase classname="sr-tape" name="${xml(entry.file)}" time="${seconds(entry.durationMs)}"`;
    if (passes(entry)) return `${start}/>`;
    const tag = isUndecided(entry) ? 'error' : 'failure';
    const message = xml(`${entry.verdict}: ${summarise(entry)}`);
    return `${start}>\n      <${tag} type="${entry.verdict}" message="${message}">${xml(reportOf(entry, profile))}</${tag}>\n    </testcase>`;
  });
  const errors = entries.filter(isUndecided).length;
  const counts = `tests="${entries.length}" failures="${entries.length - entries.filter(passes).length - errors}" errors="${errors}"`;
  const time = seconds(entries.reduce((sum, { durationMs }) => sum + durationMs, 0));
  const suite = `  <testsuite name="${xml(`sr-tape against ${build}`)}" ${counts} time="${time}">`;
  return `${['<?xml version="1.0" encoding="UTF-8"?>', `<testsuites ${counts}>`, suite, ...cases, '  </testsuite>', '</testsuites>'].join('\n')}\n`;
}
