import { addAbortListener } from 'node:events';
import { rm } from 'node:fs/promises';
import type { Socket } from 'node:net';
import { messageOf, SrTapeError } from '../base/error.ts';
import { connectTo } from '../base/sockets.ts';
import { within } from '../base/wait.ts';
import type { Binary } from '../builds/binary.ts';
import { scheduleOf } from '../builds/entropy.ts';
import { withOutput } from '../builds/launch.ts';
import { takeCrashStacks } from '../builds/shim/crashes.ts';
import type { RunCoverage } from '../coverage/hits.ts';
import { readTapeFile } from '../store/file-read.ts';
import { describeExit } from '../store/note.ts';
import { Tape } from '../store/tape.ts';
import { earliestDifference } from '../world/first.ts';
import { Driver, type Ending } from './driver.ts';
import { type Fault, faultAtEnd, type RunEnd } from './fault.ts';
import { holdRun } from './hold-run.ts';
import type { Pace } from './options.ts';
import type { Overlaps } from './overlaps.ts';
import { RunLog, type RunSetup } from './run-log.ts';
import type { RunSpec } from './spec.ts';
import { STALL_MS } from './stall.ts';

/** One run of a script against a server, and all that came of it. Disposing of it removes its tape. */
export interface Trial extends AsyncDisposable {
  spec: RunSpec;
  /** In a scratch file. */
  tape: Tape;
  /** Set if it broke off, had a panic that its reference lacks, or failed as its client left. */
  fault: Fault | undefined;
  /** The first step that differs from the reference, in its snapshot or in its world. */
  divergedAt: number | undefined;
  /** Why its entropy may not give the same run again. */
  unrepeatable: 'free' | 'loose' | undefined;
  overlaps: Overlaps;
  /** The server would not go on without the rest of an input. */
  waitedInMidFrame: boolean;
  pace: Pace;
  entropy: string | undefined;
  binary: Binary | undefined;
  usedShim: boolean;
  ending: Ending;
  /** It got further than the recorded server, which closed or hung. */
  goesOn: boolean;
  /** Up to the connection, and from then to the server's end. */
  durationMs: { start: number; play: number };
  /** How many snapshots the server began and the run never got. */
  lostSnapshots: number;
  /** Steps whose inputs may have reached the server too late. */
  late: number[];
  /** The server sent a snapshot without being sent anything, so it does not wait for input. */
  ranUnprompted: boolean;
  coverage: RunCoverage | undefined;
}

const EXIT_GRACE_MS = { expected: 250, unexpected: 3000 };

type Stop = Pick<RunEnd, 'exit' | 'comparesExit' | 'isCutOff'>;

/** Drives a started server through a script, and stops it unless the spec holds it. */
export async function performRun(setup: RunSetup): Promise<Trial> {
  const { script, server, reporter, criteria, path, reference } = setup;
  const socket = await connectTo(server.address).catch(async (error: unknown) => {
    const exit = await server.stop(EXIT_GRACE_MS.expected);
    const message = exit
      ? `${server.origin.build} ${describeExit(exit)} before it took a connection.`
      : messageOf(error);
    throw new SrTapeError('cannot-connect', withOutput(message, server.tail()));
  });
  const [log, connectedAt] = [new RunLog(setup), performance.now()];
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
  let stop: Stop = { exit: undefined, comparesExit: false, isCutOff: false };
  try {
    ending = await driver.done;
  } finally {
    await setup.beforeStop?.(ending);
    if (!ending || !(await holdRun(setup, socket, driver, log))) {
      stop = await stopServer(setup, socket, ending, driver.steps);
      await log.finish(ending, stop.exit);
    }
  }
  const { frameBytesMax } = criteria.profile.limits;
  const tape = await Tape.open(await readTapeFile(path, frameBytesMax, server.origin.build), frameBytesMax);
  const lost = server.shim && log.problemWithShim(server.shim, driver.steps);
  if (lost && ending.kind !== 'unframed') ending = { kind: 'stepping-lost', reason: lost };
  const lostSnapshots = ending.kind === 'closed' ? Math.max(0, (server.shim?.steps ?? 0) - driver.steps) : 0;
  const isFree = server.shim && scheduleOf(server.entropy ?? '').kind === 'free';
  const unrepeatable: Trial['unrepeatable'] = isFree ? 'free' : log.hasLooseThread ? 'loose' : undefined;
  const facts = {
    spec: setup.spec,
    tape,
    divergedAt: await earliestDifference(log.divergedAt, reference, tape, criteria),
    unrepeatable,
    overlaps: log.overlaps,
    waitedInMidFrame: log.waitedInMidFrame,
    pace: driver.pace,
    entropy: server.entropy,
    binary: server.binary,
    usedShim: server.shim !== undefined,
    ending,
    goesOn: script.expectsExtraSnapshot && driver.steps >= script.stepsToRun,
    durationMs: { start: connectedAt - setup.launchedAt, play: performance.now() - connectedAt },
    lostSnapshots,
    late: log.late,
    ranUnprompted: log.ranUnprompted || driver.outranInputs,
    coverage: log.coverage(ending),
  };
  const fault = await faultAtEnd({
    ...facts,
    program: server.traced ?? server.binary?.path,
    ...stop,
    step: driver.steps + lostSnapshots,
    stderr: server.tail(),
    stacks: await takeCrashStacks(setup.stacksPath),
    endsInMidFrame: driver.stream.isCutShort,
    wasFull: !!server.shim?.wasFull,
  });
  return { ...facts, fault, [Symbol.asyncDispose]: () => tape.close().then(() => rm(path, { force: true })) };
}

async function stopServer(setup: RunSetup, socket: Socket, ending: Ending | undefined, taken: number): Promise<Stop> {
  const { closedBy, serverExit, steps, exitMs = 0 } = (setup.reference ?? setup.endsLike)?.summary ?? {};
  const comparesExit =
    ending?.kind === 'finished' && closedBy !== 'server' && serverExit?.code === 0 && steps === taken;
  const usualMs = ending?.kind === 'closed' ? EXIT_GRACE_MS.unexpected : EXIT_GRACE_MS.expected;
  const stopped = setup.server.stop(comparesExit ? exitMs + (setup.stallMs ?? STALL_MS) : usualMs);
  // A server that only writes does not see that its client has gone until the socket is closed.
  const hasEnded = await within(EXIT_GRACE_MS.expected + (comparesExit ? exitMs : 0), stopped).catch(() => undefined);
  socket.destroy();
  return { exit: await stopped, comparesExit, isCutOff: !hasEnded };
}
