// The hidden divergence: where two runs' logs part, which can be long before their snapshots do.

import { stripVTControlCharacters } from 'node:util';
import { clip, describeMoment, type TextStyle, visible } from '../../base/wording.ts';
import { firstLogDifference, type Log, type LogPair } from '../../differ/logs.ts';
import type { Criteria } from '../../differ/snapshot.ts';
import type { Trial } from '../../replayer/run.ts';
import { logOf } from '../../store/log.ts';
import { tickAt } from '../../store/steps.ts';
import type { Tape } from '../../store/tape.ts';
import type { Decision } from '../decide.ts';
import type { HiddenDivergence } from '../result.ts';
import { RUNS } from '../sample.ts';
import { compareRuns } from './context.ts';

export interface LoggedRuns {
  expected: Tape;
  actual: Tape;
  /** The step on which their snapshots part. */
  visibleAt: number | undefined;
  /** Pairs of runs whose snapshots agree. What differs in their logs is noise. */
  alike: [Tape, Tape][];
  /** They are runs of one build, with one log level. */
  haveSameStatements: boolean;
  ignoresDurations?: boolean;
}

/** Noise with few values can be the same in two runs. A long tape gets only the second. */
const NOISE_STEPS = 10_000;
const LINE_LENGTH_MAX = 2000;
const LINE_WIDTH = 106;

function pairOf(expected: Tape, actual: Tape, ignoresDurations = false): LogPair & { steps: number } {
  const plainLog = (tape: Tape): Log =>
    async function* () {
      for await (const { step, text } of logOf(tape))
        yield { step, text: stripVTControlCharacters(text.slice(0, LINE_LENGTH_MAX)) };
    };
  const hasExactSteps = ({ summary, steps }: Tape): boolean => (summary.clockSteps ?? 0) >= steps;
  const slack = hasExactSteps(expected) && hasExactSteps(actual) ? 0 : 2;
  // Without exact steps, the lines near the end of the shorter run may not have arrived, or be about its end.
  const steps = Math.min(expected.steps, actual.steps) - slack;
  return {
    expected: plainLog(expected),
    actual: plainLog(actual),
    slack,
    steps,
    ignoresDurations: ignoresDurations || slack > 0,
  };
}

export async function findHidden(runs: LoggedRuns, { profile }: Criteria): Promise<HiddenDivergence | null> {
  const { expected, actual, visibleAt = Number.POSITIVE_INFINITY, haveSameStatements } = runs;
  const alike = runs.alike.map(([left, right]) => pairOf(left, right, runs.ignoresDurations));
  if (alike.length === 0) return null;
  const pair = pairOf(expected, actual, runs.ignoresDurations);
  // Past the runs that show what is noise, a difference proves nothing.
  const steps = Math.min(pair.steps, visibleAt + 1, Math.max(...alike.map((other) => other.steps)));
  const found = await firstLogDifference({ ...pair, steps, alike, haveSameStatements });
  return found ? { ...found, tick: await tickAt(actual, found.step, profile) } : null;
}

/** Whether the logs of runs that agree with their reference differ from its log, in what one more run may show to be noise. */
export async function mayBeNoise(reference: Tape, [first, ...others]: Trial[]): Promise<boolean> {
  if (!first || others.length + 1 >= RUNS.self || others.length * first.tape.steps > NOISE_STEPS) return false;
  const alike = others.map(({ tape }) => pairOf(first.tape, tape));
  return (
    (await firstLogDifference({ ...pairOf(reference, first.tape), alike, haveSameStatements: false })) !== undefined
  );
}

export async function hiddenDivergenceOf(decision: Decision, criteria: Criteria): Promise<HiddenDivergence | null> {
  const { verdict, run, rival, reference, ownRuns } = decision;
  if (!run || !reference || verdict === 'inconclusive') return null;
  const visibleAt = run.divergedAt ?? decision.step;
  const alike: [Tape, Tape][] = [];
  for (const [index, { tape }] of ownRuns.slice(0, RUNS.self).entries()) {
    for (const other of ownRuns.slice(0, index)) {
      const pair = verdict === 'identical' ? undefined : await compareRuns(other.tape, tape, reference, criteria);
      const step = pair?.result.firstDivergence?.step;
      if (step !== undefined && step <= (visibleAt ?? step)) continue;
      alike.push([other.tape, tape]);
      break;
    }
  }
  const haveSameStatements = reference === rival?.tape;
  return findHidden({ expected: reference, actual: run.tape, visibleAt, alike, haveSameStatements }, criteria);
}

export function formatHidden(hidden: HiddenDivergence | null | undefined, { showsAll }: TextStyle): string[] {
  if (!hidden) return [];
  const [left, right] = [[...(hidden.expected ?? '')], [...(hidden.actual ?? '')]];
  // A long line is shown from just before its difference.
  const alike = left.findIndex((character, index) => character !== right[index]);
  const from = showsAll || Math.max(left.length, right.length) <= LINE_WIDTH ? 0 : Math.max(0, alike - LINE_WIDTH / 2);
  const shown = (line: string[]): string => {
    const text = visible(`${from > 0 ? '…' : ''}${line.slice(from).join('')}`);
    return line.length === 0 ? '(no such line)' : showsAll ? text : clip(text, LINE_WIDTH);
  };
  return [
    `Hidden divergence: the logs first differ at ${describeMoment(hidden.step, hidden.tick)}`,
    `  expected  ${shown(left)}`,
    `  actual    ${shown(right)}`,
  ];
}
