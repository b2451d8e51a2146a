import { basename } from 'node:path';
import { plural } from '../../base/units.ts';
import { clip, describeMoment, fold, nextLines, printable, type TextStyle, table } from '../../base/wording.ts';
import type { Binary } from '../../builds/binary.ts';
import { lastLines } from '../../builds/output-tail.ts';
import type { Hint } from '../../differ/hints.ts';
import { formatChanges } from '../../differ/report.ts';
import type { DivergentRange, Tally } from '../../differ/runs.ts';
import { describeBreach } from '../../invariants/checker.ts';
import { describeInput } from '../../wire/jsonl.ts';
import type { Profile } from '../../wire/profile.ts';
import {
  describeCompared,
  formatCoverage,
  formatWorldChanges,
  formatWorldDivergence,
  worldHeadline,
} from '../../world/report.ts';
import type { WorldDivergence } from '../../world/result.ts';
import type { DiffResult, ReplayResult } from '../result.ts';
import type { StartDifference } from '../start.ts';
import { formatHidden } from './hidden.ts';
import { listDifferences } from './start.ts';

const ON_ONE_SCREEN = { ranges: 4, stderr: 6, marks: 2, lineWidth: 118 };

/** The report of `diff` and `replay`. `next` holds the commands that it ends with. */
export function formatVerdict(
  result: DiffResult | ReplayResult,
  profile: Profile,
  next: string[] = [],
  style: TextStyle = {},
): string {
  const replayed = 'pace' in result ? result : undefined;
  const [{ firstDivergence, lastAgreed }, inWorld] = [result, replayed?.worldDivergence];
  const stderr = lastLines(
    replayed?.failure?.stderr ?? [],
    style.showsAll ? Number.POSITIVE_INFINITY : ON_ONE_SCREEN.stderr,
  );
  const lines = [
    headline(result, style, inWorld) +
      (replayed && replayed.agreedRuns > 1 ? `, in ${replayed.agreedRuns} runs alike` : ''),
    scope(result, replayed),
    ...(replayed?.brokenInvariants ?? []).map(describeBreach),
    ...(result.reason ? [result.reason] : []),
    ...stderr.map((line) => `  | ${line}`),
    ...(firstDivergence ? formatChanges(firstDivergence, style) : []),
    ...(lastAgreed && firstDivergence ? [`Last agreed: ${describeMoment(lastAgreed.step, lastAgreed.tick)}`] : []),
    ...formatHidden(replayed?.hiddenDivergence, style),
    ...inputsBefore(result, profile, style),
    ...(inWorld && !firstDivergence ? formatWorldChanges(inWorld, style) : formatWorldDivergence(inWorld, style)),
    ...spread(result, style),
    ...(replayed ? selfChecks(replayed, style) : []),
    ...fold(
      result.marks.map(({ step, text }) => `Mark at step ${step}: ${clip(printable(text), 80)}`),
      ON_ONE_SCREEN.marks,
      style,
    ),
    ...ruleEffects(result),
    ...formatCoverage(replayed?.world, style),
    ...(replayed ? startLines(replayed, style) : []),
    ...binaryLine(result.expected, replayed?.goodBinary),
    ...binaryLine(result.actual, replayed?.binary),
    ...result.hints.flatMap(formatHint),
    ...result.notes.map((note) => `Note: ${note}`),
    ...nextLines(next),
  ];
  return `${lines.join('\n')}\n`;
}

export function formatHint({ message, migration }: Hint): string[] {
  return [`Hint: ${message}`, ...(migration ? [migration.trimEnd()] : [])];
}

function headline(
  { verdict, firstDivergence, steps }: DiffResult,
  { paint }: TextStyle,
  inWorld?: WorldDivergence | null,
): string {
  const colour =
    verdict === 'identical' || verdict === 'recorded' ? 'green' : verdict === 'inconclusive' ? 'yellow' : 'red';
  const word = paint?.(colour, verdict) ?? verdict;
  if (firstDivergence)
    return `${word}: first visible divergence at ${describeMoment(firstDivergence.step, firstDivergence.tick)}`;
  if (inWorld) return `${word}: ${worldHeadline(inWorld)}, and no snapshot shows it`;
  if (verdict === 'identical')
    return `${word}: ${steps === 1 ? 'the 1 step agrees' : `all ${plural(steps, 'step')} agree`}`;
  return verdict === 'recorded'
    ? `${word}: ${plural(steps, 'step')}, with nothing to compare`
    : `${word} after ${plural(steps, 'step')}`;
}

function scope(
  { expected, actual, steps, divergentSteps, migration }: DiffResult,
  replayed: ReplayResult | undefined,
): string {
  const parts = [`${printable(expected)} → ${printable(actual)}`];
  if (migration) parts.push(`protocol ${migration.from} → ${migration.to}`);
  if (divergentSteps > 0)
    parts.push(`${divergentSteps} of ${plural(steps, 'step')} ${divergentSteps === 1 ? 'differs' : 'differ'}`);
  if (replayed && replayed.runs > 0) {
    parts.push(`${plural(replayed.runs, 'run')}, ${replayed.pace === 'step' ? 'stepped' : 'in real time'}`);
    if (replayed.verdict === 'identical') parts.push(`compared ${describeCompared(replayed.world)}`);
    if (!replayed.confirmed) parts.push('unconfirmed by a second run');
    if (replayed.run) parts.push(`kept as ${replayed.run}`);
  }
  return parts.join('; ');
}

