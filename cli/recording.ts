import { formatBytes, formatDuration, plural } from '../base/units.ts';
import { followLines, type MarkFlags, WrongButton } from '../recorder/marks/button.ts';
import { type RecordedTape, type RecordOptions, startRecording } from '../recorder/record.ts';
import type { Recording } from '../recorder/recording.ts';
import { serverArgsFor } from '../runtime/origin.ts';
import { describeExit } from '../runtime/process-tree.ts';
import { countFindings, formatFinding } from '../wire/findings-text.ts';
import type { CommonFlags, Context } from './action.ts';
import { EXIT } from './exit.ts';

const STATUS_INTERVAL_MS = 500;

/** The `record` command's time at the terminal: a status line, and a summary of each tape. */
export async function recordUntilStopped(
  context: Context,
  flags: RecordOptions & CommonFlags & MarkFlags,
): Promise<number> {
  const { project, terminal } = context;
  let exitCode: number = EXIT.holds;
  const onTape = (outcome: RecordedTape | Error): void => {
    if (outcome instanceof Error) {
      if (terminal.signal.aborted) return;
      terminal.warn(`A client was turned away. ${outcome.message}`);
      if (flags.once) exitCode = EXIT.cannotTell;
    } else {
      terminal.show(flags.json, outcome, () => formatTape(outcome, context, flags));
      if (outcome.failure) exitCode = EXIT.cannotTell;
    }
  };
  const { recorder, finished } = await startRecording(project, { ...flags, onTape });
  terminal.signal.addEventListener('abort', () => void recorder.stop());
  if (terminal.signal.aborted) void recorder.stop();
  await using button = new WrongButton(project, flags, () => [...recorder.live.keys()], terminal.warn);
  await button.listen();
  using _keys = followLines((line) => button.press(line.trim()));
  terminal.print(`LISTENING:${recorder.port}\n`);
  const status = setInterval(() => {
    const lines = [...recorder.live.keys()].map(statusOf);
    if (lines.length > 0) terminal.progress(`${lines.join(' | ')}${process.stdin.isTTY ? '. Enter marks.' : ''}`);
    else if (process.stderr.isTTY) terminal.progress(`Waiting for a client on port ${recorder.port}. Ctrl-C stops.`);
  }, STATUS_INTERVAL_MS);
  await finished.finally(() => clearInterval(status));
  return exitCode;
}

function statusOf({ header, summary, findings, failure }: Recording): string {
  if (failure) return `${header.id} NOT RECORDING: ${failure}`;
  const counts = `${plural(summary.steps, 'step')}, ${plural(summary.inputs, 'batch', 'batches')}, ${formatBytes(summary.bytes)}`;
  return `Recording ${header.id}: tick ${findings.tick ?? '-'}, ${counts}, ${countFindings(findings.list())}`;
}

function formatTape(tape: RecordedTape, { command }: Context, flags: RecordOptions): string {
  const { id, name, steps, inputs, uncertainInputs, serverExit, failure, file } = tape;
  const uncertain = uncertainInputs > 0 && !tape.serverWaits ? ` (${uncertainInputs} uncertain)` : '';
  const size = `${plural(steps, 'step')} and ${plural(inputs, 'input batch', 'input batches')}${uncertain} in ${formatDuration(tape.durationMs)}`;
  const serverArgs = flags.serverArgs === undefined ? undefined : serverArgsFor(tape.server);
  const replay = command(
    'replay',
    id,
    '--against',
    flags.server ?? 'BUILD',
    ...(serverArgs ? ['--server-args', serverArgs] : []),
  );
  const lines = [
    `Recorded ${id}${name === null ? '' : ` (${name})`}: ${size}`,
    ...(file ? [`Wrote ${file}`] : []),
    ...(failure ? [`Not all of it was saved: ${failure}.`] : []),
    ...(serverExit && serverExit.code !== 0
      ? [`The server ${describeExit(serverExit)}. Its log: ${command('show', id, '--log')}`]
      : []),
    ...tape.findings.filter(({ severity }) => severity === 'error').map(formatFinding),
    `Next: ${replay}`,
  ];
  return `${lines.join('\n')}\n`;
}
