import { followLines } from '../base/stdin.ts';
import { type MarkOptions, WrongButton } from '../recorder/marks/button.ts';
import { type RecordedTape, type RecordOptions, startRecording } from '../recorder/record.ts';
import { formatTape, statusOf } from '../recorder/report.ts';
import type { CommonFlags, Context } from './action.ts';
import { EXIT } from './exit.ts';

const STATUS_INTERVAL_MS = 500;

/** The `record` command's time at the terminal: a status line, and a summary of each tape. */
export async function recordUntilStopped(
  context: Context,
  flags: RecordOptions & CommonFlags & MarkOptions,
): Promise<number> {
  const { project, terminal } = context;
  let exitCode: number = EXIT.holds;
  const onTape = (outcome: RecordedTape | Error): void => {
    if (outcome instanceof Error) {
      if (terminal.signal.aborted) return;
      terminal.warn(`A client was turned away. ${outcome.message}`);
      if (flags.once) exitCode = EXIT.cannotTell;
    } else {
      terminal.show(flags.json, outcome, () => formatTape(outcome, context.command, flags));
      if (outcome.failure) exitCode = EXIT.cannotTell;
    }
  };
  const { recorder, finished } = await startRecording(project, { ...flags, onTape });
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
