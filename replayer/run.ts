import { addAbortListener } from 'node:events';
import { rm } from 'node:fs/promises';
import { messageOf, SrTapeError } from '../base/error.ts';
import { connectTo } from '../base/sockets.ts';
import { within } from '../base/wait.ts';
import type { Binary } from '../builds/binary.ts';
import { withOutput } from '../builds/launch.ts';
import { readTapeFile } from '../store/file-read.ts';
import { panicsOf } from '../store/log.ts';
import { describeExit, type Exit } from '../store/note.ts';
import type { Panic } from '../store/panics.ts';
import { Tape } from '../store/tape.ts';
import { Driver, type Ending, STALL_MS } from './driver.ts';
import { type ServerFailure, serverFailureOf } from './fault.ts';
import type { Pace } from './options.ts';
import { RunLog, type RunSetup } from './run-log.ts';

/** One run of a script against a server. */
export interface Run {
  /** In a scratch file, until `discard`. */
  tape: Tape;
  pace: Pace;
  entropy: string | undefined;
  binary: Binary | undefined;
  /** The shim held its clock. */
  usedShim: boolean;
  ending: Ending;
  /** Set if the server closed or stalled, had a panic that its reference lacks, or failed as its client left. */
  failure: ServerFailure | undefined;
  /** The first step that differs from the reference. */
  divergedAt: number | undefined;
  /** How many snapshots the server began and the run never got. */
  lostSnapshots: number;
  /** It could see the start of a frame whose rest the tape lacks. */
  endsInMidFrame: boolean;
  /** Steps whose inputs may have reached the server too late. */
  late: number[];
  /** The server sent a snapshot without being sent anything, so it does not wait for input. */
  ranUnprompted: boolean;
  discard(): Promise<void>;
}

const EXIT_GRACE_MS = { expected: 250, unexpected: 3000 };

/** Drives a started server through a script, and stops it. */
export async function performRun(setup: RunSetup): Promise<Run> {
  const { script, server, reporter, criteria, path, reference } = setup;
  const socket = await connectTo(server.address).catch(async (error: unknown) => {
    const exit = await server.stop(EXIT_GRACE_MS.expected);
    const message = exit
      ? `${server.origin.build} ${describeExit(exit)} before it took a connection.`
      : messageOf(error);
    throw new SrTapeError('cannot-connect', withOutput(message, server.tail()));
  });
  const log = new RunLog(setup);
  const driver = new Driver(socket, {
    ...setup,
    shim: server.shim,
    isReactive: setup.player !== undefined,
    steps: script.stepsToRun,
    profile: criteria.profile,
    prefix: script.source.prefix,
    observer: log,
  });
  const { signal } = reporter;
  using _abort = signal && addAbortListener(signal, () => driver.fail(signal.reason));
  log.driver = driver;
  void server.died?.then(() => driver.serverDied());
  let ending: Ending | undefined;
  let exit: Exit | undefined;
  let [comparesExit, isCutOff] = [false, false];
  try {
    ending = await driver.done;
  } finally {
    await setup.beforeStop?.(ending);
    const { closedBy, serverExit, steps, exitMs = 0 } = reference?.summary ?? {};
    comparesExit =
      ending?.kind === 'finished' && closedBy !== 'server' && serverExit?.code === 0 && steps === driver.steps;
    const usualMs = ending?.kind === 'closed' ? EXIT_GRACE_MS.unexpected : EXIT_GRACE_MS.expected;
    const stopped = server.stop(comparesExit ? exitMs + (setup.stallMs ?? STALL_MS) : usualMs);
    // A server that only writes does not see that its client has gone until the socket is closed.
    isCutOff = !(await within(EXIT_GRACE_MS.expected + (comparesExit ? exitMs : 0), stopped).catch(() => undefined));
    socket.destroy();
    exit = await stopped;
    await log.finish(ending, exit);
  }
  const { frameBytesMax } = criteria.profile.limits;
  const tape = await Tape.open(await readTapeFile(path, frameBytesMax, server.origin.build), frameBytesMax);
  const lost = server.shim && log.problemWithShim(server.shim, driver.steps);
  if (lost && ending.kind !== 'unframed') ending = { kind: 'stepping-lost', reason: lost };
  const lostSnapshots = ending.kind === 'closed' ? Math.max(0, (server.shim?.steps ?? 0) - driver.steps) : 0;
  const knownPanics = async (): Promise<Panic[]> =>
    setup.allowsPanics
      ? (tape.summary.panics ?? [])
      : reference
        ? panicsOf(reference)
        : (script.source.knownPanics?.() ?? []);
  const step = driver.steps + lostSnapshots;
  const failure = await serverFailureOf({
    ending,
    exit,
    comparesExit,
    isCutOff,
    step,
    stderr: server.tail(),
    tape,
    knownPanics,
  });
  return {
    tape,
    pace: driver.pace,
    entropy: server.entropy,
    binary: server.binary,
    usedShim: server.shim !== undefined,
    ending,
    late: log.late,
    lostSnapshots,
    endsInMidFrame: driver.stream.isCutShort,
    divergedAt: log.divergedAt,
    failure,
    ranUnprompted: log.ranUnprompted,
    discard: () => tape.close().then(() => rm(path, { force: true })),
  };
}
