import { addAbortListener } from 'node:events';
import type { Socket } from 'node:net';
import { type Command, InvalidArgumentError } from 'commander';
import { parseAddress } from '../../base/address.ts';
import { messageOf } from '../../base/error.ts';
import { listenOn } from '../../base/sockets.ts';
import { followLines } from '../../base/stdin.ts';
import type { Playback } from '../../proxy/playback.ts';
import { formatServed } from '../../workshop/serve/report.ts';
import { firstStepOf, type PlaybackOptions, playTo } from '../../workshop/serve/serve.ts';
import { actUntilInterrupted, type Context } from '../action.ts';
import { EXIT } from '../exit.ts';
import { TAPE_HELP, withCommon } from '../options.ts';

export function define(command: Command): void {
  command
    .argument('<tape>', TAPE_HELP)
    .option('--listen <[host:]port>', 'where the client connects', '9876')
    .option('--speed <factor>', 'times the recorded pace, or "max" (default: 1)', parseSpeed)
    .option('--from <step|mark>', 'start at this step, or at the mark with this note')
    .option('--paused', 'wait for Enter before each step')
    .option('--once', "exit after the first client, with 1 if its inputs differ from the tape's");
  actUntilInterrupted(withCommon(command, 'serve bug-12 --from "stuck door" --speed 0.5'), serveUntilStopped);
}

interface ServeFlags extends PlaybackOptions {
  listen: string;
  once?: boolean;
}

const STATUS_INTERVAL_MS = 100;

async function serveUntilStopped(
  { project, terminal, show }: Context,
  reference: string,
  flags: ServeFlags,
): Promise<number> {
  await using tape = await project.store.open(reference);
  const firstStep = await firstStepOf(tape, flags.from);
  const playbacks = new Set<Playback>();
  const sessions: Promise<void>[] = [];
  let exitCode: number = EXIT.holds;
  let stopListening = (): void => undefined;
  const stopped = new Promise<void>((resolve) => {
    stopListening = resolve;
  });
  const serve = async (client: Socket): Promise<void> => {
    const { playback, served } = playTo(client.resume(), tape, firstStep, project.profile, flags);
    playbacks.add(playback);
    if (flags.once) stopListening();
    try {
      const result = await served;
      show(result, () => formatServed(result));
      if (flags.once && result.differences.length > 0) exitCode = EXIT.differs;
    } catch (error) {
      terminal.warn(messageOf(error));
      exitCode = EXIT.cannotTell;
    }
    playbacks.delete(playback);
    // A client that is still reading gets the rest, unless we are told to stop.
    if (terminal.signal.aborted) client.destroy();
    else client.destroySoon();
  };
  const listener = await listenOn(parseAddress(flags.listen, '--listen'), (client) => sessions.push(serve(client)));
  addAbortListener(terminal.signal, () => {
    stopListening();
    for (const playback of playbacks) playback.stop();
  });
  using _keys = followLines((line) => {
    for (const playback of playbacks) playback[/^\s*p/i.test(line) ? 'togglePause' : 'stepOnce']();
  });
  const status = setInterval(() => {
    for (const { step, isPaused } of playbacks)
      terminal.progress(`${isPaused ? 'Paused at' : 'Playing'} step ${step ?? '-'} of ${tape.steps - 1}`);
  }, STATUS_INTERVAL_MS);
  terminal.print(`LISTENING:${listener.port}\n`);
  await stopped;
  listener.close();
  await Promise.all(sessions);
  clearInterval(status);
  return exitCode;
}

function parseSpeed(text: string): number {
  const speed = text === 'max' ? Number.POSITIVE_INFINITY : Number(text.replace(/[x×]$/, ''));
  if (speed > 0) return speed;
  throw new InvalidArgumentError('It must be a number above 0, or "max".');
}
