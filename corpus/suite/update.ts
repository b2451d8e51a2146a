import { SrTapeError } from '../../base/error.ts';
import type { Project } from '../../config/project.ts';
import type { Trial } from '../../replayer/run.ts';
import { Runner } from '../../replayer/runner.ts';
import { headerWithout, recordsWithout } from '../../store/care/private.ts';
import { endingOf } from '../../store/ending.ts';
import { FileSink } from '../../store/file-sink.ts';
import { noteOf, noteRecord } from '../../store/note.ts';
import { Script } from '../../store/script.ts';
import type { Tape } from '../../store/tape.ts';
import { TapeWriter } from '../../store/writer.ts';
import { type Decision, decide } from '../../verdict/decide.ts';
import type { Subject } from '../../verdict/experiment.ts';
import { surveyRun } from './examine.ts';

/** Runs a divergent tape's inputs to their end, until enough runs agree with each other. */
export async function runAnew(project: Project, subject: Subject, old: Tape, diverged: Decision): Promise<Decision> {
  const { runner } = subject;
  const whole = await Script.ofTape(old);
  const script = await withTrueSteps(
    project,
    { ...subject, script: new Script(whole.source, whole.steps, diverged.script.moves) },
    diverged,
  );
  return decide({ runner, script, endsLike: old, spareTime: subject.spareTime }, { isForUpdate: true, first: true });
}

/** A change of protocol at step 0 hides a misplaced input behind it. Once that is bridged, the input can be moved. */
async function withTrueSteps(project: Project, subject: Subject, { run, reference }: Decision): Promise<Script> {
  const { runner, script, tape } = subject;
  if (!run || !reference || script.source.uncertain.size === 0) return script;
  const { migration: assumed } = await surveyRun(reference, run.tape, subject);
  const options = {
    ...runner.options,
    ignore: [...(runner.options.ignore ?? []), ...project.profile.numberNames.version],
  };
  await using bridged = new Runner(
    runner.build,
    { ...project, profile: { ...project.profile, assumed } },
    options,
    tape,
  );
  return (await decide({ runner: bridged, script, tape }, { runs: 1, first: true, inSearch: true })).script;
}

/** Writes a tape with the old one's name and marks, and the run's inputs and snapshots. What was left out stays out. */
export async function writeDraft(old: Tape, { tape, pace }: Trial, script: Script, path: string): Promise<void> {
  const leftOut = (old.header.leftOut ?? []).filter((part) => part !== 'world' || !tape.summary.world);
  const header = { ...tape.header, name: old.header.name, role: old.header.role, timing: pace, source: old.header.id };
  const writer = new TapeWriter(FileSink.create(path, headerWithout(leftOut, header), true));
  const [marks, filter, ending] = [await old.marks(), recordsWithout(leftOut), await endingOf(old)];
  // The input that once crashed a server must go on being sent. A server that used to quit there now goes on.
  const keepsEnding = script.expectsExtraSnapshot && ending?.kind !== 'quit';
  for await (const record of tape.records()) {
    const { kind, step, timeUs } = record;
    const [type, kept] = [noteOf(record)?.type, filter(record)];
    const exit = keepsEnding && tape.summary.closedBy !== 'server' ? old.summary.serverExit : undefined;
    if (type === 'close' && keepsEnding) {
      writer.append(noteRecord({ type, by: 'server' }, step, timeUs));
      if (exit) writer.append(noteRecord({ type: 'exit', ...exit }, step, timeUs));
    } else if (kept && type !== 'doubt' && !(type === 'exit' && exit)) writer.append(kept);
    for (const { text } of marks.filter((mark) => kind === 'snapshot' && mark.step === step)) {
      writer.append(noteRecord({ type: 'mark', text }, step, timeUs));
    }
    await writer.caughtUp();
  }
  await writer.close();
  if (writer.failure) throw new SrTapeError('unwritable', `Cannot write ${path}: ${writer.failure}.`);
}
