import { SrTapeError } from '../../base/error.ts';
import type { Runner } from '../../replayer/runner.ts';
import { FileSink } from '../../store/file-sink.ts';
import { noteOf, noteRecord } from '../../store/note.ts';
import { Script } from '../../store/script.ts';
import type { Tape } from '../../store/tape.ts';
import { TapeWriter } from '../../store/writer.ts';
import { decide } from '../../verdict/decide.ts';
import type { ReplayResult } from '../../verdict/result.ts';

/** Writes a tape with the old one's inputs, name and marks and the build's snapshots. Gives why not, if two runs disagree. */
export async function rerecord(
  old: Tape,
  moves: ReplayResult['moves'],
  runner: Runner,
  path: string,
): Promise<string | undefined> {
  const script = (await Script.ofTape(old)).moved(moves.map(({ input, to }) => ({ input, step: to })));
  const { verdict, reason, run } = await decide({ runner, script }, { runs: 2, first: true });
  if (verdict !== 'identical' || !run) return reason ?? `the build is ${verdict}`;
  const { tape, pace } = run;
  const header = { ...tape.header, name: old.header.name, role: old.header.role, timing: pace, source: old.header.id };
  const writer = new TapeWriter(FileSink.create(path, header, true));
  const marks = await old.marks();
  for await (const record of tape.records()) {
    const { kind, step, timeUs } = record;
    const type = noteOf(record)?.type;
    // The input that once crashed a server must go on being sent.
    if (type === 'close' && script.expectsExtraSnapshot)
      writer.append(noteRecord({ type, by: 'server' }, step, timeUs));
    else if (type !== 'doubt') writer.append(record);
    for (const { text } of marks.filter((mark) => kind === 'snapshot' && mark.step === step)) {
      writer.append(noteRecord({ type: 'mark', text }, step, timeUs));
    }
    await writer.caughtUp();
  }
  await writer.close();
  if (writer.failure) throw new SrTapeError('unwritable', `Cannot write ${path}: ${writer.failure}.`);
  return undefined;
}
