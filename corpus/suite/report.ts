import { markdownTable, markdownText } from '../../base/markdown.ts';
import { formatDuration, plural } from '../../base/units.ts';
import { clip, describeMoment, fold, printable, type TextStyle, table } from '../../base/wording.ts';
import { formatChanges } from '../../differ/report.ts';
import { isBranchFault } from '../../search/hunt/findings.ts';
import type { HuntResult } from '../../search/hunt/hunt.ts';
import { formatHint, formatVerdict } from '../../verdict/report/text.ts';
import type { Profile } from '../../wire/profile.ts';
import { describeCompared, formatLeftOut, formatWorldChanges } from '../../world/report.ts';
import { describeKept } from '../keep-old.ts';
import { formatSections, formatSectionsMarkdown, type Section } from '../pull-request/sections.ts';
import type { SkippedFile } from './corpus.ts';
import { allUntested, type SuiteCoverage, type Untested } from './coverage.ts';
import { formatCoverage, formatUntested } from './coverage-report.ts';
import { isUndecided, passes, type SuiteEntry } from './entry.ts';
import { describeChange, type SuiteChange } from './review.ts';

export interface SuiteResult extends Untested {
  ok: boolean;
  tapes: SuiteEntry[];
  /** The changes of all tapes, by kind. */
  changes: SuiteChange[];
  /** Files in the folders that were not replayed. */
  skipped: SkippedFile[];
  coverage: SuiteCoverage | null;
  /** These two are for a pull request. */
  hunt: HuntResult | null;
  summary: Section[] | null;
  notes: string[];
  /** The page of the whole suite, if one was written. */
  html: string | null;
  /** Why that page was not written. */
  unsaved: string[];
}

const HEADING = ['Tape', 'Verdict', 'Steps', 'Time', 'Where'];
const SKIPPED_SHOWN = 10;
const DETAILS_SHOWN = 5;
const MARKDOWN_DETAILS_MAX = 20;

export function summarise({ result, error, problems }: SuiteEntry): string {
  const [visible, inWorld] = [result?.firstDivergence, result?.worldDivergence];
  const divergence = inWorld && inWorld.step < (visible?.step ?? Number.POSITIVE_INFINITY) ? inWorld : visible;
  if (divergence && result?.verdict !== 'inconclusive')
    return `${describeMoment(divergence.step, divergence.tick)}, ${divergence.changes[0]?.path}`;
  return (error ?? result?.reason ?? problems[0] ?? '').split('\n')[0] ?? '';
}

