// What a suite finds out about a tape beyond its verdict, while the runs are still at hand.

import { printable } from '../../base/wording.ts';
import type { PathPattern } from '../../differ/path.ts';
import { type Survey, surveyChanges } from '../../differ/survey/survey.ts';
import type { Tape } from '../../store/tape.ts';
import type { Decision } from '../../verdict/decide.ts';
import type { Subject } from '../../verdict/experiment.ts';
import { surveyWorlds } from '../../world/survey.ts';
import type { Checklist, ChecklistItem } from '../checklist/checklist.ts';
import { areAllInert, type DeadInput, deadInputOf, describeDead, findRejected } from './effects/dead.ts';
import { findLostEffects, type Update } from './effects/lost.ts';
import { byAction, sendsOf } from './effects/sends.ts';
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
  /** For a tape that is about to be updated. */
  update?: Pick<Update, 'project' | 'build' | 'formers'> & { acceptsLost: boolean };
}

export type Examined = Pick<Decision, 'verdict' | 'run' | 'reference' | 'script'>;

export function surveyRun(reference: Tape, run: Tape, { runner }: Subject, accepted?: PathPattern[]): Promise<Survey> {
  return surveyChanges(reference, run, { criteria: runner.criteria, accepted, signal: runner.reporter.signal });
}

export async function examine(
  { verdict, run, reference, script }: Examined,
  subject: Subject,
  { accepted, checklist, update }: Expectations,
): Promise<Examination> {
  const [findings, { runner, tape }] = [emptyExamination(), subject];
  if (!run || (verdict !== 'identical' && verdict !== 'diverged')) return findings;
  const hasLog = tape && tape.header.server.command !== null && !tape.header.leftOut?.includes('log');
  const played = { runner, script, run, sends: await sendsOf(script, runner.criteria.profile) };
  const actions = byAction(played.sends);
  let before: Update['before'] | undefined;
  if (verdict === 'diverged' && reference) {
    const { tallies, migration } = await surveyRun(reference, run.tape, subject, accepted);
    const inWorld = await surveyWorlds(reference, run.tape, runner.criteria, accepted);
    findings.changes = changesOf([...tallies, ...inWorld], accepted, runner.criteria.profile);
    before = { tape: reference, assumed: migration };
  }
  const matchesRecording = verdict === 'identical' && reference === tape;
  findings.deadInputs = matchesRecording ? [] : await findRejected(played, hasLog || !tape ? tape : reference);
  // An input that once crashed a server may rightly do nothing now, and a checklist says what a tape is for.
  const mayBeInert = script.expectsExtraSnapshot || checklist !== undefined || script.steps < script.source.steps;
  if (findings.deadInputs.length === 0 && !mayBeInert && (await areAllInert(played))) {
    if (tape) findings.deadInputs = Array.from(actions.values(), (sends) => deadInputOf(sends));
    else findings.notes.push('The run is the same without its inputs.');
  }
  if (findings.deadInputs.length > 0) findings.problems.push(describeDead(findings.deadInputs));
  else if (update && before && tape && actions.size > 0) {
    const { lost, notes } = await findLostEffects({ ...played, ...update, tape, before });
    findings.deadInputs = Array.from(byAction(lost), ([action, sends]) =>
      deadInputOf(actions.get(action) ?? [], null, sends),
    );
    findings.notes.push(...notes);
    if (lost.length > 0) findings[update.acceptsLost ? 'notes' : 'problems'].push(describeDead(findings.deadInputs));
  }
  if (!checklist) return findings;
  if (script.steps < script.source.steps)
    return { ...findings, notes: [...findings.notes, 'Its checklist needs the whole tape, and was not checked.'] };
  await checklist.check(run.tape);
  findings.checklist = checklist.items;
  findings.notes.push(...checklist.notes);
  findings.problems.push(...checklist.open().map(({ check }) => `Its checklist is not met: ${printable(check)}`));
  return findings;
}
