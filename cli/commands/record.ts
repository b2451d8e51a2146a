import { type Command, Option } from 'commander';
import { followLines } from '../../base/stdin.ts';
import type { PlayedBuild } from '../../builds/played.ts';
import { GATE_MODES } from '../../proxy/gate.ts';
import { type MarkOptions, WrongButton } from '../../recorder/marks/button.ts';
import { type RecordedTape, startRecording } from '../../recorder/record.ts';
import { formatTape, statusOf } from '../../recorder/report.ts';
import { rewindControls } from '../../workshop/resume/controls.ts';
import { FailedOnTheWay } from '../../workshop/resume/failure.ts';
import type { PlayOptions } from '../../workshop/resume/options.ts';
import { Resumer } from '../../workshop/resume/resumer.ts';
import { REWIND_KEYS_HELP } from '../../workshop/resume/rewind.ts';
import { act, type Context } from '../action.ts';
import { EXIT, exitCodeOf } from '../exit.ts';
import { BUILD_HELP, SOURCE_HELP, withBugs, withCommon, withSaves, withStart, withStepping } from '../options.ts';

export function define(command: Command): void {
  command
    .option('--listen <[host:]port>', 'where the client connects (default: 9876)')
    .option('--upstream <host:port>', 'a running server')
    .option('--server <build>', `a build to start for each connection: ${BUILD_HELP}`)
    .option('--name <name>', 'a name to find the tape by')
    .option('--once', 'exit after the first connection')
    .option('--out <file>', 'also write the tape as a .srtape file')
    .option('--no-shim', 'start the server as it is, so that the tape has no clock')
    .option(
      '--entropy <text>',
      "what to serve the server's randomness from (default: a new one, or the resumed tape's)",
    )
    .option('--resume <tape>', `step the build through a tape first, and play on from its end: ${SOURCE_HELP}`)
    .option('--until <step|mark>', 'play on after this step of it, or from the mark with this note')
    .option(
      '--build <command>',
      'what rebuilds the server during play (default: the config\'s "build:", or cargo build)',
    )
    .addOption(
      new Option('--gate <mode>', 'when inputs may pass to a server without the shim')
        .choices(GATE_MODES)
        .default('window'),
    );
  withCommon(
    withBugs(withSaves(withStepping(withStart(command)))),
    'record --server server/target/debug/settled-reach-server --name bug-12',
    'record --server server/target/debug/settled-reach-server --resume bug-12 --until "stuck door"',
  );
  const work = (context: Context, flags: PlayOptions & MarkOptions): Promise<number> =>
    recordUntilStopped(context, flags).catch((error: unknown) => {
      if (!(error instanceof FailedOnTheWay)) throw error;
      context.show(error.result, () => `${error.message}\n`);
      return exitCodeOf(error.result);
    });
  act(command, work, { isInterruptible: true, writesTape: true });
}

const STATUS_INTERVAL_MS = 500;

/** Shows a status line while it records, and a summary of each tape. */
async function recordUntilStopped(context: Context, flags: PlayOptions & MarkOptions): Promise<number> {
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
  const open = (played: PlayedBuild): Promise<Resumer> => Resumer.open(project, played, flags);
  const { recorder, servers, finished } = await startRecording(project, { ...flags, onTape }, open);
  const rewinds = rewindControls(servers, recorder, terminal.warn);
  await using button = new WrongButton(project, flags, () => recorder.recordings, terminal.warn);
  button.onMark = (recording, step) => servers.noteMark(recording, step);
  await button.listen(rewinds.routes, recorder.port);
  using _keys = followLines((line) => rewinds.press(line.trim()) || button.press(line.trim()));
  terminal.print(`LISTENING:${recorder.port}\n`);
  if (process.stdin.isTTY)
    terminal.warn(`In play, Enter marks.${flags.server ? ` With Enter: ${REWIND_KEYS_HELP}.` : ''}`);
  const status = setInterval(() => {
    const lines = [servers.progress ?? [], recorder.recordings.map(statusOf)].flat();
    if (lines.length > 0) terminal.progress(lines.join(' | '));
    else if (process.stderr.isTTY) terminal.progress(`Waiting for a client on port ${recorder.port}. Ctrl-C stops.`);
  }, STATUS_INTERVAL_MS);
  await finished.finally(() => clearInterval(status));
  return exitCode;
}