/** It also names what fails a suite whose tapes all pass. */
export function tallyOf(suite: SuiteResult): string {
  const faults = suite.hunt?.findings.filter(isBranchFault).length ?? 0;
  const untested = allUntested(suite).length;
  const others = [
    faults > 0 && `the hunt found ${plural(faults, 'fault')}`,
    untested > 0 && `${plural(untested, 'change is', 'changes are')} untested`,
  ];
  return [tally(suite.tapes), ...others.filter(Boolean)].join('; ');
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

export function outcomeOf({ updated, verdict, problems, deadInputs, result }: SuiteEntry): string {
  if (updated) return 'updated';
  if (verdict !== 'identical' || problems.length === 0) return verdict;
  if (result?.brokenInvariants?.length) return 'invariant-broken';
  return deadInputs.length > 0 ? 'dead-inputs' : 'checklist-unmet';
}

const remarksOn = ({ problems, refusal, kept, notes }: SuiteEntry): string[] => [
  ...problems,
  ...(kept ? [describeKept(printable(kept))] : []),
  ...(refusal ? [`Not updated: ${refusal.replace(/\.$/, '')}.`] : []),
  ...notes.map((note) => `Note: ${note}`),
];

/** What holds for the suite as a whole. Of the tapes' migrations, the longest has the most rules. */
export function closingLines(suite: SuiteResult, style: TextStyle): string[] {
  const { tapes, skipped, notes, summary } = suite;
  const hints = tapes.flatMap(({ result, updated }) => (updated ? [] : (result?.hints ?? [])));
  const [bridge] = hints
    .filter(({ migration }) => migration)
    .sort((left, right) => (right.migration?.length ?? 0) - (left.migration?.length ?? 0));
  const agreed = tapes.flatMap(({ result }) => result?.agreedRuns || []);
  const range = [...new Set([Math.min(...agreed), Math.max(...agreed)])];
  return [
    ...(range.some((runs) => runs > 1) && agreed.length > 0
      ? [`Each pass rests on ${range.join(' to ')} runs alike.`]
      : []),
    ...comparedLines(tapes, style),
    ...(summary && !style.showsAll ? [] : formatCoverage(suite.coverage, style)),
    ...(summary ? [] : formatUntested(suite, style)),
    ...(bridge ? formatHint(bridge) : []),
    ...notes.map((note) => `Note: ${note}`),
    ...fold(
      skipped.map(({ file, reason }) => `Skipped ${printable(file)}: ${reason}`),
      SKIPPED_SHOWN,
      style,
    ),
  ];
}

/** What the passes rest on. */
function comparedLines(tapes: SuiteEntry[], style: TextStyle): string[] {
  const worlds = tapes.flatMap(({ result }) => (result?.verdict === 'identical' ? [result.world] : []));
  const kinds = [...new Set(worlds.map(describeCompared))];
  const countOf = (kind: string): number => worlds.filter((world) => describeCompared(world) === kind).length;
  const compared = kinds.map(
    (kind) => `Compared ${kind}${kinds.length > 1 ? `: ${plural(countOf(kind), 'tape')}` : ''}.`,
  );
  return [
    ...compared,
    ...formatLeftOut(
      tapes.flatMap(({ result }) => result?.world ?? []),
      style,
    ),
  ];
}

/** Never folded, since the change that matters is as likely to be the last. */
export function formatReview(changes: SuiteChange[], hasAccept: boolean): string {
  const lines = changes.map(
    (change) => `  ${describeChange(change)}${hasAccept && !change.accepted ? '  <- not accepted' : ''}`,
  );
  return changes.length === 0 ? '' : `Changes, by kind:\n${lines.join('\n')}\n\n`;
}

const rowOf = (entry: SuiteEntry): string[] => [
  printable(entry.file),
  outcomeOf(entry),
  String(entry.result?.steps ?? ''),
  formatDuration(entry.durationMs),
  clip(summarise(entry), 100),
];

export function formatSuite(suite: SuiteResult, style: TextStyle): string {
  const { tapes, summary } = suite;
  // The review has said what differs, so only the first few tapes repeat it.
  const detailed = (summary && !style.showsAll ? [] : tapes)
    .filter(({ result }) => result?.firstDivergence ?? result?.worldDivergence)
    .slice(0, style.showsAll ? undefined : DETAILS_SHOWN);
  const details = tapes.flatMap((entry) => {
    const { file, result, html } = entry;
    const lines = [
      ...(result?.firstDivergence && detailed.includes(entry) ? formatChanges(result.firstDivergence, style) : []),
      ...(result?.worldDivergence && detailed.includes(entry) ? formatWorldChanges(result.worldDivergence, style) : []),
      ...remarksOn(entry).map((line) => `  ${line}`),
      ...(html ? [`  See ${html}`] : []),
    ];
    return lines.length > 0 ? ['', printable(file), ...lines] : [];
  });
  const listed = summary && !style.showsAll ? tapes.filter((entry) => !passes(entry) || entry.updated) : tapes;
  const lines = [
    ...(summary && listed.length === 0 ? [] : table([HEADING, ...listed.map(rowOf)])),
    ...details,
    '',
    ...closingLines(suite, style),
    ...(summary ? ['', ...formatSections(summary, style), ''] : []),
    ...(suite.html ? [`See ${suite.html}`] : []),
    tallyOf(suite),
  ];
  return `${lines.join('\n').trimStart()}\n`;
}

/** An indented block cannot be ended by anything in it. */
const codeBlock = (text: string): string => text.replace(/^(?=.)/gm, '    ');

export function formatSuiteMarkdown(suite: SuiteResult, build: string, profile: Profile): string {
  const { tapes: entries, changes } = suite;
  const failures = entries.filter((entry) => !passes(entry));
  const details = failures
    .slice(0, MARKDOWN_DETAILS_MAX)
    .map((entry) => `#### ${markdownText(entry.file)}\n\n${codeBlock(reportOf(entry, profile))}`);
  const title = `### ${plural(entries.length, 'tape')} against ${markdownText(build)}: ${tallyOf(suite)}\n`;
  const review = changes.map((change) => `- ${markdownText(describeChange(change))}\n`).join('');
  const passed = entries.filter(passes);
  const ofPasses = passed.flatMap(({ file, kept, notes }) =>
    [...(kept ? [describeKept(printable(kept))] : []), ...notes].map((note) => `${printable(file)}: ${note}`),
  );
  const closing = codeBlock([...ofPasses, ...closingLines(suite, { showsAll: true })].join('\n'));
  const all = [
    markdownTable(HEADING, [...failures, ...passed].map(rowOf)),
    ...(closing ? [`${closing}\n`] : []),
    ...details,
  ];
  const parts = suite.summary
    ? [
        formatSectionsMarkdown(suite.summary),
        '<details><summary>Tapes and coverage</summary>\n',
        ...all,
        '</details>\n',
      ]
    : [...(review ? ['#### Changes, by kind\n', review] : []), ...all];
  return [title, ...parts].join('\n');
}

export function reportOf(entry: SuiteEntry, profile: Profile): string {
  const remarks = remarksOn(entry).map((line) => `${line}\n`);
  return [...remarks, entry.result ? formatVerdict(entry.result, profile) : `${entry.error}\n`].join('');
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
    const message = xml(`${outcomeOf(entry)}: ${summarise(entry)}`);
    return `${start}>\n      <${tag} type="${outcomeOf(entry)}" message="${message}">${xml(reportOf(entry, profile))}</${tag}>\n    </testcase>`;
  });
  const errors = entries.filter(isUndecided).length;
  const counts = `tests="${entries.length}" failures="${entries.length - entries.filter(passes).length - errors}" errors="${errors}"`;
  const time = seconds(entries.reduce((sum, { durationMs }) => sum + durationMs, 0));
  const suite = `  <testsuite name="${xml(`sr-tape against ${build}`)}" ${counts} time="${time}">`;
  return `${['<?xml version="1.0" encoding="UTF-8"?>', `<testsuites ${counts}>`, suite, ...cases, '  </testsuite>', '</testsuites>'].join('\n')}\n`;
}