function startLines({ saves, startDifferences, reasonCode }: ReplayResult, { showsAll }: TextStyle): string[] {
  // These reasons name the differences themselves.
  const differences = reasonCode === 'recorded-binary' || reasonCode === 'missing-save' ? [] : startDifferences;
  const isFile = ({ kind }: StartDifference): boolean => kind === 'file' || kind === 'save';
  const names = printable(saves.join(', '));
  return [
    ["Started from the tape's saves", showsAll ? names : clip(names, 80)],
    ['Files that differ', listDifferences(differences.filter(isFile), showsAll)],
    [
      'Also different',
      listDifferences(
        differences.filter((difference) => !isFile(difference)),
        showsAll,
      ),
    ],
  ].flatMap(([label, text]) => (text ? [`${label}: ${text}`] : []));
}

/** Nothing where the build's own name says it. */
function binaryLine(build: string, binary: Binary | null | undefined): string[] {
  if (!binary || build.includes(basename(binary.path)) || /^gauntlet(:|$)/.test(build)) return [];
  return [`${printable(build)} ran ${printable(binary.path)} (sha256 ${binary.sha256.slice(0, 12)})`];
}

function inputsBefore({ inputsBefore: sends }: DiffResult, profile: Profile, { showsAll }: TextStyle): string[] {
  const parts = sends.map(
    ({ step, inputs }) => `step ${step} ${inputs.map((input) => describeInput(input, profile)).join(', ')}`,
  );
  return parts.length === 0
    ? []
    : [`Inputs before: ${parts.map((part) => (showsAll ? part : clip(part, 80))).join('; ')}`];
}

function spread({ ranges, steps }: DiffResult, style: TextStyle): string[] {
  if (ranges.length === 0 || (ranges.length === 1 && ranges[0]?.firstStep === steps - 1)) return [];
  const stepSpan = (first: number, last: number): string =>
    first === last ? `step ${first}` : `steps ${first}–${last}`;
  const rows = ranges.flatMap((range, index) => {
    const nextStep = ranges[index + 1]?.firstStep ?? steps;
    const spreads = ranges[index - 1]?.lastStep === range.firstStep - 1;
    const row = [stepSpan(range.firstStep, range.lastStep), tickSpan(range), describeRange(range, spreads)];
    return nextStep > range.lastStep + 1
      ? [row, [stepSpan(range.lastStep + 1, nextStep - 1), '', 'agrees again']]
      : [row];
  });
  const lines = table(rows, '  ').map((line) => (style.showsAll ? line : clip(line, ON_ONE_SCREEN.lineWidth)));
  // The last range is always shown.
  return ['How it goes on:', ...fold(lines.slice(0, -1), ON_ONE_SCREEN.ranges - 1, style), ...lines.slice(-1)];
}

function tickSpan({ firstTick, lastTick }: DivergentRange): string {
  if (firstTick === null) return '';
  return firstTick === lastTick ? `tick ${firstTick}` : `ticks ${firstTick}–${lastTick}`;
}

function describeRange(
  { newPaths, mostChanges, divergentSteps, firstStep, lastStep }: DivergentRange,
  spreads: boolean,
): string {
  if (divergentSteps <= lastStep - firstStep) return `${divergentSteps} of these differ`;
  const size = mostChanges === 1 ? '1 change' : `up to ${mostChanges} changes`;
  return `${size}, ${spreads ? 'spreads to' : 'in'} ${newPaths.join(', ')}`;
}

function selfChecks({ selfDivergence, moves }: ReplayResult, style: TextStyle): string[] {
  const [change] = selfDivergence?.changes ?? [];
  const moved = moves.map(
    ({ input, from, to }) => `Moved: uncertain input ${input} belongs to step ${to}, not ${from}`,
  );
  const where = selfDivergence && describeMoment(selfDivergence.step, selfDivergence.tick);
  const disagreement = change
    ? [`Two runs of this build disagree with each other at ${where}, in ${change.path || 'the snapshot'}.`]
    : [];
  return [...disagreement, ...fold(moved, 2, style)];
}

function ruleEffects({ hidden, encodings, steps }: DiffResult): string[] {
  const where = ({ steps: count, paths }: Tally): string =>
    `on ${plural(count, 'step')}, in ${paths.map((path) => path || 'the snapshot').join(', ')}`;
  const lines = hidden.map((tally) =>
    tally.count === 0
      ? `Rule ${tally.rule} hid nothing.`
      : `Rule ${tally.rule} hid ${plural(tally.count, 'change')} ${where(tally)}.`,
  );
  if (encodings.count > 0)
    lines.push(`Note: equal values are encoded differently ${where(encodings)}. --bytes counts that.`);
  return steps === 0 ? [] : lines;
}
