import { type Command, Option } from 'commander';
import { followLines } from '../../base/stdin.ts';
import { GATE_MODES } from '../../proxy/gate.ts';
import { type MarkOptions, WrongButton } from '../../recorder/marks/button.ts';
import { type RecordedTape, type RecordOptions, startRecording } from '../../recorder/record.ts';
import { formatTape, statusOf } from '../../recorder/report.ts';
import { act, type Context } from '../action.ts';
import { EXIT } from '../exit.ts';
import { BUILD_HELP, withBugs, withCommon, withStart } from '../options.ts';

export function define(command: Command): void {
  command
    .option('--listen <[host:]port>', 'where the client connects (default: 9876)')
    .option('--upstream <host:port>', 'a running server')
    .option('--server <build>', `a build to start for each connection: ${BUILD_HELP}`)
    .option('--name <name>', 'a name to find the tape by')
    .option('--once', 'exit after the first connection')
    .option('--out <file>', 'also write the tape as a .srtape file')
    .option('--no-shim', 'start the server as it is, so that the tape has no clock')
    .option('--entropy <text>', "what to serve the server's randomness from (default: a new one)")
    .addOption(
      new Option('--gate <mode>', 'when inputs may pass to a server without the shim')
        .choices(GATE_MODES)
        .default('window'),
    );
  withCommon(withBugs(withStart(command)), 'record --server server/target/debug/settled-reach-server --name bug-12');
  act(command, recordUntilStopped, { isInterruptible: true, writesTape: true });
}

const STATUS_INTERVAL_MS = 500;

/** Shows a status line while it records, and a summary of each tape. */
async function recordUntilStopped(context: Context, flags: RecordOptions & MarkOptions): Promise<number> {
  const { project, terminal, show } = context;
  let exitCode: number = EXIT.holds;
  const onTape = (outcome: RecordedTape | Error): void => {
    if (outcome instanceof Error) {
      if (terminal.signal.aborted) return;
      terminal.warn(`A client was turned away. ${outcome.message}`);
      if (flags.once) exitCode = EXIT.cannotTell;
    } else {
      show(outcome, () => formatTape(outcome, project.command, flags));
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
