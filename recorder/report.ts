import { formatBytes, formatDuration, plural } from '../base/units.ts';
import { serverArgsFor } from '../builds/origin.ts';
import { describeExit } from '../store/note.ts';
import { countFindings, formatFinding } from '../wire/findings-text.ts';
import type { RecordedTape, RecordOptions } from './record.ts';
import type { Recording } from './recording.ts';

export function statusOf({ header, summary, findings, failure }: Recording): string {
  if (failure) return `${header.id} NOT RECORDING: ${failure}`;
  const counts = `${plural(summary.steps, 'step')}, ${plural(summary.inputs, 'batch', 'batches')}, ${formatBytes(summary.bytes)}`;
  return `Recording ${header.id}: tick ${findings.tick ?? '-'}, ${counts}, ${countFindings(findings.list())}`;
}

export function formatTape(tape: RecordedTape, command: (...words: string[]) => string, flags: RecordOptions): string {
  const { id, name, steps, inputs, uncertainInputs, serverExit, failure, file, source, resumedAfter } = tape;
  const uncertain = uncertainInputs > 0 && !tape.serverWaits ? ` (${uncertainInputs} uncertain)` : '';
  const size = `${plural(steps, 'step')} and ${plural(inputs, 'input batch', 'input batches')}${uncertain} in ${formatDuration(tape.durationMs)}`;
  const serverArgs = flags.serverArgs === undefined ? undefined : serverArgsFor(tape.server);
  const start = serverArgs ? ['--server-args', serverArgs] : [];
  const lines = [
    `Recorded ${id}${name === null ? '' : ` (${name})`}: ${size}`,
    ...(resumedAfter === null ? [] : [`It plays on from step ${resumedAfter} of ${source}.`]),
    ...(file ? [`Wrote ${file}`] : []),
    ...(failure ? [`Not all of it was saved: ${failure}.`] : []),
    ...(serverExit && serverExit.code !== 0
      ? [`The server ${describeExit(serverExit)}. Its log: ${command('show', id, '--log')}`]
      : []),
    ...tape.findings.filter(({ severity }) => severity === 'error').map(formatFinding),
    `Next: ${command('replay', id, '--against', flags.server ?? 'BUILD', ...start)}`,
  ];
  return `${lines.join('\n')}\n`;
}
