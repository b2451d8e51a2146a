import { addAbortListener } from 'node:events';
import { rm } from 'node:fs/promises';
import { messageOf, SrTapeError } from '../base/error.ts';
import type { Reporter } from '../base/reporter.ts';
import type { Criteria } from '../differ/snapshot.ts';
import type { UncertainSend } from '../proxy/audit.ts';
import { connectTo } from '../proxy/sockets.ts';
import { TapeLog } from '../recorder/tape-log.ts';
import { type Server, withOutput } from '../runtime/launch.ts';
import type { StepChannel } from '../runtime/stepping/channel.ts';
import { readTapeFile } from '../store/file-read.ts';
import { FileSink } from '../store/file-sink.ts';
import { newHeader } from '../store/header.ts';
import { describeExit, type Exit } from '../store/note.ts';
import { NO_DATA } from '../store/record.ts';
import type { Script, StepPlan } from '../store/script.ts';
import { Tape } from '../store/tape.ts';
import { TapeWriter } from '../store/writer.ts';
import { snapshotNumber } from '../wire/profile.ts';
import { type DriveObserver, Driver, type Ending } from './driver.ts';
import type { Feed } from './feed.ts';
import type { Pace } from './options.ts';
import { Watch } from './watch.ts';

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
  ending: Ending;
  /** Set if the server closed or stalled. */
  failure: ServerFailure | undefined;
  /** The first step that differs from the reference. */
  divergedAt: number | undefined;
  /** Steps whose inputs may have reached the server too late. */
  late: number[];
  /** The server sent a snapshot without being sent anything, so it does not wait for input. */
  ranUnprompted: boolean;
  discard(): Promise<void>;
}

/** What one run is for, and how far it goes. */
export interface RunPlan {
  /** What progress calls this run. */
  purpose: string;
  reference?: Tape;
  /** By default it goes on to the end. */
  stepsAfterDivergence?: number;
  inRealTime?: boolean;
  stallMs?: number;
  /** Gets the server's time for each step. Snapshots are then not kept, since storing them would disturb the timing. */
  onUpdate?(step: number, ms: number): void;
}

export interface RunSetup extends RunPlan {
  script: Script;
  feed: Feed;
  server: Server;
  channel: StepChannel | undefined;
  criteria: Criteria;
  path: string;
  reporter: Reporter;
  onUnstepped(reason: string | undefined): void;
}

const EXIT_GRACE_MS = { expected: 250, unexpected: 3000 };
/** A server that took this long for its first snapshot was waiting for the client to speak. */
const HANDSHAKE_GAP_MS = 500;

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
    exit = await server.stop(ending?.kind === 'closed' ? EXIT_GRACE_MS.unexpected : EXIT_GRACE_MS.expected);
    socket.destroy();
    await log.finish(ending, exit);
  }
  const { frameBytesMax } = criteria.profile.limits;
  const tape = await Tape.open(await readTapeFile(path, frameBytesMax, server.origin.build), frameBytesMax);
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
    ending,
    late: log.late,
    divergedAt: log.divergedAt,
    failure: ending.kind === 'closed' || ending.kind === 'stalled' ? failure : undefined,
    ranUnprompted: log.ranUnprompted,
    discard: () => tape.close().then(() => rm(path, { force: true })),
  };
}

/** Writes what a driver sees to the run's tape, and stops the driver when the run has shown enough. */
class RunLog extends TapeLog implements DriveObserver {
  readonly late: number[] = [];
  driver: Driver | undefined;
  readonly #setup: RunSetup;
  readonly #watch: Watch | undefined;
  /** The sends that the audit has yet to judge: by step, the index of each input in this tape. */
  readonly #recentSends = new Map<number, number[]>();
  #promptedSteps = 0;
  #isHandshake = false;

  constructor(setup: RunSetup) {
    const { script, server, channel, reference, criteria, path } = setup;
    const timing = channel ? 'step' : 'realtime';
    const header = newHeader({ name: null, role: 'run', timing, source: script.source.label, server: server.origin });
    super(new TapeWriter(FileSink.create(path, header, false), () => this.driver?.stop()));
    this.#setup = setup;
    this.#watch = reference && new Watch(reference, criteria, (error) => this.driver?.fail(error));
    server.followLog((text) => this.log(text));
  }

  get divergedAt(): number | undefined {
    return this.#watch?.divergedAt;
  }

  get ranUnprompted(): boolean {
    return this.summary.steps - 1 > this.#promptedSteps;
  }

  snapshot(step: number, payload: Buffer): void {
    const { script, reporter, purpose, stepsAfterDivergence = Number.POSITIVE_INFINITY } = this.#setup;
    if (step === 0) this.#noteFirstSnapshot(payload);
    this.append(
      step < script.steps ? 'snapshot' : 'uncounted-snapshot',
      step,
      this.#setup.onUpdate ? NO_DATA : payload,
    );
    if (step < script.steps) this.#watch?.add(step, payload);
    reporter.progress(`${purpose}: step ${step + 1} of ${script.steps}`);
    if (this.divergedAt !== undefined && step >= this.divergedAt + stepsAfterDivergence) this.driver?.stop();
  }

  sent(plan: StepPlan, step: number): void {
    const first = this.summary.inputs;
    for (const { payload } of plan.inputs) this.append('input', step, payload);
    this.#recentSends.set(
      plan.step,
      plan.inputs.map((_, offset) => first + offset),
    );
    for (const old of this.#recentSends.keys()) {
      if (this.#recentSends.size <= 64) break;
      this.#recentSends.delete(old);
    }
    if (plan.step > 0) this.#promptedSteps++;
    else this.#isHandshake = plan.gapMs > HANDSHAKE_GAP_MS;
  }

  uncertain({ send, step, latestStep, reason }: UncertainSend): void {
    if (send === 0 && this.#isHandshake) return;
    this.late.push(send);
    for (const input of this.#recentSends.get(send) ?? [])
      this.note({ type: 'doubt', input, latestStep, reason }, step);
  }

  updated(step: number, ms: number): void {
    this.#setup.onUpdate?.(step, ms);
  }

  unstepped(reason: string | undefined): void {
    this.#setup.onUnstepped(reason);
  }

  pause(): Promise<void> | undefined {
    if (this.writer.isBehind) return this.writer.caughtUp();
    return this.#watch?.isBehind ? this.#watch.caughtUp() : undefined;
  }

  async finish(ending: Ending | undefined, exit: Exit | undefined): Promise<void> {
    if (ending?.kind === 'unframed') this.note({ type: 'unframed', direction: 'server', reason: ending.reason });
    this.note({ type: 'close', by: ending?.kind === 'closed' ? 'server' : 'client' });
    await this.close(exit);
    await this.#watch?.caughtUp();
    const { failure } = this.writer;
    if (failure)
      throw new SrTapeError('no-scratch', `Cannot keep a run: ${failure}. Set TMPDIR to a folder with room.`);
  }

  #noteFirstSnapshot(payload: Buffer): void {
    const prefix = this.driver?.framing.prefix;
    const version = snapshotNumber(payload, 'version', this.#setup.criteria.profile);
    if (prefix) this.note({ type: 'framing', prefix });
    if (typeof version === 'number') this.note({ type: 'protocol', version });
  }
}
