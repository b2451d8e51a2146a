// What a suite finds out about a tape beyond its verdict, while the runs are still at hand.

import { plural } from '../../base/units.ts';
import { clip, printable } from '../../base/wording.ts';
import type { PathPattern } from '../../differ/path.ts';
import { type Survey, surveyChanges } from '../../differ/survey/survey.ts';
import type { Tape } from '../../store/tape.ts';
import type { Decision } from '../../verdict/decide.ts';
import type { Subject } from '../../verdict/experiment.ts';
import { surveyWorlds } from '../../world/survey.ts';
import type { Checklist, ChecklistItem } from '../checklist/checklist.ts';
import { areAllInert, type DeadInput, findDeadInputs, type Played, sendsOf } from './dead-inputs.ts';
import { changesOf, type TapeChange } from './review.ts';

export interface Examination {
  /** Every kind of change, over the tape's whole length. */
  changes: TapeChange[];
  deadInputs: DeadInput[];
  /** The items of the checklist beside the tape, if it has one. */
  checklist: ChecklistItem[] | null;
  /** Why it fails whatever its verdict, and cannot be updated. */
  problems: string[];
  notes: string[];
}

export const emptyExamination = (): Examination => ({
  changes: [],
  deadInputs: [],
  checklist: null,
  problems: [],
  notes: [],
});

export interface Expectations {
  accepted: PathPattern[];
  checklist: Checklist | undefined;
}

export type Examined = Pick<Decision, 'verdict' | 'run' | 'reference' | 'script'>;

export function surveyRun(reference: Tape, run: Tape, { runner }: Subject, accepted?: PathPattern[]): Promise<Survey> {
  return surveyChanges(reference, run, { criteria: runner.criteria, accepted, signal: runner.reporter.signal });
}

export async function examine(
  { verdict, run, reference, script }: Examined,
  subject: Subject,
  { accepted, checklist }: Expectations,
): Promise<Examination> {
  const [findings, { runner, tape }] = [emptyExamination(), subject];
  if (!run || (verdict !== 'identical' && verdict !== 'diverged')) return findings;
  const hasLog = tape && tape.header.server.command !== null && !tape.header.leftOut?.includes('log');
  const played: Played = { runner, script, run, recording: hasLog || !tape ? tape : reference };
  if (verdict === 'diverged' && reference) {
    const { tallies, migration } = await surveyRun(reference, run.tape, subject, accepted);
    const inWorld = await surveyWorlds(reference, run.tape, runner.criteria, accepted);
    findings.changes = changesOf([...tallies, ...inWorld], accepted, runner.criteria.profile);
    played.before = { tape: reference, assumed: migration };
  }
  const matchesRecording = verdict === 'identical' && reference === tape;
  findings.deadInputs = matchesRecording ? [] : await findDeadInputs(played);
  // An input that once crashed a server may rightly do nothing now, and a checklist says what a tape is for.
  const mayBeInert = script.expectsExtraSnapshot || checklist !== undefined || script.steps < script.source.steps;
  if (findings.deadInputs.length === 0 && !mayBeInert && (await areAllInert(played))) {
    if (tape) findings.deadInputs = await allAsDead(played);
    else findings.notes.push('The run is the same without its inputs.');
  }
  if (findings.deadInputs.length > 0) findings.problems.push(describeDead(findings.deadInputs));
  if (!checklist) return findings;
  if (script.steps < script.source.steps)
    return { ...findings, notes: [...findings.notes, 'Its checklist needs the whole tape, and was not checked.'] };
  await checklist.check(run.tape);
  findings.checklist = checklist.items;
  findings.notes.push(...checklist.notes);
  findings.problems.push(...checklist.open().map(({ check }) => `Its checklist is not met: ${printable(check)}`));
  return findings;
}

async function allAsDead({ script, runner }: Played): Promise<DeadInput[]> {
  const sends = await sendsOf(script, runner.criteria.profile);
  return Array.from(sends, ([action, { count, steps }]) => ({ action, count, firstStep: steps[0] ?? 0, log: null }));
}

function describeDead(dead: DeadInput[]): string {
  const names = dead.map(({ action, count }) => `${printable(action)} (${plural(count, 'input')})`).join(', ');
  const log = dead.find((input) => input.log)?.log;
  const evidence = log ? `The server logs: ${clip(printable(log), 160)}` : 'The run is the same without them.';
  return `Dead inputs: ${names} ${dead.length === 1 ? 'has' : 'have'} no effect. ${evidence}`;
}
