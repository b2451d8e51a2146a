import { addAbortListener } from 'node:events';
import { rm } from 'node:fs/promises';
import { messageOf, SrTapeError } from '../base/error.ts';
import { connectTo } from '../base/sockets.ts';
import type { Binary } from '../runtime/binary.ts';
import { withOutput } from '../runtime/launch.ts';
import { readTapeFile } from '../store/file-read.ts';
import { describeExit, type Exit } from '../store/note.ts';
import { Tape } from '../store/tape.ts';
import { Driver, type Ending } from './driver.ts';
import type { Pace } from './options.ts';
import { RunLog, type RunSetup } from './run-log.ts';

/** How a build stopped before the end of its run. */
export interface ServerFailure {
  /** The first step whose snapshot never came. */
  step: number;
  exitCode: number | null;
  signal: string | null;
  /** The end of its stderr. */
  stderr: string[];
}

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
  /** Set if the server closed or stalled. */
  failure: ServerFailure | undefined;
  /** The first step that differs from the reference. */
  divergedAt: number | undefined;
  /** How many snapshots the server began and the run never got. */
  lostSnapshots: number;
  /** Steps whose inputs may have reached the server too late. */
  late: number[];
  /** The server sent a snapshot without being sent anything, so it does not wait for input. */
  ranUnprompted: boolean;
  discard(): Promise<void>;
}

const EXIT_GRACE_MS = { expected: 250, unexpected: 3000 };

/** Drives a started server through a script, and stops it. */
export async function performRun(setup: RunSetup): Promise<Run> {
  const { script, server, reporter, criteria, path } = setup;
  const socket = await connectTo(server.address).catch(async (error: unknown) => {
    const exit = await server.stop(EXIT_GRACE_MS.expected);
    const message = exit
      ? `${server.origin.build} ${describeExit(exit)} before it took a connection.`
      : messageOf(error);
    throw new SrTapeError('cannot-connect', withOutput(message, server.tail()));
  });
  const log = new RunLog(setup);
  const steps = script.steps + (script.expectsExtraSnapshot ? 1 : 0);
  const driver = new Driver(socket, {
    ...setup,
    shim: server.shim,
    isReactive: setup.player !== undefined,
    steps,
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
  try {
    ending = await driver.done;
  } finally {
    await setup.beforeStop?.(ending);
    exit = await server.stop(ending?.kind === 'closed' ? EXIT_GRACE_MS.unexpected : EXIT_GRACE_MS.expected);
    socket.destroy();
    await log.finish(ending, exit);
  }
  const { frameBytesMax } = criteria.profile.limits;
  const tape = await Tape.open(await readTapeFile(path, frameBytesMax, server.origin.build), frameBytesMax);
  const lost = server.shim && log.problemWithShim(server.shim, driver.steps);
  if (lost && ending.kind !== 'unframed') ending = { kind: 'stepping-lost', reason: lost };
  const how = ending.kind === 'closed' ? exit : undefined;
  const failure = {
    step: driver.steps,
    exitCode: how?.code ?? null,
    signal: how?.signal ?? null,
    stderr: server.tail(),
  };
  return {
    tape,
    pace: driver.pace,
    entropy: server.entropy,
    binary: server.binary,
    usedShim: server.shim !== undefined,
    ending,
    late: log.late,
    lostSnapshots: ending.kind === 'closed' ? Math.max(0, (server.shim?.steps ?? 0) - driver.steps) : 0,
    divergedAt: log.divergedAt,
    failure: ending.kind === 'closed' || ending.kind === 'stalled' ? failure : undefined,
    ranUnprompted: log.ranUnprompted,
    discard: () => tape.close().then(() => rm(path, { force: true })),
  };
}
